"""Tables with one output a row: of one variant, or of those in a `variant` column."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

from bothways.errors import InputError
from bothways.pairs.columns import Columns
from bothways.pairs.outputs import Output, Variant
from bothways.pairs.row_fields import RowFields, conversation, filled
from bothways.tables.cells import is_blank, keyword, name_in
from bothways.tables.records import Record, shown

# Reads the table from its start.
Read: TypeAlias = Callable[[], Iterator[Record]]


def variants_in(read: Read, first: Record, columns: Columns) -> list[Variant]:
    """In the table's order. The one variant of a table that names none has the name ""."""
    for ours in ("input", "output"):
        if ours not in columns.layout(first).ours:
            raise columns.absent(ours, first)
    fields = RowFields(columns)
    return [
        Variant(
            name=name,
            outputs=partial(outputs_in, read, fields, name),
            model_names=tuple(sorted(models - {""})),
            unseen_columns=columns.unseen,
        )
        for name, models in _models_by_variant(read, columns).items()
    ]


def outputs_in(read: Read, fields: RowFields, variant: str | None = None) -> Iterator[Output]:
    """Of the rows of that variant, or of every row."""
    for record in read():
        layout = fields.columns.layout(record)
        cells = layout.cells(record)
        if variant is None or name_in(cells.get("variant")) == variant:
            output = Output(
                value=fields.answer("output", record, cells),
                trial=_trial(cells.get("trial"), record),
                context=filled(cells.get("context")),
                cost=_number(cells.get("cost")),
                latency=_number(cells.get("latency")),
                **fields.shared(record, layout, cells),
            )
            if "history" in cells:
                _add_history(output, cells["history"])
            yield output


def _add_history(output: Output, history: Any) -> None:
    """Each variant has its own earlier answers, so only the user's turns make the task."""
    turns = conversation(history, output.input)
    if isinstance(turns, list):
        output.input = [turn for turn in turns if turn["role"] == "user"]
        output.earlier = (
            [turn for turn in turns if turn["role"] != "system"] if len(output.input) > 1 else None
        )
    elif turns:
        output.input = turns


def _models_by_variant(read: Read, columns: Columns) -> dict[str, set[str]]:
    models: dict[str, set[str]] = {}
    spellings: dict[str, str] = {}
    sizes: Counter[str] = Counter()
    for record in columns.checked(read()):
        cells = columns.layout(record).cells(record)
        name = name_in(cells.get("variant"))
        if (other := spellings.setdefault(keyword(name), name)) != name:
            raise InputError(
                f"{record.place}: the variant {shown(name)} is spelt {shown(other)} further up. "
                "Spell them alike, or give them names that differ more."
            )
        sizes[name] += 1
        if sizes[name] > columns.settings.max_pairs:
            raise columns.settings.too_many_pairs(record.source)
        models.setdefault(name, set()).add(name_in(cells.get("model")))
        if "" in models and len(models) > 1:
            raise InputError(f"{record.place}: some rows name a variant and some do not. Fill in each row's.")
    return models


def _trial(cell: Any, record: Record) -> float:
    if is_blank(cell):
        return 0
    if (trial := _number(cell)) is None:
        raise InputError(
            f"{record.place}: the trial {shown(cell)} is not a number. Number a case's trials 1, 2, 3."
        )
    return trial


def _number(cell: Any) -> float | None:
    try:
        number = float(name_in(cell))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
