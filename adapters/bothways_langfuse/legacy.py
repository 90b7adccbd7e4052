"""Dataset runs and traces, on self-hosted v3 and on v4 in its `legacy` write mode."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from urllib.parse import quote

from pydantic import Field

from bothways.tables.moments import Moment
from bothways_langfuse.api import Api, Query, among, iso
from bothways_langfuse.datasets import DatasetItem, dataset_items, take_task
from bothways_langfuse.names import UnknownError, chosen
from bothways_langfuse.outputs import model_names
from bothways_langfuse.shapes import Experiment, Observation, Shape, VariantRef
from bothways_langfuse.source import Source


class _Run(Experiment):
    dataset_id: str
    dataset_name: str
    start_time: Moment = Field(validation_alias="createdAt")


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
    datasets = await api.datasets()
    runs = [run for name in datasets.values() for run in await api.rows(_Run, _runs_path(name))]
    run = chosen(locator, runs, datasets)
    if not run:
        raise UnknownError(locator, (run.name for run in runs))
    return Source(
        name=run.name,
        ref=VariantRef(project=api.project, experiment=run.id, time=run.start_time, dataset=run.dataset_id),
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
    items = await dataset_items(api, run.dataset_id)
    if any(link.dataset_item_id not in items for link in links):
        # An item that has been archived since.
        items = await dataset_items(api, run.dataset_id, run.start_time) | items
    return [
        _joined(run, link, rows.get((link.trace_id, link.observation_id)), items.get(link.dataset_item_id))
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


def _joined(run: _Run, link: _RunItem, found: Observation | None, item: DatasetItem | None) -> Observation:
    """A link whose span never arrived is an output with no value."""
    blank = Observation(
        id=link.observation_id, trace_id=link.trace_id, start_time=link.created_at, arrived=False
    )
    row = (found or blank).model_copy(
        update={"experiment_item_id": link.dataset_item_id, "experiment_dataset_id": run.dataset_id}
    )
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
