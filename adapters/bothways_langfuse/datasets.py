"""Dataset items, for the rows that do not carry their own task."""

from typing import Any

from bothways_langfuse.api import Api
from bothways_langfuse.outputs import present
from bothways_langfuse.shapes import Observation, Shape


class DatasetItem(Shape):
    id: str
    input: Any = None
    expected_output: Any = None
    metadata: Any = None


async def dataset_items(api: Api, dataset_name: str) -> dict[str | None, DatasetItem]:
    return {
        item.id: item for item in await api.rows(DatasetItem, "dataset-items", {"datasetName": dataset_name})
    }


def lacks_task(row: Observation) -> bool:
    """The UI's experiments record each variant's own prompt, and SDK 3 nothing for a failed task."""
    return row.environment == "langfuse-prompt-experiment" or present(row.input) is None


def take_task(row: Observation, item: DatasetItem | None) -> None:
    if item and lacks_task(row):
        row.sent_prompt, row.input = row.input, item.input
