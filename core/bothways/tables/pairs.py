"""To be deleted once its caller has moved: `matchups` takes dicts as they are."""

from collections.abc import Iterable, Mapping
from typing import Any


def rows_from_dicts(dicts: Iterable[Mapping[str, Any]], settings: object) -> Iterable[Mapping[str, Any]]:
    return dicts
