"""Tests and intervals that hold whenever one chooses to stop, by betting.

Waudby-Smith and Ramdas, arXiv:2006.04347 (sampling without replacement). A gambler stakes a fixed share of
their wealth on each next case beating what the null hypothesis allows. Under the null, wealth reaches 1/alpha
with a chance of alpha at most (Ville's inequality). Wealth is averaged over several stakes, so that one of
them suits the data.
"""

from collections.abc import Callable, Sequence
from math import inf, log, sqrt

import numpy as np

from bothways.measure.estimate import Interval
from bothways.measure.intervals import ALPHA, Tally, mean

_STAKES = np.array([0.03, 0.07, 0.14, 0.22, 0.35, 0.55, 0.9])
# People label few cases, and small stakes would need hundreds.
_BOLD_STAKES = np.array([0.12, 0.28, 0.45, 0.6, 0.75, 0.9])
_BISECTIONS = 30


class TotalExceeds:
    """Evidence that `cases` values, none under `floor`, add up to more than `limit`."""

    def __init__(self, cases: int, floor: float, limit: float = 0.0) -> None:
        self._left = cases
        self._floor = floor
        self._room = limit
        # A smaller stake could not win before the cases run out, and would only dilute the others.
        self._stakes = _STAKES[min(0.5, 3.5 / sqrt(cases + 1)) <= _STAKES]
        self._wealth = np.full(len(self._stakes), 1 / len(self._stakes))
        self.evidence = inf if self._is_certain() else 1.0
        # The most evidence so far. A null once rejected stays rejected.
        self.peak = self.evidence

    def see(self, value: float) -> None:
        """The next case, drawn at random from those not seen yet."""
        allowed = self._room / self._left - self._floor
        self._room -= value
        self._left -= 1
        if self._is_certain():
            self.evidence = inf
        elif allowed > 1e-9 and self.evidence < 1e100:
            self._wealth *= 1 + self._stakes * ((value - self._floor) / allowed - 1)
            self.evidence = float(self._wealth.sum())
        self.peak = max(self.peak, self.evidence)

    def _is_certain(self) -> bool:
        return self._room - self._left * self._floor < -1e-9


def stopped_interval(cases: Tally, heaviest_case: float) -> Interval:
    """A 95% interval for a rate, whatever rule ended the sample. No case, seen or not, weighs more."""
    totals, weights = np.array(sorted(cases), dtype=float).T
    times = np.array([cases[key] for key in sorted(cases)])

    def lowest(sums: "np.ndarray", centre: float) -> float:
        def rejected(null: float) -> bool:
            gains = (sums - null * weights) / (null * heaviest_case)
            log_wealth = np.log1p(np.outer(_STAKES, gains)) @ times
            return bool(np.logaddexp.reduce(log_wealth) >= log(len(_STAKES) * 2 / ALPHA))

        return _last_point(rejected, centre)

    centre = mean(cases) or 0.0
    return lowest(totals, centre), 1 - lowest(weights - totals, 1 - centre)


def running_lower_bound(cases: Sequence[tuple[float, float]], error: float) -> float:
    """The highest rate that these cases, in this order, have at any point shown to be exceeded.

    Each case is (weighted sum, weight), with a weight of at most 1, and they stand for further cases like them.
    The chance that the bound ever passes the true rate is at most `error`.
    """
    if not cases:
        return 0.0
    totals, weights = np.array(cases, dtype=float).T

    def rejected(null: float) -> bool:
        log_wealth = np.log1p(np.outer(_BOLD_STAKES, totals / null - weights)).cumsum(axis=1)
        return bool(np.logaddexp.reduce(log_wealth).max() >= log(len(_BOLD_STAKES) / error))

    return _last_point(rejected, 1.0)


def _last_point(holds: Callable[[float], bool], high: float) -> float:
    """The point in [0, high] up to which `holds` is true."""
    low = 0.0
    for _ in range(_BISECTIONS if high else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
