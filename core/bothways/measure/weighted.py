"""Rates whose values weigh differently. Weights are whole numbers, so that sums do not depend on row order."""

from collections.abc import Iterable

from bothways.measure.estimate import Estimate
from bothways.measure.intervals import IntervalMethod, Weighted, estimate, weighted_tally


def weighted_rate(values: Iterable[Weighted], method: IntervalMethod, full_weight: int) -> Estimate:
    """No pair weighs more than `full_weight`."""
    return estimate(weighted_tally(values, full_weight), method)


def mean_difference(
    differences: Iterable[Weighted], method: IntervalMethod, full_weight: int = 1
) -> Estimate:
    """The mean of one or more values in [-1, 1]."""
    shifted = ((case, amount + weight, 2 * weight) for case, amount, weight in differences)
    value, interval = weighted_rate(shifted, method, 2 * full_weight)
    assert value is not None and interval
    return Estimate(2 * value - 1, (2 * interval[0] - 1, 2 * interval[1] - 1))
