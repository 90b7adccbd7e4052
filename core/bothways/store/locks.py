"""Keeps two processes from paying for the same verdicts side by side."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

_POLL_SECONDS = 0.1


@asynccontextmanager
async def exclusive(home: Path, name: str) -> AsyncIterator[None]:
    """Waits until no one else holds `name`. The system frees the lock of a process that dies."""
    lock = FileLock(home / "locks" / name, blocking=False)
    if not _taken(lock):
        print("Another process is judging these pairs. Waiting to reuse its verdicts.", file=sys.stderr)
        while not _taken(lock):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


def _taken(lock: FileLock) -> bool:
    try:
        lock.acquire()
    except Timeout:
        return False
    return True
