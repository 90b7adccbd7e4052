"""Stores a pull, chunk by chunk. A second process stores a large one, while this one reads on."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from bothways.judges.base import Reply
from bothways.second_process import in_second_process
from bothways.store.database import Store, open_file
from bothways.store.pairs import Packed
from bothways.store.records import Run

# For a pull of this size, starting a process would gain nothing.
_CHUNKS_OF_A_SMALL_PULL = 4


class Chunk(NamedTuple):
    pairs: Packed
    # By position, the replies with the baseline first and with the candidate first.
    recorded: dict[int, tuple[Reply, Reply]]


def fill(store: Store, run: Run, chunks: Iterator[Chunk]) -> None:
    first = deque(islice(chunks, _CHUNKS_OF_A_SMALL_PULL + 1))
    is_small = len(first) <= _CHUNKS_OF_A_SMALL_PULL
    # Each of the first chunks is freed once it is stored or sent.
    every = chain((first.popleft() for _ in range(len(first))), chunks)
    if is_small:
        _add(store, run, every, will_read=True)
    else:
        in_second_process(partial(_add_to_file, store.path, run), every)


def _add_to_file(path: Path, run: Run, chunks: Iterable[Chunk]) -> None:
    with open_file(path) as store:
        _add(store, run, chunks, will_read=False)


def _add(store: Store, run: Run, chunks: Iterable[Chunk], *, will_read: bool) -> None:
    for pairs, recorded in chunks:
        store.pairs.add(run, pairs, will_read=will_read)
        store.verdicts.record(run, recorded)
