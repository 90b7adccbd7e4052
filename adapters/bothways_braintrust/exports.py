"""Files from Braintrust: a download from the web app, or spans saved from the API."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError

from bothways.errors import InputError, first_problem, nearest
from bothways.pairs.outputs import Output, Variant
from bothways.pairs.settings import SourceSettings
from bothways.tables import Record, read_records
from bothways_braintrust.outputs import describe, outputs_of
from bothways_braintrust.progress import Progress, progress_of
from bothways_braintrust.spans import Span, newest

_NEEDED = ("input", "output")
_JSON_CELLS = (
    *(*_NEEDED, "expected", "error", "metadata", "scores", "metrics"),
    *("origin", "span_parents", "span_attributes"),
)
_PLAIN_CELLS = ("id", "_xact_id", "span_id", "root_span_id")
_NO_IDS = "an export does not say which Braintrust rows it came from, as braintrust:PROJECT/EXPERIMENT does"


def export_variant(path: Path, settings: SourceSettings) -> Variant:
    def outputs() -> Iterator[Output]:
        spans = newest(map(_span, _records(path)))
        roots = [span for span in spans if span.is_root]
        children = [span for span in spans if span.root_span_id and not span.is_root]
        if settings.trajectory and not children:
            raise InputError(f"{path} holds no tool calls. Leave out --trajectory, or name the experiment.")
        if settings.label_score:
            _check_score(settings.label_score, spans, path)
        progress = progress_of(roots, settings, lambda _: None) if roots else Progress([])
        describe(variant, progress, children)
        return outputs_of(progress, children, children, settings)

    variant = Variant(name=path.stem, outputs=outputs, identity=str(path.resolve()), unpushable=_NO_IDS)
    return variant


def _records(path: Path) -> Iterator[Record]:
    columns: set[str] = set()
    for record in read_records(path, expected=(*_NEEDED, "expected", "scores")):
        columns.update(record.values)
        yield record
    if missing := [name for name in _NEEDED if name not in columns]:
        raise InputError(
            f"{path} has no rows, or no {missing[0]!r} column. Download it again with all columns."
        )


def _span(record: Record) -> Span:
    values = record.values
    if "span_type_info" in values or "_is_merge" in values:
        raise InputError(
            f"{record.place} is a summary or a partial row, whose texts may be cut short. "
            "Name the experiment instead: braintrust:PROJECT/EXPERIMENT."
        )
    fields = {name: _json_cell(record, name) for name in _JSON_CELLS if name in values}
    fields |= {name: str(values[name]).strip('"') for name in _PLAIN_CELLS if values.get(name)}
    if "_xact_id" not in fields:
        # Then `id` may be the user's own, and equal ids are trials, not versions of one row.
        fields["id"] = record.place
    try:
        return Span.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{record.place}, {first_problem(error)}. Download it again.") from None


def _json_cell(record: Record, name: str) -> Any:
    """In a CSV, every cell is JSON text, strings too, and null is empty."""
    cell = record.values[name]
    if record.typed:
        return cell
    try:
        return orjson.loads(cell.strip() or "null")
    except ValueError:
        raise InputError(
            f"{record.place}, {name}: {cell[:40]!r} is not JSON, as each cell of a Braintrust export is. "
            "A spreadsheet may have changed or cut it. Download the file again."
        ) from None


def _check_score(name: str, spans: list[Span], path: Path) -> None:
    if name not in (known := {score for span in spans for score in span.scores}):
        raise InputError(f"{path} has no score {name!r}. Check label_score. Nearest: {nearest(name, known)}.")
