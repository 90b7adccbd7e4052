"""What a row of a table says about its outputs, whether it holds one or a pair."""

from math import isfinite
from typing import Any

from bothways.errors import InputError
from bothways.pairs.columns import Columns, Layout, located
from bothways.pairs.fields import field_at
from bothways.pairs.langchain import from_langchain
from bothways.pairs.render import UnfitError, as_data, plain, storable
from bothways.tables.cells import is_blank, keyword, name_in, present
from bothways.tables.records import Record


class RowFields:
    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        settings = columns.settings
        self._category_by = settings.category_by
        # The core looks these up as the user spelt them.
        self._keys = {key for key in (settings.category_by, settings.pair_by) if key}
        self._categories: dict[str, str] = {}

    def shared(self, record: Record, layout: Layout, cells: dict[str, Any]) -> dict[str, Any]:
        """The fields of `Output` that do not depend on the variant."""
        values = record.values
        return {
            "input": self._task(record, cells),
            "reference": filled(cells.get("reference")),
            "id": name_in(cells.get("id")),
            "case": name_in(cells.get("case")) or None,
            "metadata": self._metadata(values, layout, cells),
            "extra": {storable(spelt): _own(values[name]) for name, spelt in layout.own.items()} or None,
        }

    def answer(self, ours: str, record: Record, cells: dict[str, Any], *, judged: bool = False) -> Any:
        """A spreadsheet cannot tell an empty output from a missing one. Missing is safe: it never gives a win.

        Only a recorded verdict shows that an empty cell was `judged` as an empty output.
        """
        if ours not in cells:
            raise self.columns.absent(ours, record)
        value = cells[ours]
        if record.typed or judged:
            return present(value)
        if value == "#NAME?":
            raise InputError(
                f"{record.place}: an output is #NAME?, which a spreadsheet leaves in place of text that starts "
                'with "-" or "=". Use the file as it was before the spreadsheet saved it, or JSONL.'
            )
        return filled(value)

    def _task(self, record: Record, cells: dict[str, Any]) -> Any:
        if "input" not in cells:
            raise self.columns.absent("input", record)
        task = filled(cells["input"])
        # In Alpaca's layout, the input is only the material for the instruction.
        if (instruction := filled(cells.get("instruction"))) is not None and instruction != task:
            return instruction if task is None else {"instruction": instruction, "input": task}
        if task is None:
            raise InputError(
                f"{record.place}: {self.columns.name('input')!r} is empty. Fill it in, or delete the row."
            )
        return task

    def _metadata(self, values: dict[str, Any], layout: Layout, cells: dict[str, Any]) -> dict[str, Any]:
        found = {name: value for name in layout.metadata if not is_blank(value := values[name])}
        if "metadata" in found and isinstance(nested := as_data(found["metadata"]), dict):
            found = nested | found
        for key in self._keys:
            value = cells[key] if key in cells else self._cell_at(key, values)
            if is_blank(value):
                continue
            found[key] = name = name_in(value) if isinstance(value, str | float) else value
            if key == self._category_by and isinstance(name, str):
                found[key] = self._categories.setdefault(keyword(name), name)
        if self.columns.mapped.get(self._category_by) == "":
            found.pop(self._category_by, None)
        return found

    def _cell_at(self, key: str, values: dict[str, Any]) -> Any:
        if not (place := located(key, values)):
            return None
        return field_at(values[place[0]], place[1]) if place[1] else values[place[0]]


def filled(value: Any) -> Any:
    return None if is_blank(value) else value


def conversation(history: Any, task: Any) -> Any:
    """The earlier turns and then the task: as chat messages if the turns are such."""
    try:
        turns = from_langchain(plain(as_data(history)))
    except (UnfitError, RecursionError):
        # Rendering reports it, with its place.
        turns = history
    if is_blank(turns) or turns == []:
        return None
    if isinstance(turns, list) and all(isinstance(turn, dict) and "role" in turn for turn in turns):
        return [*turns, {"role": "user", "content": task}]
    return {"earlier turns": turns, "input": task}


def _own(value: Any) -> Any:
    """A cell of the user's as a JSON value that can be stored."""
    if isinstance(value, str):
        return storable(value)
    try:
        return _storable(value if isinstance(value, float) else plain(value))
    except (UnfitError, RecursionError):
        return f"<{type(value).__name__}>"


def _storable(value: Any) -> Any:
    match value:
        case str():
            return storable(value)
        case float():
            return value if isfinite(value) else None
        case int():
            return value if abs(value) < 2**63 else str(value)
        case list():
            return [_storable(item) for item in value]
        case dict():
            return {storable(key): _storable(item) for key, item in value.items()}
    return value
