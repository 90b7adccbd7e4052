"""Gives a large job a second core: this process makes the items, and another one consumes them.

A thread would wait for the interpreter lock, and `multiprocessing` would run the user's script again.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, TypeVar

from bothways.errors import BothwaysError, ServiceError
from bothways.garbage import rare_collections

T = TypeVar("T")

# As it was when bothways was imported, so that the second process finds the same code.
_IMPORT_PATH = os.pathsep.join(map(os.path.abspath, sys.path))
# Enough for this process to go on while the second one starts up.
_ITEMS_AHEAD = 6
_DONE = "Every item is consumed."


@contextmanager
def second_process(consume: Callable[[Iterable[T]], None]) -> Iterator[Callable[[T], None]]:
    """Runs `consume` on the items that the block sends, and waits for it at the block's end. All must pickle.

    If the block fails, the consumer meets an error too and has ended.
    """
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=os.environ | {"PYTHONPATH": _IMPORT_PATH, "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        assert process.stdin and process.stdout
        # A consumer that has failed stops reading, and its own words say why.
        with suppress(BrokenPipeError), process.stdin, _sending(process.stdin) as send:
            send(consume)
            yield send
            send(None)
        said = process.stdout.read().decode(errors="replace").strip()
    if _DONE not in said:
        raise ServiceError(
            said
            or f"A second process of bothways was ended with status {process.returncode}. If memory ran out, "
            "free some. Then run the command again."
        )


@contextmanager
def _sending(pipe: IO[bytes]) -> Iterator[Callable[[object], None]]:
    """A thread waits for the pipe, so that the next item is made meanwhile."""

    def write(data: bytes) -> None:
        pipe.write(data)
        pipe.flush()

    def send(item: object) -> None:
        waiting.append(thread.submit(write, pickle.dumps(item, pickle.HIGHEST_PROTOCOL)))
        if len(waiting) > _ITEMS_AHEAD:
            waiting.popleft().result()

    waiting: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as thread:
        yield send
    for each in waiting:
        each.result()


if __name__ == "__main__":
    received = iter(lambda: pickle.load(sys.stdin.buffer), None)
    try:
        with rare_collections():
            next(received)(received)
    except BothwaysError as error:
        sys.exit(str(error))
    print(_DONE)
    # Python would search every object for cycles several times as it exits.
    gc.freeze()
