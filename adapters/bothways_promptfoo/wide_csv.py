"""Promptfoo's CSV: a row for each test, with its vars and then a block of fields for each column."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from bothways.errors import InputError
from bothways.tables import column_name
from bothways.tables.delimited import delimited_grid
from bothways_promptfoo.documents import WRITE_JSON
from bothways_promptfoo.model import ASSERTION_FAILED, ERRORED, PASSED

_AFTER_OUTPUT = ["status", "score", "named_scores"]
_FAILURE_REASONS = {"PASS": PASSED, "FAIL": ASSERTION_FAILED, "ERROR": ERRORED}
_HEADING = re.compile(r"(?:\[(?P<provider>.*?)\] )?(?P<label>.*)", re.DOTALL)
# Promptfoo puts an apostrophe before text that a spreadsheet would run as a formula.
_ESCAPE = re.compile(r"^'(?=[\s\u200b-\u200d]*[=@+-])")


def csv_cells(file: TextIO, name: str) -> Iterator[dict[str, Any]]:
    grid, header = delimited_grid(file, name, set(_AFTER_OUTPUT))
    rows = islice(enumerate(grid, 1), header.row - 1, None)
    layout = _Layout(next(rows, (0, []))[1], name)
    filled = ((number, row) for number, row in rows if any(map(str.strip, row)) and row != layout.header)
    for test, (number, row) in enumerate(filled):
        yield from layout.cells([_ESCAPE.sub("", text) for text in row], test, f"{name}, row {number}")


class _Layout:
    def __init__(self, header: list[str], name: str) -> None:
        self.header = header
        names = [column_name(text) for text in header]
        self._starts = [at for at in range(len(names)) if names[at + 1 : at + 4] == _AFTER_OUTPUT]
        if not self._starts or names[self._starts[0] :].count("status") != len(self._starts):
            raise InputError(
                f"{name} does not have Status, Score and Named Scores after each output. {WRITE_JSON}"
            )
        # In a header that is still as Promptfoo wrote it, "description" is a var.
        is_own = header[0] == "Description" or "Status" not in header
        self._described = names[0] == "description" and is_own and self._starts[0] > 1
        self._vars = [at for at in range(self._described, self._starts[0]) if names[at]]

    def cells(self, row: list[str], test: int, place: str) -> Iterator[dict[str, Any]]:
        if len(row) != len(self.header):
            raise InputError(f"{place}: {len(row)} cells under {len(self.header)} headings. {WRITE_JSON}")
        # A var that a test lacks is written as an empty cell.
        variables = {self.header[at].strip(): row[at] for at in self._vars if row[at]}
        if any("[object Object]" in text for text in variables.values()):
            raise InputError(f"{place}: the CSV has lost the content of a nested var. {WRITE_JSON}")
        case = {"vars": variables, "description": row[0] if self._described else None}
        for column, at in enumerate(self._starts):
            if row[at].strip() or row[at + 1].strip():
                yield self._cell(row, at, place) | {"testIdx": test, "promptIdx": column, "testCase": case}

    def _cell(self, row: list[str], at: int, place: str) -> dict[str, Any]:
        status = row[at + 1].strip().upper()
        if status not in _FAILURE_REASONS:
            raise InputError(f"{place}: the status {status[:40]!r} is not PASS, FAIL or ERROR. {WRITE_JSON}")
        heading = _HEADING.fullmatch(self.header[at].strip())
        assert heading
        return {
            "provider": {"id": heading["provider"] or ""},
            "prompt": {"raw": "", "label": heading["label"]},
            "response": None if status == "ERROR" else {"output": row[at]},
            "success": status == "PASS",
            "score": int(status == "PASS"),
            "failureReason": _FAILURE_REASONS[status],
        }
