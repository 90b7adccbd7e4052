"""`report.csv`, made from the lines of `pairs.jsonl`, so that the texts are read from the store once."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import orjson

from bothways.report.printable import printable_bytes
from bothways.second_process import second_process
from bothways.tables.atomic import BUFFER_BYTES, replacing
from bothways.tables.write import csv_line, write_csv_lines

OF_CRITERION = ("outcome", "standing", "verdict_baseline_first", "verdict_candidate_first", "label")
OF_SKIPPED = ("skipped", "side", "unanswered")
_COLUMNS = (
    *("id", "case", "category", *OF_CRITERION, "input", "reference", "baseline", "candidate"),
    *("raw_baseline_first", "raw_candidate_first", "url", *OF_SKIPPED),
)
_JSON_ONLY = (
    "identical",
    "review_label",
    "repeats",
    "call_baseline_first",
    "call_candidate_first",
    "panel",
    "criteria",
)
_NESTED = {dict, list}


def write_csv(
    path: Path, jsonl: Path, written: Iterable[Sequence[dict[str, Any]]], *, is_large: bool
) -> None:
    """`written` has the rows that are being added to `jsonl`. A second process follows a large run's."""
    # Rows may hold contexts, criteria and the user's own columns.
    names: dict[str, Any] = {}

    def counts() -> Iterator[int]:
        for group in written:
            for row in group:
                names.update(_flat(row))
            yield len(group)

    added = counts()
    first = next(added, 0)
    # The first rows nearly always show every column. If they do not, the file is written again.
    expected = _columns(names)
    if is_large:
        with second_process(partial(_convert, jsonl, path, expected)) as send:
            for count in chain([first], added):
                send(count)
    deque(added, maxlen=0)
    if not is_large or _columns(names) != expected:
        _convert(jsonl, path, _columns(names), [None])


def _columns(names: Iterable[str]) -> list[str]:
    return [*_COLUMNS, *(name for name in names if name not in (*_COLUMNS, *_JSON_ONLY))]


def _convert(jsonl: Path, path: Path, columns: Sequence[str], counts: Iterable[int | None]) -> None:
    """Each count says how many further lines are whole. None means all of them."""
    with jsonl.open("rb", buffering=BUFFER_BYTES) as file, replacing(path) as table:
        lines = chain.from_iterable(islice(file, count) for count in counts)
        rows = (_cells(_flat(orjson.loads(line)), columns) for line in lines)
        write_csv_lines(table, map(printable_bytes, map(csv_line, chain([columns], rows))))


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """A spreadsheet has a column for each criterion's values."""
    criteria = row.get("criteria")
    if not isinstance(criteria, dict) or not all(isinstance(values, dict) for values in criteria.values()):
        return row
    return row | {
        f"{name}_{key}": values.get(key) for name, values in criteria.items() for key in OF_CRITERION
    }


def _cells(row: dict[str, Any], columns: Sequence[str]) -> list[object]:
    return [orjson.dumps(each).decode() if type(each) in _NESTED else each for each in map(row.get, columns)]
