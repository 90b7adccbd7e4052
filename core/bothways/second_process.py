"""Gives a large job a second core: this process makes the items, and another one consumes them.

A thread would wait for the interpreter lock, and `multiprocessing` would run the user's script again.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from typing import TypeVar

from bothways.errors import BothwaysError, ServiceError

T = TypeVar("T")

# As it was when bothways was imported, so that the second process finds the same code.
_IMPORT_PATH = os.pathsep.join(map(os.path.abspath, sys.path))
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
            for each in chain([consume], items, [None]):
                pickle.dump(each, process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
        said = process.stdout.read().decode(errors="replace").strip()
    if _DONE not in said:
        raise ServiceError(
            said
            or f"A second process of bothways was ended with status {process.returncode}. If memory ran out, "
            "free some. Then run the command again."
        )


if __name__ == "__main__":
    received = iter(lambda: pickle.load(sys.stdin.buffer), None)
    try:
        next(received)(received)
    except BothwaysError as error:
        sys.exit(str(error))
    print(_DONE)
