"""One row of a table, whatever the file's format."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from bothways.errors import InputError


@dataclass(slots=True)
class Record:
    # Where it stands, for messages: "pairs.csv, row 7".
    place: str
    # By `column_name`.
    values: dict[str, Any]
    # False where every cell is plain text, as in CSV and xlsx, so that an empty cell is "".
    typed: bool = True
    # The names of `values`, in order, as the file spells them.
    header: tuple[object, ...] = ()

    @property
    def source(self) -> str:
        """The place, without the row."""
        return self.place.rpartition(", ")[0] or self.place.partition("[")[0]


class ColumnsError(InputError):
    """A table whose columns are not the ones needed. They often show what it is instead."""

    def __init__(self, message: str, columns: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.columns = frozenset(columns)


def missing_column(name: str, record: Record, fix: str) -> ColumnsError:
    return ColumnsError(
        f"{record.place}: no column {name!r} among {listed(record.values)}. {fix}", record.values
    )


@lru_cache(maxsize=1024)
def column_name(text: str) -> str:
    """A name as it is compared: "Verdict baseline-first " is `verdict_baseline_first`."""
    plain = unicodedata.normalize("NFKC", text).replace("\ufeff", "").lower()
    return "_".join(plain.replace("-", " ").split())


def column_names(header: Iterable[object], place: str) -> tuple[str, ...]:
    names, repeated = _names(tuple(header))
    if repeated:
        raise ColumnsError(f"{place}: two columns are named {repeated!r}. Rename or delete one.", names)
    return names


def record_from_dict(row: Any, place: str) -> Record:
    if not hasattr(row, "items"):
        raise InputError(f"{place}: {shown(row)} is not an object. Write each row as {{column: value}}.")
    header = tuple(row.keys())
    names = column_names(header, place)
    if "" in names:
        return record_from_dict(
            {key: row[key] for key, name in zip(header, names, strict=True) if name}, place
        )
    as_it_is = names == header and type(row) is dict
    return Record(place, row if as_it_is else dict(zip(names, row.values(), strict=True)), header=header)


def shown(value: object) -> str:
    """A value for a message: short, and with no control character."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(names: Iterable[str]) -> str:
    quoted = [shown(name) for name in names if name]
    return ", ".join(quoted[:30]) + (", ..." if len(quoted) > 30 else "") or "none"


@lru_cache(maxsize=64)
def _names(header: tuple[object, ...]) -> tuple[tuple[str, ...], str | None]:
    """Cached, since the rows of a JSON file each bring their own header."""
    names = tuple(column_name(str(cell)) for cell in header)
    last = {name: index for index, name in enumerate(names)}
    return names, next((name for index, name in enumerate(names) if name and last[name] != index), None)
