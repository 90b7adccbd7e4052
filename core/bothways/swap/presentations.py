"""The two showings of a pair, and the key under which a verdict is kept."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from bothways.judges.base import Messages, Presentation
from bothways.model import ORDERS, Order
from bothways.pairs.pair import Pair
from bothways.pairs.render import digest
from bothways.store.verdicts import Showing

Job: TypeAlias = tuple[Showing, Presentation]


def present(pair: Pair, order: Order) -> Presentation:
    a, b = (pair.baseline, pair.candidate) if order == "baseline_first" else (pair.candidate, pair.baseline)
    return Presentation(pair.task, a, b, pair.reference)


def jobs_of(position: int, pair: Pair, orders: Iterable[Order] = ORDERS, repeats: int = 1) -> Iterator[Job]:
    """The orders follow each other, while the provider's cache still holds their shared start."""
    for repeat in range(repeats):
        for order in orders:
            yield Showing(position, order, repeat), present(pair, order)


def cache_key(fingerprint: str, messages: Messages, repeat: int) -> str:
    return digest(fingerprint, str(repeat), *messages)
