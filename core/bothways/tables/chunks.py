"""Splits a stream into groups that fit a request or a transaction."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from math import inf
from typing import TypeVar

T = TypeVar("T")

_READ_AHEAD = 50


def batched(items: Iterable[T], most: int) -> Iterator[list[T]]:
    """As `itertools.batched` from Python 3.12 on."""
    rest = iter(items)
    while group := list(islice(rest, most)):
        yield group


def chunks(
    items: Iterable[T], *, size: Callable[[T], int], room: int, most: float = inf
) -> Iterator[list[T]]:
    """Each group has at `most` items, whose sizes fit the `room`. An item larger than that goes alone."""
    group: list[T] = []
    used = 0
    for item in items:
        needed = size(item)
        if group and (len(group) >= most or used + needed > room):
            yield group
            group, used = [], 0
        group.append(item)
        used += needed
    if group:
        yield group


def read_ahead(items: Iterable[T]) -> Iterator[T]:
    """The same stream. A step that runs many times in a row stays in the processor's caches, and so is quicker.

    Not for a user's generator, which may change an item after yielding it.
    """
    return chain.from_iterable(batched(items, _READ_AHEAD))
