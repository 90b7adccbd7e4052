"""Reads a JSON array of rows, or one row after another as in JSONL, whichever the file holds.

The standard decoder does the parsing: unlike the streaming libraries, it reads the NaN that pandas
leaves in empty cells, keeps long integers exact, and shows a key that is written twice.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Set
from typing import Any, TextIO

from bothways.errors import InputError
from bothways.limits import MAX_NESTING
from bothways.tables.records import ColumnsError, Record, column_name, listed, record_from_dict, shown
from bothways.tables.sizes import MAX_ROW_CHARACTERS

_CHUNK = 2**17
_NOT_SPACE = re.compile(r"\S")


def json_records(file: TextIO, source: str, expected: Set[str], *, lines: bool) -> Iterator[Record]:
    values = JsonValues(file, source)
    if values.take("["):
        yield from _items(values, source)
        return
    first = True
    while values.peek():
        place, row = values.place, values.read()
        if first and not lines and not values.peek():
            yield from _wrapped(record_from_dict(row, source), expected)
        else:
            yield record_from_dict(row, place)
        first = False


def _items(values: "JsonValues", source: str) -> Iterator[Record]:
    number = 0
    while not values.take("]"):
        number += 1
        yield record_from_dict(values.read(), f"{source}, item {number}")
        if not values.take(",") and values.peek() != "]":
            raise values.malformed("a comma or ] is missing, or the file is cut short")
    if values.peek():
        raise values.malformed("more text follows the array")


def _wrapped(whole: Record, expected: Set[str]) -> Iterator[Record]:
    """The rows of a file such as {"pairs": [...]}."""
    tables = [rows for rows in whole.values.values() if _is_table(rows, expected)]
    if len(tables) != 1 or len(expected & whole.values.keys()) > 1:
        raise ColumnsError(
            f"{whole.place} holds one object, with the keys {listed(whole.values)}. Save an array with one "
            'object for each row; in pandas, use orient="records".',
            whole.values,
        )
    for number, row in enumerate(tables[0], 1):
        yield record_from_dict(row, f"{whole.place}, item {number}")


def _is_table(rows: Any, expected: Set[str]) -> bool:
    first = rows[0] if isinstance(rows, list) and rows else None
    return isinstance(first, dict) and len(expected & set(map(column_name, first))) > 1


def _object(items: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(items)
    if len(found) < len(items):
        [(key, _)] = Counter(key for key, _ in items).most_common(1)
        raise ValueError(f"an object has the key {shown(key)} twice")
    return found


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_constant=lambda word: None if word == "NaN" else word
)


class JsonValues:
    """The JSON values of a file, one at a time."""

    def __init__(self, file: TextIO, source: str) -> None:
        self._file, self._source = file, source
        self._text, self._at, self._line = "", 0, 1

    @property
    def place(self) -> str:
        return f"{self._source}, line {self._line}"

    def peek(self) -> str:
        """The next character that is not white space, or "" at the end."""
        if mark := self._text[self._at : self._at + 1].strip():
            return mark
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._advance(len(self._text))
            if not self._refill():
                return ""
        self._advance(found.start())
        return found[0]

    def take(self, mark: str) -> bool:
        there = self.peek() == mark
        self._at += there
        return there

    def read(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not (_may_continue(error) and self._refill()):
                    raise self.malformed(_cause(error)) from None
            except ValueError as error:
                raise self.malformed(str(error)) from None
            except RecursionError:
                raise InputError(
                    f"{self.place}: a value is nested over {MAX_NESTING} levels deep. Flatten it."
                ) from None
            else:
                # The line's end goes too, which spares the next row a search.
                self._advance(end + self._text.startswith("\n", end))
                return value

    def malformed(self, cause: str) -> InputError:
        return InputError(
            f"{self.place}: {cause}. Correct it there: the file must hold only JSON, either one array of "
            "objects or one object a line."
        )

    def _advance(self, to: int) -> None:
        # Searching is quicker than counting, and a row of JSONL holds no line break.
        if (first := self._text.find("\n", self._at, to)) >= 0:
            self._line += self._text.count("\n", first, to)
        self._at = to

    def _refill(self) -> bool:
        rest = self._text[self._at :]
        if len(rest) >= MAX_ROW_CHARACTERS:
            raise InputError(
                f"{self.place}: a row is over the limit of {MAX_ROW_CHARACTERS:,} characters. Shorten it."
            )
        # Doubling keeps the repeated decoding of a long row linear.
        more = self._file.read(min(max(_CHUNK, len(rest)), MAX_ROW_CHARACTERS - len(rest)))
        # Up to the end of a line, so that no row of JSONL is cut and decoded twice.
        more += self._file.readline(min(_CHUNK, MAX_ROW_CHARACTERS - len(rest) - len(more)))
        self._text, self._at = rest + more, 0
        return bool(more)


def _may_continue(error: json.JSONDecodeError) -> bool:
    """No JSON token spans a line break, so a fault before one is not due to the chunk's end."""
    return error.doc.find("\n", error.pos) < 0


def _cause(error: json.JSONDecodeError) -> str:
    near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
    return f"the row that starts here is not valid JSON ({error.msg.removesuffix(' at')}, near {near!r})"
