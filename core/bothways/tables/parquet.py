"""Reads a Parquet file, a few rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from bothways.errors import InputError, missing_extra
from bothways.tables.records import Record, column_names, record_from_dict

_BATCH_ROWS = 1000


def parquet_records(path: Path, source: str) -> Iterator[Record]:
    with _opened(path, source) as table:
        column_names(table.schema_arrow.names, source)
        # pandas saves an index that has no name as a column of this kind.
        names = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
        batches = table.iter_batches(_BATCH_ROWS, columns=names)
        rows = chain.from_iterable(batch.to_pylist(maps_as_pydicts="strict") for batch in batches)
        for number, row in enumerate(rows, 1):
            yield record_from_dict(row, f"{source}, row {number}")


def row_count(path: Path, source: str) -> int:
    with _opened(path, source) as table:
        return int(table.metadata.num_rows)


@contextmanager
def _opened(path: Path, source: str) -> Iterator[Any]:
    try:
        from pyarrow import ArrowException, parquet  # type: ignore[import-untyped]
    except ImportError:
        raise missing_extra("parquet", "Reading a Parquet file") from None
    with path.open("rb") as file:
        try:
            yield parquet.ParquetFile(file)
        except (ArrowException, OSError, KeyError) as error:
            raise InputError(f"{source} is not a readable Parquet file ({error}). Save it again.") from None
