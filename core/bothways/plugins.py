"""Finds adapters and judges by entry point. The built-in ones use the same door."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points

ADAPTERS = "bothways.adapters"
JUDGES = "bothways.judges"


@cache
def installed(group: str) -> EntryPoints:
    return entry_points(group=group)
