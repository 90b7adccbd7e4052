"""Judge two variants of an LLM app in both orders, and say whether to trust the result."""

from importlib import import_module
from typing import TYPE_CHECKING

from bothways.errors import BothwaysError, GateError, InputError, ServiceError

if TYPE_CHECKING:
    from bothways.api import Ranking, Report, acompare, compare, load, rank

__all__ = [
    "BothwaysError",
    "GateError",
    "InputError",
    "Ranking",
    "Report",
    "ServiceError",
    "acompare",
    "compare",
    "load",
    "rank",
]


def __getattr__(name: str) -> object:
    """The rest is loaded on first use, so that `bothways --help` and the pytest plugin start at once."""
    if name not in __all__:
        raise AttributeError(f"module 'bothways' has no attribute {name!r}")
    return getattr(import_module("bothways.api"), name)
