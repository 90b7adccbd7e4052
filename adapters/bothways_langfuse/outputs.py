"""Turns an observation into an output, whichever way it was read."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import orjson

from bothways.pairs.outputs import Output
from bothways_langfuse.shapes import Observation, RowRef

# The SDKs upload an image or a sound, and leave this token in its place.
_MEDIA = re.compile(r"@@@langfuseMedia:type=[^|@]+\|id=")
_MODEL_KEYS = ("model", "model_name", "provider")


def output_of(row: Observation) -> Output:
    ref = RowRef(
        trace=row.trace_id,
        observation=row.id,
        time=row.start_time,
        environment=row.environment,
        dataset=row.experiment_dataset_id,
        superseded=row.superseded,
    )
    return Output(
        input=row.input,
        # Version 4 gives objects as JSON text. Text in a plain span may be the task's own dump of one.
        value=present(row.output if row.type == "SPAN" else _object_in(row.output)),
        problem=_problem(row),
        id=row.id or row.trace_id,
        key=row.experiment_item_id,
        trial=row.start_time.timestamp(),
        prompt=row.sent_prompt,
        reference=present(row.expected_output),
        metadata=metadata_of(row.metadata) | metadata_of(row.experiment_item_metadata),
        latency=row.seconds if row.end_time else None,
        ref=ref.model_dump(mode="json", exclude_defaults=True),
    )


def _object_in(value: Any) -> Any:
    return found if isinstance(found := decoded(value), dict | list) else value


def present(value: Any) -> Any:
    """Langfuse v4 stores None as an empty string."""
    return None if value == "" else value


def _problem(row: Observation) -> str | None:
    if row.superseded:
        return "superseded"
    if row.level == "ERROR":
        return "error"
    return "attachment" if has_media(row.input, row.output, row.expected_output) else None


def has_media(*values: Any) -> bool:
    return any(_MEDIA.search(str(value)) for value in values)


def metadata_of(metadata: Any) -> dict[str, Any]:
    """Without the layer of JSON in which SDK 5 wraps each value, and SDK 4 each object."""
    metadata = decoded(metadata)
    return {key: decoded(value) for key, value in metadata.items()} if isinstance(metadata, dict) else {}


def decoded(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(('"', "{", "[")):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return value


def model_names(metadatas: Iterable[Any]) -> tuple[str, ...]:
    """Only names that every row gives: one that varies, such as a phone's model, is part of the task."""
    given = [
        {name for key in _MODEL_KEYS if isinstance(name := metadata.get(key), str)}
        for metadata in map(metadata_of, metadatas)
    ]
    return tuple(sorted(set.intersection(*given))) if given else ()


def key_space(dataset_id: str | None) -> str | None:
    """Without a dataset an item's id is a hash of its input, so the input pairs as well."""
    return f"langfuse:{dataset_id}" if dataset_id else None
