"""An eval, read once and checked. Its cells wait on disk until their column has been chosen."""

import json
import os
import pickle
import weakref
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from bothways.errors import InputError
from bothways.limits import MAX_PAIRS
from bothways_promptfoo.documents import WRITE_JSON, too_deep
from bothways_promptfoo.file_vars import is_file
from bothways_promptfoo.model import Cell, Column, Head, parsed
from bothways_promptfoo.results import Json, Results, format_of
from bothways_promptfoo.suite import is_expandable


def digest(value: Any) -> str:
    # Short, because Promptfoo redacts long hexadecimal values.
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


class Eval:
    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        # One cell of each column, by promptIdx.
        self.samples: dict[int, Cell] = {}
        # Tests whose vars do not show all that tells them apart.
        self.obscured: set[int] = set()
        # Tests that name the providers or prompts that they are for.
        self.restricted: set[int] = set()
        # The places, counted from 1, of results that a retry replaced or that stand for no call.
        self._superseded: set[int] = set()
        # Each cell's place among the results and in the spool, by column and test.
        self._places: defaultdict[int, dict[int, tuple[int, int]]] = defaultdict(dict)
        self.last_test = 0
        self._content = 0
        self._cell_ids: defaultdict[int, int] = defaultdict(int)
        self._files: set[str] = set()
        self._lists_expanded = True
        self._spool = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        results = Results(path, name)
        try:
            for number, cell in enumerate(results.cells(), 1):
                self._add(parsed(Cell, cell, f"{name}, result {number}"), number)
        except RecursionError:
            raise too_deep(name) from None
        if not self.samples:
            raise InputError(f"{name} holds no results. Run the eval again, with -o results.json.")
        self.head = parsed(Head, results.head, name)
        self.columns = self._columns()
        # None where the file does not list the suite, as JSONL and CSV do not.
        self.planned_rows = results.suite.rows(
            self.head.default_test, self.head.repeat or 1, self._files, expanded=self._lists_expanded
        )
        stopped = results.suite.has_patterns and bool(self.head.repeat) and self.head.duration is None
        self._known_pending = self.head.pending_in_original or int(stopped)

    @property
    def content(self) -> str:
        """The same for the same tests and outputs, in any format and row order."""
        return digest(self._content)

    def identity(self, column: int) -> str:
        """Tells one column from the same column of a second eval that gave the same outputs."""
        return digest([self._content, column, self._cell_ids[column] or self.head.id])

    def cells(self, column: int) -> Iterator[Cell]:
        return (self._load(column, test) for test in sorted(self._places[column]))

    def row(self, test: int) -> Iterator[Cell]:
        return (self._load(column, test) for column in self.columns if test in self._places[column])

    def raw_cells(self) -> Iterator[Json]:
        """The cells that count, as the file has them."""
        cells = enumerate(Results(self.path, self.name).cells(), 1)
        return (cell for number, cell in cells if number not in self._superseded)

    def pending(self, column: int) -> int:
        """The rows that this column would have had if the whole suite had run."""
        if format_of(self.path) in (".csv", ".tsv"):
            # A CSV does not say why a cell is empty.
            return 0
        rows = max(self.planned_rows or 0, self.last_test + 1)
        accounted_for = self._places[column].keys() | self.restricted
        return min(max(rows - len(accounted_for), self._known_pending), MAX_PAIRS)

    def _load(self, column: int, test: int) -> Cell:
        self._spool.seek(self._places[column][test][1])
        cell: Cell = pickle.load(self._spool)
        return cell

    def _add(self, cell: Cell, number: int) -> None:
        if cell.output == "[output stripped]":
            raise self._stripped("outputs", "RESPONSE_OUTPUT")
        if cell.vars is None:
            raise self._stripped("vars", "TEST_VARS")
        self.samples.setdefault(cell.column, cell)
        self.last_test = max(self.last_test, cell.test)
        self._content += int(digest([cell.test, cell.column, cell.vars, cell.output]), 16)
        self._cell_ids[cell.column] += int(digest(cell.id), 16) if cell.id else 0
        if cell.never_ran or not self._is_newest(cell):
            self._superseded.add(number)
            return
        if not cell.vars or "[REDACTED]" in str(cell.vars):
            self.obscured.add(cell.test)
        if cell.only_providers is not None or cell.only_prompts is not None:
            self.restricted.add(cell.test)
        self._files.update(filter(is_file, cell.vars.values()))
        if not cell.unexpanded and any(map(is_expandable, cell.vars.values())):
            # PROMPTFOO_DISABLE_VAR_EXPANSION was set.
            self._lists_expanded = False
        if earlier := self._places[cell.column].get(cell.test):
            self._superseded.add(earlier[0])
        self._places[cell.column][cell.test] = number, self._spool.tell()
        pickle.dump(cell, self._spool)

    def _is_newest(self, cell: Cell) -> bool:
        """Promptfoo retries only errors, and may leave one beside its retry, in either order."""
        if cell.test not in self._places[cell.column]:
            return True
        other = self._load(cell.column, cell.test)
        self._spool.seek(0, os.SEEK_END)
        if other.vars != cell.vars or not (other.errored or cell.errored):
            raise InputError(
                f"{self.name} has two results for test {cell.test} in column {cell.column}, as if two evals "
                f"were joined in one file. {WRITE_JSON}"
            )
        return other.errored and (other.failed or not cell.failed)

    def _columns(self) -> dict[int, Column]:
        """JSONL and CSV have no list of columns, so their cells must tell."""
        from_cells = {
            index: Column(provider=cell.provider_label or cell.provider_id, label=cell.prompt_label)
            for index, cell in self.samples.items()
        }
        return dict(sorted((from_cells | dict(enumerate(self.head.columns))).items()))

    def _stripped(self, what: str, switch: str) -> InputError:
        return InputError(
            f"{self.name}: the {what} were stripped, so there is nothing to judge. Unset "
            f"PROMPTFOO_STRIP_{switch}, and run or export the eval again."
        )
