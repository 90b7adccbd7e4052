"""Reads CSV and TSV. The separator is the one under which the header appears."""

import csv
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TextIO

from bothways.errors import InputError
from bothways.limits import MAX_TEXT_CHARACTERS
from bothways.tables.grid import Header, find_header
from bothways.tables.sizes import MAX_ROW_CHARACTERS

_SEPARATORS = ",;\t|"


def delimited_grid(file: TextIO, source: str, expected: Set[str]) -> tuple[Iterator[list[str]], Header]:
    """Every row from the top of the file, and which of them is the header."""
    # The limit belongs to the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS))
    headers = {each: find_header(_readable_rows(file, each, source), expected) for each in _SEPARATORS}
    separator = max(headers, key=lambda each: (headers[each].rank, headers[each].width))
    header = headers[separator]
    # A space after a separator is padding only if the header has it too. Otherwise it may be indentation.
    unpadded = _readable_rows(file, separator, source, padded=False)
    names = next(islice(unpadded, header.row - 1, None), [])
    padded = any(name.startswith(" ") and name.strip() for name in names[1:])
    return _rows(file, separator, source, padded=padded), header


def _readable_rows(file: TextIO, separator: str, source: str, *, padded: bool = True) -> Iterator[list[str]]:
    with suppress(InputError):
        yield from _rows(file, separator, source, padded=padded)


def _rows(file: TextIO, separator: str, source: str, *, padded: bool) -> Iterator[list[str]]:
    file.seek(0)
    done = 0
    # An endless line is never read whole: it breaks the limit on a cell, or gives a ragged row.
    lines = iter(partial(file.readline, MAX_ROW_CHARACTERS), "")
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True):
            yield cells
            done += 1
    except csv.Error as error:
        cause = "a quote is never closed, or text follows a closing quote"
        if "field limit" in str(error):
            cause = f"a cell is over the limit of {MAX_TEXT_CHARACTERS:,} characters, or a quote is left open"
        raise InputError(
            f"{source}, row {done + 1}: {cause}. Put double quotes around the whole cell, and write each "
            'quote inside it twice ("").'
        ) from None
