"""Reads the table in an xlsx workbook as the text of its cells."""

from collections.abc import Iterator, Sequence, Set
from datetime import date, time
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bothways.errors import InputError
from bothways.tables.grid import find_header, grid_records
from bothways.tables.records import Record, listed
from bothways.tables.sizes import MAX_CELL_CHARACTERS


class _Failed(str):
    """The text of a formula's error, such as #REF!."""


def workbook_records(path: Path, name: str, expected: Set[str]) -> Iterator[Record]:
    sheet = _table_sheet(path, name, expected)
    source = f"{name}, sheet {sheet.name!r}"
    for record in grid_records(_rows(sheet), find_header(_rows(sheet), expected), source):
        for column in expected & record.values.keys():
            _refuse_damaged(record.values[column], column, record.place)
        yield record


def _table_sheet(path: Path, name: str, expected: Set[str]) -> CalamineSheet:
    sheets = _visible_sheets(path, name)
    headers = [find_header(_rows(sheet), expected) for sheet in sheets]
    best = max(headers, key=lambda header: header.rank)
    # A sheet with nearly the same columns is as likely to be the table; a summary has fewer.
    rivals = [
        sheet.name
        for sheet, each in zip(sheets, headers, strict=True)
        if each.matches >= min(best.matches, 3)
    ]
    if best.matches > 1 and len(rivals) > 1:
        raise InputError(
            f"{name}: the sheets {listed(rivals)} each hold a table. Hide or delete all but one."
        )
    return sheets[headers.index(best)]


def _visible_sheets(path: Path, name: str) -> list[CalamineSheet]:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [
                book.get_sheet_by_name(sheet.name, load_merged_cells=True)
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
            ]
    except CalamineError as error:
        raise InputError(
            f"{name} is not a readable workbook ({error}). Save the table alone as xlsx, with no password."
        ) from None
    if filled := [sheet for sheet in sheets if sheet.start]:
        return filled
    raise InputError(f"{name} has no visible sheet with any cells. Save the table in it again.")


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """A cell merged down a column shows its text in each of those rows, and is read so."""
    left = sheet.start[1] if sheet.start else 0
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        merges.setdefault(top, []).append((column - left, bottom))
    carried: dict[int, tuple[str, int]] = {}
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for index, row in enumerate(rows):
        cells = [_text(cell) for cell in row]
        carried |= {at: (cells[at], end) for at, end in merges.get(index, ()) if 0 <= at < len(cells)}
        for at, (text, end) in carried.items():
            cells[at] = text if index <= end else cells[at]
        yield cells


def _text(cell: object) -> str:
    match cell:
        case str():
            return cell
        case CellError():
            return _Failed(cell.value)
        case bool():
            return str(cell).upper()
        case float():
            # Excel keeps 15 digits, and shows 12.0 as 12.
            return f"{cell:.15g}"
        case date() | time():
            return cell.isoformat()
    return str(cell)


def _refuse_damaged(text: str, column: str, place: str) -> None:
    if isinstance(text, _Failed):
        raise InputError(
            f"{place}: {column!r} holds the formula error {text}. Format the cell as text and fill it again."
        )
    if MAX_CELL_CHARACTERS in (len(text), len(text.encode("utf-16-le")) // 2):
        raise InputError(
            f"{place}: {column!r} fills a cell's {MAX_CELL_CHARACTERS:,} characters, so it was probably cut. "
            "Export the data as JSONL or CSV instead."
        )
