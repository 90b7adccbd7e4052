"""Tests and intervals that hold whenever one chooses to stop, by betting.

Waudby-Smith and Ramdas, arXiv:2006.04347 (sampling without replacement). A gambler stakes a fixed share of
their wealth on each next case beating what the null hypothesis allows. Under the null, wealth reaches 1/alpha
with a chance of alpha at most (Ville's inequality). Wealth is averaged over several stakes, so that one of
them suits the data.
"""

from collections.abc import Callable
from math import inf

import numpy as np

from bothways.measure.intervals import ALPHA, Interval, Tally, mean

_STAKES = np.array([0.02, 0.05, 0.1, 0.18, 0.3, 0.45, 0.65, 0.9])
_BISECTIONS = 30


class TotalExceeds:
    """Evidence that `cases` values, none under `floor`, add up to more than `limit`."""

    def __init__(self, cases: int, floor: float, limit: float = 0.0) -> None:
        self._left = cases
        self._floor = floor
        self._room = limit
        self._wealth = np.full(len(_STAKES), 1 / len(_STAKES))
        self.evidence = 1.0
        # The most evidence so far. A null once rejected stays rejected.
        self.peak = 1.0

    def see(self, value: float) -> None:
        """The next case, drawn at random from those not seen yet."""
        allowed = self._room / self._left - self._floor
        self._room -= value
        self._left -= 1
        if self._room - self._left * self._floor < -1e-9:
            self.evidence = inf
        elif allowed > 1e-9 and self.evidence < 1e100:
            self._wealth *= 1 + _STAKES * ((value - self._floor) / allowed - 1)
            self.evidence = float(self._wealth.sum())
        self.peak = max(self.peak, self.evidence)


def stopped_interval(cases: Tally, largest_case: int) -> Interval:
    """A 95% interval for a rate, whatever rule ended the sample. No case has over `largest_case` values."""
    totals, sizes = np.array(sorted(cases), dtype=float).T
    times = np.array([cases[key] for key in sorted(cases)])

    def lowest(sums: "np.ndarray", centre: float) -> float:
        def rejected(null: float) -> bool:
            gains = (sums - null * sizes) / (null * largest_case)
            log_wealth = np.log1p(np.outer(_STAKES, gains)) @ times
            return bool(np.logaddexp.reduce(log_wealth) >= np.log(len(_STAKES) * 2 / ALPHA))

        return _last(rejected, centre)

    centre = mean(cases) or 0.0
    return lowest(totals, centre), 1 - lowest(sizes - totals, 1 - centre)


def _last(holds: Callable[[float], bool], high: float) -> float:
    """The point in [0, high] up to which `holds` is true."""
    low = 0.0
    for _ in range(_BISECTIONS if high else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
