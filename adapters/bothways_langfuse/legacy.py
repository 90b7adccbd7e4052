"""Dataset runs and traces, on self-hosted v3."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any
from urllib.parse import quote

from pydantic import Field

from bothways.tables.moments import Moment
from bothways_langfuse.api import Api, Query, among, iso
from bothways_langfuse.datasets import DatasetItem, dataset_items, take_task
from bothways_langfuse.experiments import UnknownError, ambiguous
from bothways_langfuse.outputs import model_names
from bothways_langfuse.shapes import Named, Observation, Shape, VariantRef
from bothways_langfuse.source import Source


class _Run(Named):
    dataset_id: str
    dataset_name: str
    created_at: Moment
    metadata: Any = None


class _RunItem(Shape):
    dataset_item_id: str
    trace_id: str
    observation_id: str | None = None
    created_at: Moment


class _RunItems(Shape):
    dataset_run_items: list[_RunItem]


class _Trace(Observation):
    id: str
    trace_id: str = Field(validation_alias="id")
    start_time: Moment = Field(validation_alias="timestamp")


async def find_run(api: Api, locator: str) -> Source:
    """By its name, its id, or DATASET/NAME."""
    datasets = await api.rows(Named, "v2/datasets")
    runs = [run for dataset in datasets for run in await api.rows(_Run, _runs_path(dataset.name))]
    found = [run for run in runs if locator in (run.name, run.id, f"{run.dataset_name}/{run.name}")]
    if not found:
        raise UnknownError(locator, (run.name for run in runs))
    if len(found) > 1:
        raise ambiguous(locator, [f"{run.id} (dataset {run.dataset_name})" for run in found])
    (run,) = found
    return Source(
        name=run.name,
        ref=VariantRef(project=api.project, experiment=run.id, time=run.created_at, dataset=run.dataset_id),
        rows=partial(_run_rows, run=run),
        dataset=run.dataset_id,
        model_names=model_names([run.metadata]),
    )


def _runs_path(dataset: str) -> str:
    return f"datasets/{quote(dataset, safe='')}/runs"


async def _run_rows(api: Api, run: _Run) -> list[Observation]:
    path = f"{_runs_path(run.dataset_name)}/{quote(run.name, safe='')}"
    links = (await api.get(_RunItems, path)).dataset_run_items
    rows = {(row.trace_id, row.id): row for row in await _linked(api, links)}
    items = await dataset_items(api, run.dataset_name)
    return [
        _joined(link, rows.get((link.trace_id, link.observation_id)), items.get(link.dataset_item_id))
        for link in links
    ]


async def _linked(api: Api, links: Sequence[_RunItem]) -> list[Observation]:
    """A run item points at an observation or, without one, at a trace."""
    rows = []
    for query in among("id", (link.observation_id for link in links if link.observation_id)):
        rows += await api.rows(Observation, "observations", query)
    for query in among("id", (link.trace_id for link in links if not link.observation_id)):
        rows += await traces(api, query)
    return rows


def _joined(link: _RunItem, found: Observation | None, item: DatasetItem | None) -> Observation:
    """A link whose span never arrived is an output with no value."""
    blank = Observation(id=link.observation_id, trace_id=link.trace_id, start_time=link.created_at)
    row = (found or blank).model_copy(update={"experiment_item_id": link.dataset_item_id})
    if item:
        row.expected_output, row.experiment_item_metadata = item.expected_output, item.metadata
    take_task(row, item)
    return row


async def traces(api: Api, query: Query) -> list[Observation]:
    found = await api.rows(_Trace, "traces", {**query, "fields": "core,io"})
    failed = await _failed(api, found) if found else set()
    return [
        trace.model_copy(update={"id": None, "level": "ERROR" if trace.id in failed else None})
        for trace in found
    ]


async def _failed(api: Api, found: Sequence[_Trace]) -> set[str]:
    """A trace has no level of its own: it failed if its root observation did."""
    times = [trace.start_time for trace in found]
    margin = timedelta(hours=1)
    window = {"fromStartTime": iso(min(times) - margin), "toStartTime": iso(max(times) + margin)}
    errors = await api.rows(Observation, "observations", {"level": "ERROR", **window})
    return {error.trace_id for error in errors if not error.parent_observation_id}
