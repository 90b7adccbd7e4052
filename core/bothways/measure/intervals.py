"""Rates and their intervals. The unit of uncertainty is the case."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from math import fsum, sqrt
from typing import NamedTuple, TypeAlias

Interval: TypeAlias = tuple[float, float]
# How many cases have each (sum of values, number of values).
Tally: TypeAlias = Counter[tuple[float, int]]
IntervalMethod: TypeAlias = Callable[[Tally], Interval]

ALPHA = 0.05


class Rate(NamedTuple):
    value: float | None
    interval: Interval | None


def tally(values: Iterable[tuple[str, float | None]]) -> Tally:
    """Sum (case, value) by case. Values lie in [0, 1]; None is left out."""
    cases: dict[str, tuple[float, int]] = {}
    for case, value in values:
        if value is not None:
            total, count = cases.get(case, (0.0, 0))
            cases[case] = (total + value, count + 1)
    return Counter(cases.values())


def mean(cases: Tally) -> float | None:
    count = sum(size * times for (_, size), times in cases.items())
    return fsum(total * times for (total, _), times in cases.items()) / count if count else None


@cache
def t_quantile(degrees: float, alpha: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 1 - alpha / 2))


def t_interval(cases: Tally, alpha: float = ALPHA) -> Interval:
    """A t interval for a ratio of case sums, with one winning and one losing case added.

    The added cases keep the width above zero and hold coverage for skewed outcomes. Each is as large as the
    case that a random pair belongs to, and the degrees of freedom follow Kish's effective number of cases,
    so that a few large cases widen the interval.
    """
    rows = [(total, float(size), times) for (total, size), times in cases.items()]
    added = fsum(size**2 * times for _, size, times in rows) / fsum(size * times for _, size, times in rows)
    rows += [(added, added, 1), (0.0, added, 1)]
    weight = fsum(size * times for _, size, times in rows)
    centre = fsum(total * times for total, _, times in rows) / weight
    effective = weight**2 / fsum(size**2 * times for _, size, times in rows)
    spread = fsum((total - centre * size) ** 2 * times for total, size, times in rows)
    half = t_quantile(effective - 1, alpha) * sqrt(spread * effective / (effective - 1)) / weight
    return max(0.0, centre - half), min(1.0, centre + half)


def interval_method(largest_case: int | None) -> IntervalMethod:
    """After an early stop, give the most values that any of the run's cases can have; otherwise None."""
    if largest_case is None:
        return t_interval
    from bothways.measure.betting import stopped_interval

    return lambda cases: stopped_interval(cases, largest_case)


def rate(values: Iterable[tuple[str, float | None]], method: IntervalMethod = t_interval) -> Rate:
    """The mean of (case, value), and its 95% interval."""
    cases = tally(values)
    return Rate(mean(cases), method(cases) if cases else None)
