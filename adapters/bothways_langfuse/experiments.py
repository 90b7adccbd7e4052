"""Finds an experiment, and reads its rows on v4 and Cloud."""

from functools import partial

from bothways_langfuse.api import BEGINNING, Api, Query, where
from bothways_langfuse.datasets import dataset_items, lacks_task, take_task
from bothways_langfuse.legacy import find_run
from bothways_langfuse.names import UnknownError, chosen
from bothways_langfuse.outputs import model_names
from bothways_langfuse.shapes import Experiment, Observation, Page, VariantRef, parsed
from bothways_langfuse.source import Source

_ALL_TIME: Query = {"fromStartTime": BEGINNING}


async def find_experiment(api: Api, locator: str) -> Source:
    if not await api.is_v4():
        return await find_run(api, locator)
    if experiment := await _find(api, locator):
        return Source(
            name=experiment.name,
            ref=VariantRef(project=api.project, experiment=experiment.id, time=experiment.start_time),
            rows=partial(_items, experiment=experiment),
            count=partial(_count, experiment=experiment),
            dataset=experiment.dataset_id,
            model_names=model_names([experiment.metadata]),
        )
    if await api.has_v3_tables():
        # In the `dual` write mode, a run that was linked through the old API is in the old tables only.
        return await find_run(api, locator)
    newest = await api.get(Page, "experiments", {**_ALL_TIME, "limit": 100})
    raise UnknownError(locator, (parsed(Experiment, row, "experiments").name for row in newest.data))


async def _find(api: Api, locator: str) -> Experiment | None:
    # The plain parameters are split on commas, which a name may hold.
    for query in (_named(locator, "="), {"id": locator}, _named(f"{locator} - ", "starts with")):
        if found := chosen(locator, await _experiments(api, query), {}):
            return found
    datasets = await api.datasets() if "/" in locator else {}
    holders = ",".join(each for each, name in datasets.items() if locator.startswith(f"{name}/"))
    return chosen(locator, await _experiments(api, {"datasetId": holders}), datasets) if holders else None


def _named(name: str, operator: str) -> Query:
    return where(("string", "name", operator, name))


async def _experiments(api: Api, query: Query) -> list[Experiment]:
    return await api.rows(Experiment, "experiments", {**_ALL_TIME, **query, "fields": "core,metadata"})


async def _count(api: Api, experiment: Experiment) -> int:
    return sum(each.item_count for each in await _experiments(api, {"id": experiment.id}))


async def _items(api: Api, experiment: Experiment) -> list[Observation]:
    query = {**_ALL_TIME, "experimentId": experiment.id, "fields": "core,dataset,io,metadata,itemMetadata"}
    rows = await api.rows(Observation, "experiment-items", query)
    if experiment.dataset_id and any(map(lacks_task, rows)):
        items = await dataset_items(api, experiment.dataset_id)
        for row in rows:
            take_task(row, items.get(row.experiment_item_id))
    return rows
