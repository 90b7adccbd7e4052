"""Files with one output a row: of one variant, or of those in a `variant` column."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bothways.errors import InputError
from bothways.pairs.outputs import Output, Variant
from bothways.tables import Record
from bothways.tables.cells import is_blank, keyword, name_in
from bothways.tables.columns import Columns, answer
from bothways.tables.records import shown

Read = Callable[[], Iterator[Record]]


def variants_in(read: Read, first: Record, locator: str, columns: Columns) -> list[Variant]:
    columns.require(first, "input")
    columns.require(first, "output")
    path = Path(locator)
    return [
        Variant(
            name=name or locator,
            outputs=partial(_outputs, read, columns, name),
            identity=f"{path.resolve()}#{name}" if name else str(path.resolve()),
            aliases=() if name else (path.name, path.stem),
            model_names=tuple(sorted(models - {""})),
        )
        for name, models in _models_by_variant(read, columns).items()
    ]


def _models_by_variant(read: Read, columns: Columns) -> dict[str, set[str]]:
    """In the file's order. The one variant of a file that names none is ""."""
    models: dict[str, set[str]] = {}
    spellings: dict[str, str] = {}
    for record in columns.checked(read()):
        name = name_in(columns.get(record, "variant"))
        if (other := spellings.setdefault(keyword(name), name)) != name:
            raise InputError(
                f"{record.place}: the variant {shown(name)} is spelt {shown(other)} further up. "
                "Spell them alike, or give them names that differ more."
            )
        models.setdefault(name, set()).add(name_in(columns.get(record, "model")))
        if "" in models and len(models) > 1:
            raise InputError(f"{record.place}: some rows name a variant and some do not. Fill in each row's.")
    return models


def _outputs(read: Read, columns: Columns, variant: str) -> Iterator[Output]:
    for record in read():
        if name_in(columns.get(record, "variant")) == variant:
            value = answer(columns.require(record, "output"), record)
            yield Output(value=value, trial=_trial(record, columns), **columns.shared_fields(record))


def _trial(record: Record, columns: Columns) -> float:
    if is_blank(cell := columns.get(record, "trial")):
        return 0
    try:
        if math.isfinite(trial := float(name_in(cell))):
            return trial
    except ValueError:
        pass
    raise InputError(f"{record.place}: the trial {shown(cell)} is no number. Number a case's trials 1, 2, 3.")
