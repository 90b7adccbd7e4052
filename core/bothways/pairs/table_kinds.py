"""Tells by its columns whether a table holds pairs or single outputs."""

from collections.abc import Iterator

from bothways.errors import InputError
from bothways.pairs.columns import Columns, located
from bothways.pairs.fields import ID_NAMES
from bothways.pairs.output_rows import Read, outputs_in, variants_in
from bothways.pairs.outputs import Output, Rows, Variant
from bothways.pairs.pair_rows import rows_from_records
from bothways.pairs.row_fields import RowFields
from bothways.pairs.settings import SourceSettings
from bothways.tables.records import Record, column_name, missing_column


def has_chosen_sides(first: Record, settings: SourceSettings) -> bool:
    """The table has the two columns of outputs that the settings ask for."""
    mapped = Columns(settings).mapped
    chosen = {"baseline": settings.baseline, "candidate": settings.candidate}
    return all(located(name or mapped.get(side, side), first.values) for side, name in chosen.items())


def table_content(
    first: Record, rest: Iterator[Record], read: Read, settings: SourceSettings, *, alone: bool
) -> Rows | list[Variant]:
    columns = Columns(settings)
    found = columns.layout(first).ours.keys()
    holds_pairs = has_chosen_sides(first, settings) or (
        "output" not in found and (alone or found >= {"baseline", "candidate"})
    )
    if not holds_pairs or (
        "variant" in found and not found & {"baseline", "candidate"} and not settings.baseline
    ):
        return variants_in(read, first, columns)
    if not alone:
        raise both_variants_in(first.source)
    return rows_from_records(first, rest, settings)


def every_variant_in(first: Record, read: Read, settings: SourceSettings) -> list[Variant]:
    """For a ranking. A table without an `output` column has a column for each variant."""
    columns = Columns(settings)
    layout = columns.layout(first)
    named = [name for name in settings.variants if located(name, first.values)]
    if "variant" in layout.ours or ("output" in layout.ours and not named):
        return variants_in(read, first, columns)
    if "input" not in layout.ours:
        raise columns.absent("input", first)
    names = named or [
        *(layout.ours[side][0] for side in ("baseline", "candidate") if side in layout.ours),
        *(spelt for name, spelt in layout.own.items() if _may_be_an_output(name, spelt, first, columns)),
    ]
    if not names:
        raise missing_column("output", first, "Give each variant a column, or add --column output=NAME.")
    return [_column_variant(name, read, settings) for name in names]


def both_variants_in(source: str) -> InputError:
    return InputError(
        f"{source} holds both variants' outputs, so it must be the only SOURCE. To compare two files, "
        "give each the columns input and output."
    )


def _may_be_an_output(name: str, spelt: str, first: Record, columns: Columns) -> bool:
    if spelt not in columns.unseen or name in (*ID_NAMES, "metadata") or name.endswith(("_id", "_context")):
        return False
    return not isinstance(first.values[name], int | float)


def _column_variant(name: str, read: Read, settings: SourceSettings) -> Variant:
    own_context = f"{column_name(name)}_context"
    has_context = own_context in next(read()).values
    # A row's cost and latency belong to none of its columns.
    sides = {"output": name, "cost": "", "latency": ""} | ({"context": own_context} if has_context else {})
    fields = RowFields(Columns(settings, sides))

    def outputs() -> Iterator[Output]:
        for number, output in enumerate(outputs_in(read, fields)):
            # Outputs that share a row meet each other, and the other variants' outputs are not extra columns.
            output.trial, output.extra = number, None
            yield output

    return Variant(name=name, outputs=outputs)
