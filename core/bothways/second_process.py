"""Gives a large job a second core: this process makes the items, and another one consumes them.

A thread would wait for the interpreter lock, and `multiprocessing` would run the user's script again.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import IO, TypeVar

from bothways.errors import BothwaysError, ServiceError
from bothways.garbage import whole_process

T = TypeVar("T")

# As it was when bothways was imported, so that the second process finds the same code.
_IMPORT_PATH = os.pathsep.join(map(os.path.abspath, sys.path))
# Enough for this process to go on while the second one starts up.
_ITEMS_AHEAD = 6
_DONE = "Every item is consumed."


def in_second_process(consume: Callable[[Iterable[T]], None], items: Iterable[T]) -> None:
    """`consume(items)`. Both must pickle. If `items` fails, the consumer meets an error too and has ended."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=os.environ | {"PYTHONPATH": _IMPORT_PATH, "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        assert process.stdin and process.stdout
        # A consumer that has failed stops reading, and its own words say why.
        with suppress(BrokenPipeError), process.stdin:
            _send(chain([consume], items, [None]), process.stdin)
        said = process.stdout.read().decode(errors="replace").strip()
    if _DONE not in said:
        raise ServiceError(
            said
            or f"A second process of bothways was ended with status {process.returncode}. If memory ran out, "
            "free some. Then run the command again."
        )


def _send(items: Iterable[object], pipe: IO[bytes]) -> None:
    """A thread waits for the pipe, so that the next item is made meanwhile."""

    def write(data: bytes) -> None:
        pipe.write(data)
        pipe.flush()

    waiting: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as thread:
        for item in items:
            waiting.append(thread.submit(write, pickle.dumps(item, pickle.HIGHEST_PROTOCOL)))
            if len(waiting) > _ITEMS_AHEAD:
                waiting.popleft().result()
    for each in waiting:
        each.result()


if __name__ == "__main__":
    received = iter(lambda: pickle.load(sys.stdin.buffer), None)
    try:
        with whole_process():
            next(received)(received)
    except BothwaysError as error:
        sys.exit(str(error))
    print(_DONE)
