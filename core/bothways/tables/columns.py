"""Which of a table's columns holds what, and the output that a row describes."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from bothways.errors import InputError, nearest
from bothways.model import ORDERS
from bothways.tables.cells import is_blank, keyword, name_in, present
from bothways.tables.records import ColumnsError, Record, column_name, listed

if TYPE_CHECKING:
    from bothways.settings import Settings

_TASK = ("input", "reference")
_RECORDED = tuple(f"{kind}_{order}" for kind in ("verdict", "raw") for order in ORDERS)
_ANSWERS = ("baseline", "candidate", "output", "label", *_RECORDED)
_OPTIONAL = ("reference", "label", "id", "case", "variant", "model", "trial")
_NAMES = {*_TASK, *_ANSWERS, *_OPTIONAL, "category"}
# No column has this name, since `column_name` strips spaces.
_ABSENT = " "


class Columns:
    """Our names for columns, with the `columns` setting applied."""

    def __init__(self, settings: "Settings") -> None:
        self._mapped = _mapping(settings.columns)
        self._theirs = {ours: ours for ours in _NAMES} | self._mapped
        # A column that is mapped to a text or a label no longer stands for its own name.
        taken = {theirs for ours, theirs in self._mapped.items() if ours in (*_TASK, *_ANSWERS)}
        self._theirs |= {ours: _ABSENT for ours in _OPTIONAL if ours in taken - self._mapped.keys()}
        self._not_metadata = {self._theirs.get(ours) for ours in (*_TASK, *_ANSWERS)}
        self._category_by = settings.category_by
        # The core looks these up as the user spelt them.
        keys = filter(None, (settings.category_by, settings.pair_by))
        self._spellings = {part: column_name(part) for key in keys for part in (key, key.partition(".")[0])}
        self._spellings |= {ours: theirs for ours, theirs in self._mapped.items() if ours in self._spellings}
        self._categories: dict[str, str] = {}
        self.own_sides = (self.name("baseline"), self.name("candidate"))
        self.sides = (
            column_name(settings.baseline or self.own_sides[0]),
            column_name(settings.candidate or self.own_sides[1]),
        )
        self.expected = {*self._theirs.values(), *self.sides} - {_ABSENT}

    def name(self, ours: str) -> str:
        return self._theirs[ours]

    def get(self, record: Record, ours: str) -> Any:
        return record.values.get(self._theirs[ours])

    def checked(self, records: Iterable[Record]) -> Iterator[Record]:
        """The same records. JSON rows may leave a column out, so a mistyped mapping shows only at the end."""
        unseen, record = set(self._mapped.values()), None
        for record in records:
            if unseen:
                unseen -= record.values.keys()
            yield record
        if unseen and record:
            raise missing_column(min(unseen), record, "Correct the name in --column or the columns setting.")

    def require(self, record: Record, ours: str, theirs: str | None = None) -> Any:
        theirs = theirs or self.name(ours)
        if theirs not in record.values:
            null = " Write null where there is no output." if record.typed and ours != "input" else ""
            raise missing_column(theirs, record, f"If it has another name, add --column {ours}=NAME.{null}")
        return present(record.values[theirs])

    def shared_fields(self, record: Record, outputs: Collection[str] = ()) -> dict[str, Any]:
        """The fields of `Output` that do not depend on the variant."""
        task, reference = self.require(record, "input"), self.get(record, "reference")
        if is_blank(task):
            raise InputError(
                f"{record.place}: {self.name('input')!r} is empty. Fill it in, or delete the row."
            )
        return {
            "input": task,
            "reference": None if is_blank(reference) else reference,
            "id": name_in(self.get(record, "id")),
            "case": name_in(self.get(record, "case")) or None,
            "metadata": self._metadata(record, outputs),
        }

    def _metadata(self, record: Record, outputs: Collection[str]) -> dict[str, Any]:
        found = {
            name: value
            for name, value in record.values.items()
            if name not in self._not_metadata and name not in outputs and not is_blank(value)
        }
        if isinstance(nested := found.get("metadata"), Mapping):
            found = {**nested, **found}
        for spelt, name in self._spellings.items():
            if not is_blank(value := record.values.get(name)):
                found[spelt] = name_in(value) if isinstance(value, str | float) else value
        if isinstance(category := found.get(self._category_by), str):
            found[self._category_by] = self._categories.setdefault(keyword(category), category)
        return found


def answer(value: Any, record: Record) -> Any:
    """A spreadsheet cannot tell an empty output from a missing one. Missing is safe: it never gives a win."""
    if not record.typed and value == "#NAME?":
        raise InputError(
            f"{record.place}: an output is #NAME?, which a spreadsheet leaves in place of text that starts "
            'with "-" or "=". Use the file as it was before the spreadsheet saved it, or JSONL.'
        )
    return None if not record.typed and is_blank(value) else value


def missing_column(name: str, record: Record, fix: str) -> ColumnsError:
    return ColumnsError(
        f"{record.place}: no column {name!r} among {listed(record.values)}. {fix}", record.values
    )


def _mapping(columns: Mapping[str, str]) -> dict[str, str]:
    mapped = {column_name(ours): column_name(theirs) for ours, theirs in columns.items()}
    for ours in mapped.keys() - _NAMES:
        raise InputError(
            f"columns: bothways has no column {ours!r}. Write its name first and yours second, as in "
            f"input=question. Nearest: {nearest(ours, _NAMES)}."
        )
    return mapped
