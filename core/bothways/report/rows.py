"""`pairs.jsonl`: a row for each pair and each skipped output, in the columns of a file of pairs."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

import orjson

from bothways.judges.base import Reply
from bothways.model import ORDERS
from bothways.pairs.pair import Skipped
from bothways.report.spreadsheet import OF_CRITERION, OF_SKIPPED, write_csv
from bothways.report.view import PairEntry, RunView
from bothways.tables.atomic import replacing
from bothways.tables.chunks import read_ahead

Row: TypeAlias = dict[str, Any]

_CONTEXTS = ("context", "baseline_context", "candidate_context")
_LARGE_RUN = 10_000
_ROWS_PER_FLUSH = 500
_KEYS = {order: (f"verdict_{order}", f"raw_{order}", f"call_{order}") for order in ORDERS}


def write_rows(view: RunView, jsonl: Path, csv: Path | None) -> None:
    lines = map(_line, read_ahead(rows_of(view)))
    with replacing(jsonl) as file:
        if csv:
            write_csv(csv, Path(file.name), _added(lines, file), is_large=len(view.every_pair) >= _LARGE_RUN)
        else:
            file.writelines(lines)


def _added(lines: Iterator[bytes], file: IO[bytes]) -> Iterator[int]:
    """Writes the lines, and tells now and then how many more can be read from the file."""
    while count := len([*map(file.write, islice(lines, _ROWS_PER_FLUSH))]):
        file.flush()
        yield count


def _line(row: Row) -> bytes:
    return orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)


def rows_of(view: RunView) -> Iterator[Row]:
    """The rows of `pairs.jsonl`: each pair, then each skipped output."""
    themes = view.report.themes.by_pair() if view.report.themes else {}
    members = view.report.judge.member_names
    for entry in view.entries():
        row = _pair_row(entry)
        if entry.member_replies:
            row["panel"] = _votes(entry, members)
        if view.criteria:
            row["criteria"] = {name: _criterion(each, entry) for name, each in view.criteria.items()}
        if themes:
            row["theme"] = themes.get(entry.judged.position)
        if extra := entry.texts.extra:
            # Under one of our names, a value would be lost or read back as ours.
            row |= {
                f"own_{name}" if name in row or name in OF_SKIPPED else name: value
                for name, value in extra.items()
            }
        yield row
    yield from map(_skipped_row, view.skipped())


def _pair_row(entry: PairEntry) -> Row:
    pair, texts = entry.judged, entry.texts
    row: Row = {
        "outcome": pair.outcome,
        "standing": entry.standing,
        "identical": pair.identical,
        "id": pair.id,
        "case": pair.case,
        "category": pair.category,
        "url": texts.url,
        "input": texts.task,
        "reference": texts.reference,
        "baseline": texts.baseline,
        "candidate": texts.candidate,
        "label": pair.label,
        "review_label": pair.review_label,
        "repeats": pair.repeats,
    }
    if texts.context or texts.baseline_context or texts.candidate_context:
        row |= {name: getattr(texts, name) for name in _CONTEXTS}
    for order, (verdict, raw, call) in _KEYS.items():
        reply = entry.replies.get(order)
        row[verdict], row[raw], row[call] = pair.verdict(order), reply and reply.text, reply and _call(reply)
    return row


def _criterion(view: RunView, entry: PairEntry) -> Row:
    pair = view.every_pair[entry.judged.position]
    standing = entry.standing and pair.standing(view.report.rules.policy)
    values = (pair.outcome, standing, pair.baseline_first, pair.candidate_first, pair.label)
    return dict(zip(OF_CRITERION, values, strict=True), review_label=pair.review_label)


def _votes(entry: PairEntry, members: Sequence[str]) -> list[Row]:
    """A member that was not asked, since it could not have changed the verdict, is left out."""
    return [
        {
            "judge": members[place],
            "order": order,
            "verdict": reply.verdict,
            "raw": reply.text,
            "call": _call(reply),
        }
        for order, replies in entry.member_replies.items()
        for place, reply in replies.items()
    ]


def _call(reply: Reply) -> Row:
    return {
        "served_model": reply.served_model,
        "input_tokens": reply.input_tokens,
        "cached_tokens": reply.cached_tokens,
        "output_tokens": reply.output_tokens,
        "seconds": reply.seconds,
        "finish_reason": reply.finish_reason,
    }


def _skipped_row(skipped: Skipped) -> Row:
    return {
        "skipped": skipped.reason,
        "side": skipped.side,
        "unanswered": skipped.unanswered,
        "id": skipped.id,
        "case": skipped.case,
        "category": skipped.category,
        "url": skipped.url,
        "input": skipped.task,
    }
