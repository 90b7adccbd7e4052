"""Writes a table for a spreadsheet, in which users' text stays text."""

import codecs
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from bothways.errors import InputError
from bothways.tables.atomic import replacing
from bothways.tables.sizes import MAX_CELL_CHARACTERS

# https://owasp.org/www-community/attacks/CSV_Injection
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_CUT = "\n[Cut to fit a spreadsheet cell. The CSV form has the whole text.]"


def write_table(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers stay numbers, None is an empty cell, and anything else is text.

    In CSV, text that a spreadsheet would run as a formula gains a leading apostrophe. In xlsx, text too
    long for a cell is cut, and ends with a note that says so.
    """
    path = Path(path)
    write = {".csv": _write_csv, ".xlsx": _write_workbook}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"Cannot write a table to {path}. End the name with .csv or .xlsx.")
    with replacing(path) as file:
        write(file, chain([header], rows))


def csv_line(row: Iterable[object]) -> str:
    """Without its line end. The quotes keep a cell whole where ";" is the separator."""
    return ",".join(map(_field, row))


def write_csv_lines(file: IO[bytes], lines: Iterable[bytes]) -> None:
    # Excel needs the byte-order mark to read UTF-8.
    file.write(codecs.BOM_UTF8)
    for line in lines:
        file.write(line)
        file.write(b"\r\n")


def _write_csv(file: IO[bytes], rows: Iterable[Sequence[object]]) -> None:
    write_csv_lines(file, (csv_line(row).encode(errors="replace") for row in rows))


def _field(cell: object) -> str:
    """Quoted here, since `csv.writer` takes ten times as long over long texts."""
    if cell is None:
        return '""'
    if not isinstance(cell, str):
        return str(cell) if isinstance(cell, int | float) else _field(str(cell))
    text = cell.replace('"', '""')
    return f'"\'{text}"' if _FORMULA.match(text) else f'"{text}"'


def _write_workbook(file: IO[bytes], rows: Iterable[Sequence[object]]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "nan_inf_to_errors": True})
        sheet = book.add_worksheet()
        # The text format keeps a cell from turning into a formula when someone edits it.
        as_text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows):
            if number == 0:
                sheet.set_column(0, len(row) - 1, 40)
            for column, cell in enumerate(row):
                if isinstance(cell, int | float):
                    sheet.write(number, column, cell)
                elif cell is not None:
                    sheet.write_string(number, column, _fitted(str(cell)), as_text)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _fitted(text: str) -> str:
    # Excel's limit counts UTF-16 units.
    units = text.encode("utf-16-le", errors="replace")
    whole = len(units) // 2 < MAX_CELL_CHARACTERS
    kept = units if whole else units[: 2 * (MAX_CELL_CHARACTERS - len(_CUT) - 1)]
    return kept.decode("utf-16-le", errors="ignore") + ("" if whole else _CUT)
