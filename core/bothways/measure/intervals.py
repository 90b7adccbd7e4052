"""Rates and their intervals. The unit of uncertainty is the case."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import fsum, sqrt
from typing import TypeAlias

from bothways.measure.distributions import t_quantile
from bothways.measure.estimate import Estimate
from bothways.measure.estimate import Interval as Interval

# How many cases have each (weighted sum of values, weight). Values lie in [0, 1].
Tally: TypeAlias = Counter[tuple[float, float]]
# (case, weight times value, weight)
Weighted: TypeAlias = tuple[str, float, int]
IntervalMethod: TypeAlias = Callable[[Tally], Interval]

ALPHA = 0.05


def tally(values: Iterable[tuple[str, float | None]]) -> Tally:
    """Sum (case, value) by case. None is left out."""
    return weighted_tally(((case, value, 1) for case, value in values if value is not None), 1)


def weighted_tally(values: Iterable[Weighted], full_weight: int) -> Tally:
    sums: dict[str, tuple[float, int]] = {}
    for case, amount, weight in values:
        if weight:
            earlier = sums.get(case)
            sums[case] = (earlier[0] + amount, earlier[1] + weight) if earlier else (amount, weight)
    cases: Tally = Counter()
    for (total, size), times in Counter(sums.values()).items():
        cases[total / full_weight, size / full_weight] += times
    return cases


def total_weight(cases: Tally) -> float:
    return fsum(weight * times for (_, weight), times in cases.items())


def mean(cases: Tally) -> float | None:
    weight = total_weight(cases)
    return fsum(total * times for (total, _), times in cases.items()) / weight if weight else None


def t_interval(cases: Tally, alpha: float = ALPHA) -> Interval:
    """A t interval for a ratio of case sums, with one winning and one losing case added.

    The added cases keep the width above zero and hold coverage for skewed outcomes. Each is as large as the
    case that a random pair belongs to, and the degrees of freedom follow Kish's effective number of cases,
    so that a few large cases widen the interval.
    """
    rows = [(total, float(size), times) for (total, size), times in cases.items()]
    added = fsum(size**2 * times for _, size, times in rows) / total_weight(cases)
    rows += [(added, added, 1), (0.0, added, 1)]
    weight = fsum(size * times for _, size, times in rows)
    centre = fsum(total * times for total, _, times in rows) / weight
    effective = weight**2 / fsum(size**2 * times for _, size, times in rows)
    spread = fsum((total - centre * size) ** 2 * times for total, size, times in rows)
    half = t_quantile(effective - 1, alpha) * sqrt(spread * effective / (effective - 1)) / weight
    return max(0.0, centre - half), min(1.0, centre + half)


def critical_ratio(cases: float, alpha: float) -> float:
    """The t test's bar for `sum(d) / sqrt(sum(d ** 2))`, over this many cases and the two added ones.

    It grows with the number of cases, toward the normal quantile.
    """
    quantile = t_quantile(cases + 1, alpha)
    return quantile * sqrt((cases + 2) / (cases + 1 + quantile**2))


def gate_interval(cases: Tally, alpha: float = ALPHA) -> Interval:
    """The lines that a t test cannot tell from the rate (Fieller, 1954), for cases that weigh at most 1.

    A case's distance from a line is `d = total - line * weight`. Where every case weighs 1, this is `t_interval`.
    In this form the early stop can test the same condition on a part of the cases.
    """
    rows = [*cases.items(), ((1.0, 1.0), 1), ((0.0, 1.0), 1)]
    bar = critical_ratio(cases.total(), alpha) ** 2
    totals = fsum(total * times for (total, _), times in rows)
    weights = total_weight(cases) + 2
    # The ends solve sum(d) ** 2 = bar * sum(d ** 2), which is quadratic in the line.
    square = weights**2 - bar * fsum(weight**2 * times for (_, weight), times in rows)
    cross = totals * weights - bar * fsum(total * weight * times for (total, weight), times in rows)
    constant = totals**2 - bar * fsum(total**2 * times for (total, _), times in rows)
    if square <= 0:
        return 0.0, 1.0
    reach = sqrt(max(0.0, cross**2 - square * constant))
    return max(0.0, (cross - reach) / square), min(1.0, (cross + reach) / square)


def estimate(cases: Tally, method: IntervalMethod = t_interval) -> Estimate:
    return Estimate(mean(cases), method(cases)) if cases else Estimate()


def rate(values: Iterable[tuple[str, float | None]], method: IntervalMethod = t_interval) -> Estimate:
    """The mean of (case, value), and its 95% interval."""
    return estimate(tally(values), method)
