"""Finds the best of several variants without judging every match-up in full.

The leader meets each other variant on cases in a random order, until it has beaten that variant or the
cases run out. Evidence is gathered by betting, as in `betting.py`, so it may be looked at after every case. A
variant that loses none of its match-ups over the whole suite is beaten with a chance of 5% at most.

Only a defeat by the final leader drops a variant. Where every variant has been beaten, the preferences run in
a circle, and all match-ups are judged in full.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from bothways.measure.intervals import ALPHA
from bothways.measure.ranking import Sides, strengths

# A match-up and one of its cases.
Heat: TypeAlias = tuple[Sides, str]

_STAKES = np.array([0.08, 0.2, 0.4, 0.6, 0.8, 0.92])
# Rounds grow with a match-up, so that a long one keeps many calls in flight and overshoots by little.
_GROWTH = 8


class _Bet:
    """Evidence that one side wins over half, both of this suite's cases and of cases like them."""

    def __init__(self, cases: int) -> None:
        self._left, self._room = cases, cases / 2
        self._wealth = np.full(len(_STAKES), 1 / len(_STAKES))
        self.peak = 1.0

    def see(self, score: float) -> None:
        allowed = max(0.5, self._room / self._left)
        self._room -= score
        self._left -= 1
        if self.peak < 1e100:
            self._wealth *= 1 + _STAKES * (score / allowed - 1)
            self.peak = max(self.peak, float(self._wealth.sum()))


class Race:
    def __init__(self, variants: int, cases: Mapping[Sides, Sequence[str]]) -> None:
        """Each match-up's cases are in a random order."""
        self._variants = range(variants)
        self._waiting = cases
        self._seen = dict.fromkeys(cases, 0)
        self._bets = {way: _Bet(len(each)) for sides, each in cases.items() for way in (sides, sides[::-1])}
        self._wins = np.zeros((variants, variants))

    @property
    def leader(self) -> int | None:
        """The highest rated variant that nothing has beaten."""
        unbeaten = [each for each in self._variants if not any(self._beat(by, each) for by in self._variants)]
        return max(unbeaten, key=strengths(self._wins).round(9).__getitem__, default=None)

    @property
    def dropped(self) -> set[int]:
        leader = self.leader
        return {each for each in self._variants if leader is not None and self._beat(leader, each)}

    def next_round(self) -> list[Heat]:
        """Empty once the race is over. Each heat must be given to `see`, in this order."""
        leader = self.leader
        return [
            (sides, case)
            for sides, seen in self._seen.items()
            if leader is None or (leader in sides and not self._beat(leader, sum(sides) - leader))
            for case in self._waiting[sides][seen : seen + 1 + seen // _GROWTH]
        ]

    def more(self, count: int) -> list[Heat]:
        """Further heats for the judge's checks, each from the match-up that has had the fewest."""
        waiting = [
            (number, sides)
            for sides, seen in self._seen.items()
            for number in range(seen, min(seen + count, len(self._waiting[sides])))
        ]
        return [(sides, self._waiting[sides][number]) for number, sides in sorted(waiting)[:count]]

    def see(self, sides: Sides, score: float | None) -> None:
        """The second variant's score on the match-up's next case. None favours neither."""
        first, second = sides
        self._seen[sides] += 1
        counted = 0.5 if score is None else score
        self._bets[second, first].see(counted)
        self._bets[first, second].see(1 - counted)
        if score is not None:
            self._wins[second, first] += score
            self._wins[first, second] += 1 - score

    def _beat(self, winner: int, loser: int) -> bool:
        bet = self._bets.get((winner, loser))
        return bet is not None and bet.peak >= max(2, len(self._variants) - 1) / ALPHA
