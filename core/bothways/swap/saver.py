"""Stores replies as they arrive. Those of one turn of the event loop share a commit."""

import asyncio

from bothways.judges.base import Reply
from bothways.store.verdicts import Answer, StoredVerdict, Verdicts


class Saver:
    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts
        self._waiting: list[tuple[str, Reply, asyncio.Future[StoredVerdict]]] = []

    def save(self, key: str, reply: Reply) -> asyncio.Future[StoredVerdict]:
        """Done once committed. The commit happens even if the caller is cancelled meanwhile."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit)
        self._waiting.append((key, reply, saved := loop.create_future()))
        return saved

    def _commit(self) -> None:
        waiting, self._waiting = self._waiting, []
        try:
            verdicts = self._verdicts.add([Answer(key, reply, True) for key, reply, _ in waiting])
        except Exception as error:
            for _, _, saved in waiting:
                if not saved.done():
                    saved.set_exception(error)
            return
        for (_, _, saved), stored in zip(waiting, verdicts, strict=True):
            if not saved.done():
                saved.set_result(stored)
