"""Tells a judge that is moved by order from one that merely answers differently each time."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pydantic import BaseModel, Field

from bothways.measure.intervals import Interval, interval_method
from bothways.measure.weighted import mean_difference, weighted_rate
from bothways.model import Verdict
from bothways.resolve.outcomes import JudgedPair


class Noise(BaseModel):
    """From `repeats` verdicts in each order. Every other figure uses only the first of them."""

    repeats: int
    pairs: int
    self_disagreement: float | None = Field(description="How often two verdicts in the same order differ.")
    self_disagreement_interval: Interval | None
    flip_rate: float | None = Field(description="The flip rate over all repeats.")
    flip_rate_interval: Interval | None
    noise_flip_rate: float | None = Field(
        description="How often two verdicts in the same order pick opposite sides: the flip rate of noise alone."
    )
    noise_flip_rate_interval: Interval | None
    excess_flip_rate: float = Field(description="`flip_rate` less `noise_flip_rate`: what order adds.")
    excess_flip_rate_interval: Interval


class _Counts(NamedTuple):
    """Each out of `_comparisons`."""

    differing: int
    flips: int
    opposite: int


def measure_noise(pairs: Sequence[JudgedPair], largest_case: int | None = None) -> Noise | None:
    further = max((len(pair.repeats) for pair in pairs), default=0)
    if not further:
        return None
    rows = [
        (pair.case, _counts(((pair.baseline_first, pair.candidate_first), *pair.repeats)))
        for pair in pairs
        if len(pair.repeats) == further
    ]
    weight = _comparisons(further + 1)
    method = interval_method(largest_case and largest_case * weight)
    differing, flips, opposite = (
        weighted_rate(((case, counts[field], weight) for case, counts in rows), method) for field in range(3)
    )
    excess, excess_interval = mean_difference(
        ((case, counts.flips - counts.opposite, weight) for case, counts in rows),
        interval_method(largest_case and 2 * largest_case * weight),
    )
    return Noise(
        repeats=further + 1,
        pairs=len(rows),
        self_disagreement=differing.value,
        self_disagreement_interval=differing.interval,
        flip_rate=flips.value,
        flip_rate_interval=flips.interval,
        noise_flip_rate=opposite.value,
        noise_flip_rate_interval=opposite.interval,
        excess_flip_rate=excess,
        excess_flip_rate_interval=excess_interval,
    )


def _comparisons(repeats: int) -> int:
    """A common denominator for the K * K comparisons across orders and the 2 * K * (K - 1) within them."""
    return 2 * repeats**2 * (repeats - 1)


@lru_cache(maxsize=4096)
def _counts(verdicts: tuple[tuple[Verdict | None, Verdict | None], ...]) -> _Counts:
    repeats = len(verdicts)
    orders = [Counter(order) for order in zip(*verdicts, strict=True)]
    differing = sum(repeats**2 - sum(count**2 for count in order.values()) for order in orders)
    opposite = sum(2 * order["A"] * order["B"] for order in orders)
    flips = sum(orders[0][slot] * orders[1][slot] for slot in ("A", "B"))
    return _Counts(differing * repeats, flips * 2 * (repeats - 1), opposite * repeats)
