"""Rates whose values weigh differently. Weights are whole numbers, so that sums do not depend on row order."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

from bothways.measure.intervals import Interval, IntervalMethod, Rate, mean

# (case, weight times value, weight)
Weighted: TypeAlias = tuple[str, float, int]


def weighted_rate(values: Iterable[Weighted], method: IntervalMethod) -> Rate:
    sums: dict[str, tuple[float, int]] = {}
    for case, amount, weight in values:
        if weight:
            total, size = sums.get(case, (0.0, 0))
            sums[case] = (total + amount, size + weight)
    cases = Counter(sums.values())
    return Rate(mean(cases), method(cases) if cases else None)


def mean_difference(differences: Iterable[Weighted], method: IntervalMethod) -> tuple[float, Interval]:
    """The mean of one or more values in [-1, 1], and its interval."""
    value, interval = weighted_rate(
        ((case, amount + weight, 2 * weight) for case, amount, weight in differences), method
    )
    assert value is not None and interval
    return 2 * value - 1, (2 * interval[0] - 1, 2 * interval[1] - 1)
