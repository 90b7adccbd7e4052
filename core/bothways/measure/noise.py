"""Tells a judge that is moved by order from one that merely answers differently each time."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pydantic import Field

from bothways.measure.estimate import Estimated, MaybeEstimated, Measured
from bothways.measure.intervals import IntervalMethod, t_interval
from bothways.measure.weighted import mean_difference, weighted_rate
from bothways.model import Verdict
from bothways.resolve.outcomes import JudgedPair


class Noise(Measured):
    """From `repeats` verdicts in each order. Every other figure uses only the first of them."""

    repeats: int
    pairs: int
    self_disagreement: MaybeEstimated = Field(description="How often two verdicts in the same order differ.")
    flip_rate: MaybeEstimated = Field(description="The flip rate over all repeats.")
    noise_flip_rate: MaybeEstimated = Field(
        description="How often two verdicts in the same order pick opposite sides: the flip rate of noise alone."
    )
    excess_flip_rate: Estimated = Field(description="`flip_rate` less `noise_flip_rate`: what order adds.")


class _Counts(NamedTuple):
    """Each out of `_comparisons`."""

    differing: int
    flips: int
    opposite: int


def measure_noise(pairs: Sequence[JudgedPair], method: IntervalMethod = t_interval) -> Noise | None:
    further = max((len(pair.repeats) for pair in pairs), default=0)
    if not further:
        return None
    rows = [
        (pair.case, _counts(((pair.baseline_first, pair.candidate_first), *pair.repeats)))
        for pair in pairs
        if len(pair.repeats) == further
    ]
    weight = _comparisons(further + 1)
    differing, flips, opposite = (
        weighted_rate(((case, counts[field], weight) for case, counts in rows), method, weight)
        for field in range(3)
    )
    excess = mean_difference(
        ((case, counts.flips - counts.opposite, weight) for case, counts in rows), method, weight
    )
    return Noise(
        repeats=further + 1,
        pairs=len(rows),
        self_disagreement=differing,
        flip_rate=flips,
        noise_flip_rate=opposite,
        excess_flip_rate=excess,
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
