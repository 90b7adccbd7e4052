"""Loads what the reports will need while the judge is being waited for."""

import asyncio
from collections.abc import Awaitable
from functools import partial
from importlib import import_module
from typing import TypeVar

from bothways.report.html import load_report_templates

T = TypeVar("T")

# Each holds up the replies for up to a tenth of a second, so they are kept apart.
_STEPS = (partial(import_module, "numpy"), partial(import_module, "scipy.special"), load_report_templates)
_PAUSE_SECONDS = 0.45


async def warming_up(judging: Awaitable[T]) -> T:
    """The steps run on the event loop, since a thread's imports could meet those of the user's judge."""
    steps = asyncio.create_task(_warm_up())
    try:
        return await judging
    finally:
        steps.cancel()


async def _warm_up() -> None:
    for step in _STEPS:
        await asyncio.sleep(_PAUSE_SECONDS)
        step()
