"""Runs a coroutine from synchronous code, also inside a notebook's running event loop."""

import asyncio
import sys
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(work: Coroutine[Any, Any, T], *, is_only_http: bool = False) -> T:
    """uvloop sends requests more quickly. Other code gets the standard loop, which it may want to patch."""
    loops: ModuleType = asyncio
    if is_only_http and sys.platform != "win32":
        import uvloop as loops
    if asyncio._get_running_loop() is None:
        result: T = loops.run(work)
        return result
    loop: asyncio.AbstractEventLoop = loops.new_event_loop()
    task = loop.create_task(work)
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            finally:
                # An interrupted cell must not leave paid calls running behind it.
                loop.call_soon_threadsafe(task.cancel)
    finally:
        loop.close()
