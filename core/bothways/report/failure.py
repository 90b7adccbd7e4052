"""Why a report did not pass, for a test's failure message."""

from collections.abc import Iterator
from heapq import nsmallest
from pathlib import Path

import orjson

from bothways.judges.parse import reasons
from bothways.model import FLIPS, ORDERS, OVERALL
from bothways.report.document import compose
from bothways.report.files import HTML, PAIRS
from bothways.report.model import Report
from bothways.report.printable import printable
from bothways.report.rows import Row
from bothways.report.wording import excerpt

_MOST_PAIRS = 3
_AGAINST_JUDGE = (*FLIPS, "invalid", "unstable")
_AGAINST_CANDIDATE = ("baseline", "unanswered", *_AGAINST_JUDGE)


def failure_message(report: Report, folder: Path | None) -> str:
    """The worst pairs are read from the report's files in `folder`."""
    document = compose(report)
    lines = [
        " ".join([document.decision_line, *document.conclusion[:-1]]),
        *(f"  {check.mark} {check.name}: {check.detail}" for check in document.checks if check.blocks),
        *(sentence for section in document.leading for sentence in section.sentences),
        *(document.sample, document.tally, *document.on_result, *document.remarks, document.next_step),
    ]
    if folder:
        criterion = report.gate.criterion or OVERALL
        for row in _worst(
            folder / PAIRS, criterion, against_judge=report.gate.decision == "judge_unreliable"
        ):
            lines += _described(row, criterion)
        lines += ["", f"Report: {folder / HTML}"]
    return printable("\n".join(line.rstrip() for line in lines))


def _worst(pairs: Path, criterion: str, *, against_judge: bool) -> list[Row]:
    kinds = _AGAINST_JUDGE if against_judge else _AGAINST_CANDIDATE
    with pairs.open("rb") as file:
        rows = (
            row | row["criteria"][criterion] if criterion and "outcome" in row else row
            for row in map(orjson.loads, file)
        )
        return nsmallest(
            _MOST_PAIRS, (row for row in rows if _kind(row) in kinds), key=lambda row: kinds.index(_kind(row))
        )


def _kind(row: Row) -> str:
    return "unanswered" if row.get("unanswered") else str(row.get("outcome"))


def _described(row: Row, criterion: str) -> Iterator[str]:
    yield ""
    yield f"Pair {excerpt(row['id'])}: {_kind(row)} {row['url'] or ''}"
    yield f"  Task: {excerpt(row['input'])}"
    if "outcome" in row:
        yield from (f"  {side.title()}: {excerpt(row[side])}" for side in ("baseline", "candidate"))
        for order in ORDERS:
            why = excerpt(reasons(row[f"raw_{order}"], criterion))
            verdict = row[f"verdict_{order}"]
            yield f"  {order.replace('_', ' ').capitalize()}: {verdict}. {'' if why == verdict else why}"
