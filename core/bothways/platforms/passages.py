"""The retrieved context of a row, from the spans that a platform recorded under it."""

from collections.abc import Sequence
from typing import Any

from bothways.pairs.render import as_data


def passages(outputs: Sequence[Any]) -> list[Any] | None:
    """One list from the outputs of each retrieval, in order. None if the row made no retrieval."""
    found = [as_data(output) for output in outputs if output is not None]
    return (
        [each for value in found for each in (value if isinstance(value, list) else [value])]
        if outputs
        else None
    )
