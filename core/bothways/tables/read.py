"""Opens a table by its suffix."""

import gzip
import shutil
import sys
import zlib
from collections.abc import Collection, Iterator, Set
from contextlib import contextmanager
from functools import lru_cache, partial
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from bothways.errors import InputError
from bothways.tables.delimited import delimited_grid
from bothways.tables.grid import grid_records
from bothways.tables.json_rows import json_records
from bothways.tables.records import Record, column_name

STANDARD_INPUT = "-"
_DELIMITED = (".csv", ".tsv", ".txt")
_JSON = (".json", ".jsonl", ".ndjson")
_BLOCK_BYTES = 2**20


def read_records(path: str | Path, *, expected: Collection[str]) -> Iterator[Record]:
    """The rows of a CSV, TSV, JSON, JSONL, Parquet or xlsx file, or of standard input for "-", as a stream.

    The header is the row that holds most of the `expected` names. The caller checks for those it needs.
    """
    with explained(path):
        yield from _records(_located(path), name_of(path), {column_name(name) for name in expected})


def has_more_rows(path: str | Path, limit: int, *, expected: Collection[str]) -> bool:
    """True only if it certainly has. The rows of a file that seems to be under the limit are not parsed."""
    with explained(path):
        located = _located(path)
        if (suffix := _suffix(located)) in (*_DELIMITED, *_JSON):
            mark = b"{" if suffix == ".json" else b"\n"
            with open_bytes(located) as file:
                blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
                marks = next(blocks, b"").count(mark)
                # Where the first block stands for the rest, a file that is far under the limit is not read on.
                foreseen = marks * (located.stat().st_size / _BLOCK_BYTES + 1)
                is_small = foreseen < limit / 2 and located.suffix.lower() != ".gz"
                if is_small or marks + sum(block.count(mark) for block in blocks) < limit:
                    return False
        elif suffix == ".parquet":
            from bothways.tables.parquet import row_count

            return row_count(located, name_of(path)) > limit
        else:
            return False
    return next(islice(read_records(path, expected=expected), limit, None), None) is not None


def name_of(path: str | Path) -> str:
    """For messages and reports. Under the C locale, an accented name arrives as bytes that were not decoded."""
    if path == STANDARD_INPUT:
        return "standard input"
    return str(path).encode(errors="surrogateescape").decode(errors="backslashreplace")


@contextmanager
def explained(path: str | Path) -> Iterator[None]:
    name = name_of(path)
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(
            f'{name} is not UTF-8 text. Save it again as UTF-8; in Excel, choose "CSV UTF-8" or xlsx.'
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is not a whole gzip file. Compress or download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def _records(path: Path, source: str, expected: Set[str]) -> Iterator[Record]:
    suffix = _suffix(path)
    if suffix in _DELIMITED:
        with TextIOWrapper(open_bytes(path), encoding="utf-8-sig", newline="") as file:
            yield from grid_records(*delimited_grid(file, source, expected), source)
    elif suffix in _JSON:
        with TextIOWrapper(open_bytes(path), encoding="utf-8-sig") as file:
            yield from json_records(file, source, expected, lines=suffix != ".json")
    elif suffix == ".xlsx":
        from bothways.tables.workbook import workbook_records

        yield from workbook_records(path, source, expected)
    elif suffix == ".parquet":
        from bothways.tables.parquet import parquet_records

        yield from parquet_records(path, source)
    else:
        path.stat()
        raise InputError(
            f"{source}: bothways does not read this kind of file. Give a .jsonl, .json, .csv or .tsv file, "
            "which may end in .gz, or an .xlsx or .parquet file."
        )


def _suffix(path: Path) -> str:
    suffix, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    return inner if suffix == ".gz" and inner in (*_DELIMITED, *_JSON) else suffix


def open_bytes(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _located(path: str | Path) -> Path:
    if path != STANDARD_INPUT:
        return Path(path)
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError(
            "The source - means standard input, and nothing is piped to it. Pipe in CSV or JSON."
        )
    return _saved(sys.stdin.buffer)[0]


@lru_cache(maxsize=1)
def _saved(stream: IO[bytes]) -> tuple[Path, "TemporaryDirectory[str]"]:
    """A pipe can be read only once, and a table is read several times. The folder goes when the process ends."""
    folder = TemporaryDirectory(prefix="bothways-")
    start = stream.read(4096)
    is_json = start.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[")
    path = Path(folder.name, "rows.jsonl" if is_json else "rows.csv")
    with path.open("wb") as file:
        file.write(start)
        shutil.copyfileobj(stream, file)
    return path, folder
