"""Files exported from the UI: the observations table of v4, or the traces table of v3."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any

import orjson

from bothways.errors import InputError, nearest
from bothways.pairs.outputs import Output, Variant
from bothways.pairs.settings import SourceSettings
from bothways.tables import Record, column_name, read_records
from bothways.tables.cells import is_blank, name_in
from bothways.tables.moments import read_moment
from bothways.tables.records import listed, shown
from bothways_langfuse.labels import unordered
from bothways_langfuse.outputs import decoded, key_space, metadata_of, model_names, output_of
from bothways_langfuse.progress import Runs
from bothways_langfuse.selection import Selection
from bothways_langfuse.shapes import Observation
from bothways_langfuse.spans import Trace, add_details

_OBSERVATIONS = {"id", "traceid", "parentobservationid", "starttime", "level", "input", "output", "metadata"}
_TRACES = {"id", "timestamp", "input", "output", "metadata"}
_NAMED_COLUMNS = {
    name: name.replace("_", "")
    for name in (
        *("parent_observation_id", "name", "trace_name", "environment", "release", "version"),
        *("session_id", "prompt_name", "status_message"),
    )
}
_UNPUSHABLE = "an export does not say which project it is from; pull from the server to push"


def read_export(path: Path, selection: Selection | None, settings: SourceSettings) -> list[Variant]:
    """The chosen traces, or else each experiment in the file, oldest first, or else all its traces."""
    export = _Export(path, settings)
    for record in read_records(path, expected=_OBSERVATIONS | _TRACES):
        export.add(record)
    rows = sorted(
        (row for trace in export.traces.values() for row in _answers(trace)), key=lambda row: row.start_time
    )
    if not rows:
        raise InputError(f"{path} has no rows. Export the observations table with a wider filter.")
    if selection:
        return [export.selected(selection, rows)]
    groups = _experiments(rows) or {path.name: rows}
    return [export.experiment(name, members) for name, members in groups.items()]


@dataclass(slots=True)
class _Export:
    path: Path
    settings: SourceSettings
    traces: dict[str, Trace] = field(default_factory=dict)
    ratings: dict[tuple[str, str | None], float | None] = field(default_factory=dict)

    def add(self, record: Record) -> None:
        # So that "Trace Id" reads as traceId.
        record.values = {name.replace("_", ""): cell for name, cell in record.values.items()} | record.values
        if not record.typed and name_in(record.values.get("id")).startswith('"'):
            # Some versions write every cell of a CSV file as JSON, plain text included.
            record.values = {name: _from_json(cell) for name, cell in record.values.items()}
        row = _observation(record)
        self.traces.setdefault(row.trace_id, {})[row.id] = row
        if self.settings.label_score:
            self.ratings[row.trace_id, row.id] = _rating(record, self.settings.label_score)

    def selected(self, selection: Selection, roots: Sequence[Observation]) -> Variant:
        rows = selection.keep(roots, self.traces)
        selection.refuse_blank(rows)
        variant = self._variant(selection.name, rows)
        variant.windowed, variant.was_asked = True, lambda _: False
        return variant

    def experiment(self, name: str, rows: Sequence[Observation]) -> Variant:
        variant = self._variant(name, rows)
        variant.pending = Runs(rows, self.settings).progress(None, on_dataset=bool(variant.key_space)).pending
        return variant

    def _variant(self, name: str, rows: Sequence[Observation]) -> Variant:
        return Variant(
            name=name,
            outputs=lambda: map(self._output, rows),
            identity=f"langfuse:{self.path.resolve()}:{name}",
            key_space=key_space(rows[0].metadata.get("dataset_id")),
            model_names=model_names(row.metadata for row in rows),
            unpushable=_UNPUSHABLE,
        )

    def _output(self, row: Observation) -> Output:
        output = output_of(row)
        add_details(output, row, self.traces[row.trace_id], self.settings)
        output.human_score = self.ratings.get((row.trace_id, row.id))
        return output


def _answers(trace: Trace) -> list[Observation]:
    """An experiment's task, or else the root, or else the outermost observations that were exported."""
    rows = trace.values()
    return (
        [row for row in rows if row.name == "experiment-item-task"]
        or [row for row in rows if not row.parent_observation_id]
        or [row for row in rows if row.parent_observation_id not in trace]
    )


def _experiments(rows: Sequence[Observation]) -> dict[str, list[Observation]]:
    """The table has no column for the experiment, but the SDKs name it in the metadata."""
    groups = defaultdict(list)
    for row in rows:
        if name := name_in(row.metadata.get("experiment_run_name")):
            groups[name, name_in(row.metadata.get("dataset_id"))].append(row)
    uses = Counter(name for name, _ in groups)
    return {
        name if uses[name] == 1 else f"{dataset}/{name}": members
        for (name, dataset), members in groups.items()
    }


def _observation(record: Record) -> Observation:
    _check_columns(record)
    cells = record.values
    metadata = metadata_of(_json_cell(record, "metadata", dict))
    names = {name: name_in(cells.get(column)) or None for name, column in _NAMED_COLUMNS.items()}
    return Observation(
        **names,
        id=name_in(cells["id"]) if "traceid" in cells else None,
        trace_id=name_in(cells.get("traceid", cells["id"])),
        start_time=_time(record, "starttime" if "starttime" in cells else "timestamp"),
        end_time=None if is_blank(cells.get("endtime")) else _time(record, "endtime"),
        prompt_version=int(version) if (version := name_in(cells.get("promptversion"))).isdecimal() else None,
        cost_details=_costs(record),
        type=name_in(cells.get("type")).upper(),
        level=name_in(cells.get("level")).upper(),
        tags=[*map(name_in, _json_cell(record, "tags", list))],
        input=cells["input"],
        output=cells["output"],
        metadata=metadata,
        experiment_item_id=name_in(metadata.get("dataset_item_id")) or None,
    )


def _costs(record: Record) -> dict[str, float]:
    total = _json_cell(record, "costdetails", dict).get("total")
    return {"total": total} if isinstance(total, int | float) else {}


def _from_json(cell: Any) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(cell)
    return cell


def _time(record: Record, column: str) -> datetime:
    cell = record.values[column]
    try:
        # In a CSV file of traces, the time has a second pair of quotes.
        return read_moment(name_in(cell).strip('"'))
    except ValueError as error:
        raise _changed(record, f"{shown(cell)} {error}") from None


def _check_columns(record: Record) -> None:
    needed = _OBSERVATIONS if "traceid" in record.values else _TRACES
    if missing := sorted(needed - record.values.keys()):
        raise InputError(
            f"{record.place} lacks {listed(missing)}. Export Langfuse's observations table, or on v3 its "
            "traces table, with these columns. For a file of pairs, leave out `langfuse:`."
        )
    if is_blank(record.values["id"]):
        raise _changed(record, "the id is empty")


def _json_cell(record: Record, column: str, kind: type) -> Any:
    cell = record.values.get(column)
    value = kind() if is_blank(cell) else decoded(cell.strip() if isinstance(cell, str) else cell)
    if not isinstance(value, kind):
        raise _changed(record, f"the {column} cell {shown(cell)} is not the JSON that Langfuse writes")
    return value


def _rating(record: Record, name: str) -> float | None:
    """A score's cell lists its values."""
    column = column_name(name)
    if column not in record.values:
        raise InputError(
            f"{record.place}: no score column {name!r}. Nearest: {nearest(name, record.values)}."
        )
    values = _json_cell(record, column, list)
    for value in values:
        if not isinstance(value, int | float):
            raise unordered(name, value)
    return fmean(values) if values else None


def _changed(record: Record, cause: str) -> InputError:
    return InputError(f"{record.place}: {cause}. Export the table again, and use the file as it comes.")
