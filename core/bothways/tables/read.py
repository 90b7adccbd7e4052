"""Opens a table by its suffix."""

from collections.abc import Collection, Iterator, Set
from pathlib import Path

from bothways.errors import InputError
from bothways.tables.delimited import delimited_grid
from bothways.tables.grid import grid_records
from bothways.tables.json_rows import json_records
from bothways.tables.records import Record, column_name

_DELIMITED = (".csv", ".tsv", ".txt")
_JSON = (".json", ".jsonl", ".ndjson")


def read_records(path: str | Path, *, expected: Collection[str]) -> Iterator[Record]:
    """The rows of a CSV, TSV, JSON, JSONL or xlsx file, as a stream.

    The header is the row that holds most of the `expected` names. The caller checks for those it needs.
    """
    try:
        yield from _records(Path(path), {column_name(name) for name in expected})
    except UnicodeDecodeError:
        raise InputError(
            f'{path} is not UTF-8 text. Save it again as UTF-8; in Excel, choose "CSV UTF-8" or xlsx.'
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _records(path: Path, expected: Set[str]) -> Iterator[Record]:
    suffix = path.suffix.lower()
    if suffix in _DELIMITED:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from grid_records(*delimited_grid(file, str(path), expected), str(path))
    elif suffix in _JSON:
        with path.open(encoding="utf-8-sig") as file:
            yield from json_records(file, str(path), expected, lines=suffix != ".json")
    elif suffix == ".xlsx":
        from bothways.tables.workbook import workbook_records

        yield from workbook_records(path, expected)
    else:
        path.stat()
        raise InputError(f"{path} is no known kind of file. Give a .jsonl, .json, .csv, .tsv or .xlsx file.")
