"""Finds the table in the rows of a CSV file or a sheet."""

from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import islice
from typing import NamedTuple

from bothways.errors import InputError
from bothways.tables.records import Record, column_name, column_names, shown

ROWS_SEARCHED = 50
_LONGEST_NAME = 200
_MOST_TITLE_CELLS = 2


class Header(NamedTuple):
    # How many of the expected names it holds.
    matches: int
    width: int
    # Counted from 1, as a spreadsheet does.
    row: int

    @property
    def rank(self) -> tuple[int, int, int]:
        # One name proves nothing, since a row of data can hold the label "baseline". A title has one cell.
        return self.matches if self.matches > 1 else 0, min(self.width, 2), -self.row


def find_header(rows: Iterable[Sequence[str]], expected: Set[str]) -> Header:
    """The first row with the most expected names, or failing that the first that is not a title."""
    found = (
        Header(_matches(cells, expected), _filled(cells), number)
        for number, cells in enumerate(islice(rows, ROWS_SEARCHED), 1)
    )
    return max(found, key=lambda header: header.rank, default=Header(0, 0, 1))


def grid_records(rows: Iterable[Sequence[str]], header: Header, source: str) -> Iterator[Record]:
    numbered = enumerate(rows, 1)
    *titles, (_, cells) = list(islice(numbered, header.row)) or [(1, [])]
    names = column_names(cells, f"{source}, row {header.row}")
    spelt = tuple(cell.strip() for cell, name in zip(cells, names, strict=True) if name)
    if header.matches > 1:
        _refuse_data_above(titles, header, source)
    for number, cells in numbered:
        if not any(map(str.strip, cells)) or _repeats(cells, names):
            continue
        place = f"{source}, row {number}"
        if len(cells) != len(names):
            raise InputError(
                f"{place}: the header in row {header.row} has {len(names)} cells, but this row, starting "
                f"{shown(cells[0])}, has {len(cells)}. "
                "Give the row one cell for each column, and put double quotes around any text that holds "
                "the separator or a line break."
            )
        values = dict(zip(names, cells, strict=True))
        values.pop("", None)
        yield Record(place, values, typed=False, header=spelt)


def _refuse_data_above(titles: Iterable[tuple[int, Sequence[str]]], header: Header, source: str) -> None:
    for number, cells in titles:
        if _filled(cells) > _MOST_TITLE_CELLS:
            raise InputError(
                f"{source}, row {number}: this row stands above the header in row {header.row} and may be "
                "data. Move it below the header, or delete it."
            )


def _repeats(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Files joined end to end repeat their header."""
    return len(cells) == len(names) and all(map(_spells, cells, names))


def _spells(cell: str, name: str) -> bool:
    # After a byte-order mark, quotes are part of the cell.
    return len(cell) <= _LONGEST_NAME and column_name(cell).strip('"') == name


def _matches(cells: Sequence[str], expected: Set[str]) -> int:
    return len(expected & {column_name(cell) for cell in cells if len(cell) <= _LONGEST_NAME})


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
