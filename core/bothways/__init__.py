"""Judge two variants of an LLM app in both orders, and say whether to trust the result."""

from importlib import import_module
from typing import TYPE_CHECKING

from bothways.errors import BothwaysError, GateError, InputError, ServiceError

if TYPE_CHECKING:
    from bothways.api import acompare, compare
    from bothways.report.model import Report

__all__ = ["BothwaysError", "GateError", "InputError", "Report", "ServiceError", "acompare", "compare"]

# Loaded on first use, so that `bothways --help` and the pytest plugin start at once.
_HOMES = {"acompare": "bothways.api", "compare": "bothways.api", "Report": "bothways.report.model"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'bothways' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
