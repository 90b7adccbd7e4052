"""An eval, read once and checked. Its cells wait on disk until two columns have been chosen."""

import json
import pickle
import weakref
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from bothways.errors import InputError
from bothways_promptfoo.documents import WRITE_JSON, too_deep
from bothways_promptfoo.model import Cell, Column, Head, parsed
from bothways_promptfoo.results import Results


def digest(value: Any) -> str:
    # Short, because Promptfoo redacts long hexadecimal values.
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


class Eval:
    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        # One cell of each column, by promptIdx.
        self.samples: dict[int, Cell] = {}
        self._offsets: defaultdict[int, dict[int, int]] = defaultdict(dict)
        self._content = 0
        self._cell_ids: defaultdict[int, int] = defaultdict(int)
        # Tests whose vars do not show all that tells them apart.
        self.obscured: set[int] = set()
        self._spool = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        results = Results(path, name)
        try:
            for number, cell in enumerate(results.cells(), 1):
                self._add(parsed(Cell, cell, f"{name}, result {number}"))
        except RecursionError:
            raise too_deep(name) from None
        self._spool.flush()
        if not self.samples:
            raise InputError(f"{name} holds no results. Run the eval again, with -o results.json.")
        self.head = parsed(Head, results.head, name)
        self.columns = self._columns()

    @property
    def content(self) -> str:
        """The same for the same tests and outputs, in any format and row order."""
        return digest(self._content)

    def identity(self, column: int) -> str:
        """Tells one column from the same column of a second eval that gave the same outputs."""
        return digest([self._content, column, self._cell_ids[column] or self.head.id])

    def cells(self, column: int) -> Iterator[Cell]:
        return (self._load(offset) for _, offset in sorted(self._offsets[column].items()))

    def row(self, test: int) -> Iterator[Cell]:
        return (self._load(offsets[test]) for _, offsets in sorted(self._offsets.items()) if test in offsets)

    def _load(self, offset: int) -> Cell:
        self._spool.seek(offset)
        cell: Cell = pickle.load(self._spool)
        return cell

    def _add(self, cell: Cell) -> None:
        if cell.output == "[output stripped]":
            raise self._stripped("outputs", "RESPONSE_OUTPUT")
        if cell.vars is None:
            raise self._stripped("vars", "TEST_VARS")
        if cell.test in self._offsets[cell.column]:
            raise InputError(
                f"{self.name} has two results for test {cell.test} in column {cell.column}, as if two evals "
                f"were joined in one file. {WRITE_JSON}"
            )
        if not cell.vars or "[REDACTED]" in str(cell.vars):
            self.obscured.add(cell.test)
        self.samples.setdefault(cell.column, cell)
        self._offsets[cell.column][cell.test] = self._spool.tell()
        self._content += int(digest([cell.test, cell.column, cell.vars, cell.output]), 16)
        self._cell_ids[cell.column] += int(digest(cell.id), 16) if cell.id else 0
        pickle.dump(cell, self._spool)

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
