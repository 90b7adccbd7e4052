"""Experiments, on v4 and Cloud."""

from collections.abc import Iterable, Sequence
from functools import partial

from bothways.errors import InputError, nearest
from bothways_langfuse.api import BEGINNING, Api, Query, iso, where
from bothways_langfuse.datasets import dataset_items, lacks_task, take_task
from bothways_langfuse.outputs import model_names
from bothways_langfuse.shapes import Experiment, Named, Observation, Page, VariantRef, parsed
from bothways_langfuse.source import Source

_ALL_TIME: Query = {"fromStartTime": BEGINNING}


async def find_experiment(api: Api, locator: str) -> Source:
    found = await _having(api, "name", locator) or await _having(api, "id", locator)
    if not found:
        raise UnknownError(locator, await _newest_names(api))
    if len(found) > 1:
        raise ambiguous(locator, [f"{each.id} (started {iso(each.start_time)})" for each in found])
    (experiment,) = found
    return Source(
        name=experiment.name,
        ref=VariantRef(project=api.project, experiment=experiment.id, time=experiment.start_time),
        rows=partial(_items, experiment=experiment),
        dataset=experiment.dataset_id,
        model_names=model_names([experiment.metadata]),
    )


async def _having(api: Api, column: str, value: str) -> list[Experiment]:
    # The plain parameters are split on commas, which a name may hold.
    query = where(("string", "name", "=", value)) if column == "name" else {column: value}
    found = await api.rows(Experiment, "experiments", {**_ALL_TIME, **query, "fields": "core,metadata"})
    return [each for each in found if getattr(each, column) == value]


async def _newest_names(api: Api) -> list[str]:
    page = await api.get(Page, "experiments", {**_ALL_TIME, "limit": 100})
    return [parsed(Experiment, row, "experiments").name for row in page.data]


async def _items(api: Api, experiment: Experiment) -> list[Observation]:
    query = {**_ALL_TIME, "experimentId": experiment.id, "fields": "core,io,metadata,itemMetadata"}
    rows = await api.rows(Observation, "experiment-items", query)
    if experiment.dataset_id and any(map(lacks_task, rows)):
        names = {dataset.id: dataset.name for dataset in await api.rows(Named, "v2/datasets")}
        items = (
            await dataset_items(api, names[experiment.dataset_id]) if experiment.dataset_id in names else {}
        )
        for row in rows:
            take_task(row, items.get(row.experiment_item_id))
    return rows


class UnknownError(InputError):
    def __init__(self, locator: str, names: Iterable[str]) -> None:
        super().__init__(
            f"langfuse:{locator}: there is no such experiment or file. Nearest: {nearest(locator, names)}. "
            "A new experiment can take some minutes to appear."
        )


def ambiguous(locator: str, choices: Sequence[str]) -> InputError:
    return InputError(
        f"langfuse:{locator}: {len(choices)} experiments have this name. "
        f"Give one of these in its place: {', '.join(choices)}."
    )
