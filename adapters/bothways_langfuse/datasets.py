"""A dataset's items: the suite that an experiment should cover, and the task of a row that lacks its own."""

from collections.abc import Set
from datetime import datetime
from typing import Any

from bothways_langfuse.api import Api, iso
from bothways_langfuse.outputs import present
from bothways_langfuse.shapes import Observation, Page, Shape


class DatasetItem(Shape):
    id: str
    input: Any = None
    expected_output: Any = None
    metadata: Any = None


async def dataset_items(
    api: Api, dataset_id: str, at: datetime | None = None
) -> dict[str | None, DatasetItem]:
    """The items that are not archived, now or at an earlier time. A deleted dataset has none."""
    if (name := (await api.datasets()).get(dataset_id)) is None:
        return {}
    query = {"datasetName": name} | ({"version": iso(at)} if at else {})
    return {item.id: item for item in await api.rows(DatasetItem, "dataset-items", query)}


async def suite_of(api: Api, dataset_id: str, answered: Set[Any], at: datetime) -> Set[Any] | None:
    """The ids of the items that a run which began at this time should answer. None if the dataset is deleted."""
    if (name := (await api.datasets()).get(dataset_id)) is None:
        return None
    first = await api.get(Page, "dataset-items", {"datasetName": name, "version": iso(at), "limit": 1})
    if first.meta.total_items == len(answered):
        return answered
    then = (await dataset_items(api, dataset_id, at)).keys()
    # The time is the client's. If its clock runs behind, items that it ran do not exist yet at that time.
    return then if then >= answered else then | (await dataset_items(api, dataset_id)).keys()


def lacks_task(row: Observation) -> bool:
    """The UI's experiments record each variant's own prompt, and SDK 3 nothing for a failed task."""
    return row.environment == "langfuse-prompt-experiment" or present(row.input) is None


def take_task(row: Observation, item: DatasetItem | None) -> None:
    if item and lacks_task(row):
        row.sent_prompt, row.input = row.input, item.input
