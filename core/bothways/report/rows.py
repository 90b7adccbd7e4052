"""`pairs.jsonl` and the CSV: a row for each pair and each skipped output, in the columns of a file of pairs."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, TypeAlias

import orjson

from bothways.judges.base import Reply
from bothways.model import ORDERS
from bothways.pairs.pair import Skipped
from bothways.report.printable import printable
from bothways.report.view import PairEntry, RunView
from bothways.tables.atomic import replacing
from bothways.tables.write import write_table

Row: TypeAlias = dict[str, Any]

_CSV_COLUMNS = (
    *("id", "case", "category", "outcome", "standing", "verdict_baseline_first", "verdict_candidate_first"),
    *("label", "input", "reference", "baseline", "candidate", "raw_baseline_first", "raw_candidate_first"),
    *("url", "skipped", "side", "unanswered"),
)


def write_rows(view: RunView, jsonl: Path, csv: Path | None) -> None:
    """Both files in one pass, since reading the texts from the store is most of the work."""
    with replacing(jsonl) as file:
        rows = _written(rows_of(view), file)
        if csv:
            write_table(csv, _CSV_COLUMNS, map(_cells, rows))
        for _ in rows:
            pass


def _written(rows: Iterable[Row], file: IO[bytes]) -> Iterator[Row]:
    for row in rows:
        file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
        yield row


def _cells(row: Row) -> list[object]:
    return [printable(cell) if isinstance(cell, str) else cell for cell in map(row.get, _CSV_COLUMNS)]


def rows_of(view: RunView) -> Iterator[Row]:
    """The rows of `pairs.jsonl`: each pair, then each skipped output."""
    yield from map(_pair_row, view.entries())
    yield from map(_skipped_row, view.skipped())


def _pair_row(entry: PairEntry) -> Row:
    pair, texts, replies = entry.judged, entry.texts, entry.replies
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
    for order in ORDERS:
        reply = replies.get(order)
        row[f"verdict_{order}"] = pair.verdict(order)
        row[f"raw_{order}"] = reply and reply.text
        row[f"call_{order}"] = reply and _call(reply)
    return row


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
