"""What Python code hands to `compare`: dicts, DataFrames and lists of outputs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from functools import cache, partial
from os import PathLike
from typing import Any

from bothways.errors import InputError
from bothways.pairs.outputs import Output, Rows, Variant
from bothways.pairs.settings import SourceSettings
from bothways.pairs.table_kinds import every_variant_in, table_content
from bothways.tables.cells import present
from bothways.tables.records import Record, column_names, record_from_dict, shown

_HOW = "Pass dicts or a DataFrame with the columns input, baseline and candidate."
_TWO_LISTS = "Pass two lists of outputs with their tasks, as in compare(old, new, inputs=questions)."


def table_from_python(
    table: Any, settings: SourceSettings, *, alone: bool = True, ranked: bool = False
) -> Rows | list[Variant]:
    """Dicts, a dict of columns, or a pandas, Polars or Arrow table. Pairs are read as a stream."""
    records = _records(table)
    if (first := next(records, None)) is None:
        raise InputError(f"There are no pairs. {_HOW}")
    # Single outputs are read once for each variant, which a generator would not allow.
    kept = cache(lambda: [first, *records])
    if ranked:
        return every_variant_in(first, lambda: iter(kept()), settings)
    return table_content(first, records, lambda: iter(kept()), settings, alone=alone)


def variants_from_lists(lists: Sequence[Any], inputs: Any) -> list[Variant]:
    """The baseline's outputs and then each candidate's, all in the order of `inputs`."""
    tasks = _items(inputs, "inputs")
    if len(lists) < 2:
        raise InputError(f"inputs needs the baseline's outputs and the candidate's. {_TWO_LISTS}")
    names = ["baseline", *(f"candidate {n}" if len(lists) > 2 else "candidate" for n in range(1, len(lists)))]
    if any(task is None for task in tasks):
        raise InputError("inputs holds an empty task. Fill it in, or leave that case out of every list.")
    variants = []
    for name, given in zip(names, lists, strict=True):
        values = _items(given, f"The {name}")
        if len(values) != len(tasks):
            raise InputError(
                f"The {name} has {len(values):,} outputs for {len(tasks):,} inputs. Give one for each input, "
                "in the same order, and None where there is none."
            )
        variants.append(Variant(name=name, outputs=partial(_outputs, tasks, values)))
    return variants


def _outputs(tasks: Sequence[Any], values: Sequence[Any]) -> Iterator[Output]:
    for index, (task, value) in enumerate(zip(tasks, values, strict=True)):
        yield Output(input=task, value=value, id=str(index), trial=index)


def _items(given: Any, name: str) -> list[Any]:
    is_table = hasattr(given, "columns") or isinstance(given, Mapping | set)
    if is_table or isinstance(given, str | bytes | PathLike) or not isinstance(given, Iterable):
        raise InputError(f"{name} must be a list, not a {type(given).__name__}. {_TWO_LISTS}")
    return [_cell(item) for item in given]


def _records(table: Any) -> Iterator[Record]:
    for index, row in enumerate(_dicts(table)):
        if index == 0 and not hasattr(row, "items"):
            raise InputError(f"pairs[0]: {shown(row)} is not an object. {_HOW} {_TWO_LISTS}")
        yield record_from_dict(row, f"pairs[{index}]")


def _dicts(table: Any) -> Iterable[Any]:
    """Each library is known by its methods, so that none has to be installed."""
    if hasattr(table, "collect_schema") and not isinstance(table, Sized):
        table = table.collect()
    if hasattr(table, "iter_rows"):
        return table.iter_rows(named=True)  # type: ignore[no-any-return]
    if hasattr(table, "to_batches"):
        return (row for batch in table.to_batches() for row in batch.to_pylist())
    if hasattr(table, "itertuples"):
        if any(name is not None and name not in table.columns for name in table.index.names):
            table = table.reset_index(allow_duplicates=True)
        return _by_row(list(table.columns), table.itertuples(index=False, name=None))
    if isinstance(table, Mapping):
        columns = [_items(column, f"The column {name!r}") for name, column in table.items()]
        if len(set(map(len, columns))) > 1:
            raise InputError("The columns differ in length. Give each one value for each row.")
        return _by_row(list(table), zip(*columns, strict=True))
    if not isinstance(table, Iterable):
        raise InputError(f"A {type(table).__name__} cannot be compared. {_HOW}")
    return table


def _by_row(names: list[Any], rows: Iterable[Sequence[Any]]) -> Iterator[dict[Any, Any]]:
    column_names(names, "The table")
    return (dict(zip(names, map(_cell, row), strict=True)) for row in rows)


def _cell(value: Any) -> Any:
    return present(value.tolist() if hasattr(value, "tolist") else value)
