"""Threads for blocking functions. Those of `ThreadPoolExecutor` would hold up the exit while one hangs."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from threading import Semaphore, Thread

_Done = asyncio.Future[tuple[object, BaseException | None]]


class DaemonThreads:
    """As many threads as there are calls in flight."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], object], _Done] | None] = SimpleQueue()
        self._idle = Semaphore(0)

    async def run(self, call: Callable[[], object]) -> object:
        done: _Done = asyncio.get_running_loop().create_future()
        if not self._idle.acquire(blocking=False):
            Thread(target=self._work, name="bothways-judge", daemon=True).start()
        self._jobs.put((partial(copy_context().run, call), done))
        result, error = await done
        if error is not None:
            raise error
        return result

    def dismiss_idle(self) -> None:
        while self._idle.acquire(blocking=False):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            call, done = job
            result = error = None
            try:
                result = call()
            except BaseException as raised:
                error = raised
            self._idle.release()
            # The loop may have closed while the call ran.
            with suppress(RuntimeError):
                done.get_loop().call_soon_threadsafe(_deliver, done, result, error)


def _deliver(done: _Done, result: object, error: BaseException | None) -> None:
    if not done.cancelled():
        done.set_result((result, error))
