"""`report.csv`, made from the lines of `pairs.jsonl`, so that the texts are read from the store once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import orjson

from bothways.report.printable import printable_bytes
from bothways.second_process import in_second_process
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
# Nearly always. If a column appears later, the file is written again.
_ROWS_THAT_SHOW_THE_COLUMNS = 50


def write_csv(path: Path, jsonl: Path, added: Iterable[int], *, is_large: bool) -> None:
    """`added` counts the further lines that can be read from `jsonl`. A second process follows a large run's."""
    if is_large:
        in_second_process(partial(_convert, jsonl, path), added)
    else:
        _convert(jsonl, path, added)


def _columns(names: Iterable[str]) -> list[str]:
    return [*_COLUMNS, *(name for name in names if name not in (*_COLUMNS, *_JSON_ONLY))]


def _convert(jsonl: Path, path: Path, added: Iterable[int]) -> None:
    # Rows may hold contexts, criteria and the user's own columns.
    names: dict[str, Any] = {}

    def rows(counts: Iterable[int | None]) -> Iterator[dict[str, Any]]:
        with jsonl.open("rb", buffering=BUFFER_BYTES) as file:
            for line in chain.from_iterable(islice(file, count) for count in counts):
                names.update(row := _flat(orjson.loads(line)))
                yield row

    every = rows(added)
    first = list(islice(every, _ROWS_THAT_SHOW_THE_COLUMNS))
    _write(path, expected := _columns(names), chain(first, every))
    if _columns(names) != expected:
        _write(path, _columns(names), rows([None]))


def _write(path: Path, columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> None:
    table = chain([columns], (_cells(row, columns) for row in rows))
    with replacing(path) as file:
        write_csv_lines(file, map(printable_bytes, map(csv_line, table)))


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
