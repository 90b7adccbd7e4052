"""Seeded choices of cases. Each depends on the case's key alone, never on row order."""

from collections import defaultdict
from collections.abc import Iterable

from bothways.model import ORDERS, Order
from bothways.pairs.render import digest
from bothways.resolve.outcomes import JudgedPair


def rank(case: str, seed: int) -> str:
    return digest(str(seed), case)


def shuffled_cases(pairs: Iterable[JudgedPair], seed: int) -> list[list[JudgedPair]]:
    cases = defaultdict(list)
    for pair in pairs:
        cases[pair.case].append(pair)
    return [cases[case] for case in sorted(cases, key=lambda case: rank(case, seed))]


def random_order(pair: JudgedPair, seed: int) -> Order:
    return ORDERS[int(digest("order", str(seed), pair.key), 16) % 2]


def in_shard(case: str, shard: tuple[int, int]) -> bool:
    part, parts = shard
    return int(digest("shard", case), 16) % parts == part - 1
