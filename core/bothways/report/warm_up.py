"""Compiles the page's templates while the judge is being waited for."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from bothways.report.html import load_report_templates

T = TypeVar("T")

# By then the first calls are in flight.
_PAUSE_SECONDS = 0.45


async def warming_up(judging: Awaitable[T]) -> T:
    timer = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, load_report_templates)
    try:
        return await judging
    finally:
        timer.cancel()
