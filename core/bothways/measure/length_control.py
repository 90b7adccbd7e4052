"""The win rate if each variant were the longer one equally often, and by as much.

Pairs are grouped by how far their lengths differ. Within a group, the side that is longer more often is weighted
down to match the other, so that a taste for length helps the candidate exactly as much as it hurts it. No model
is fitted, and nothing is extrapolated to lengths at which the variants never meet.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

from bothways.measure.intervals import IntervalMethod, Rate
from bothways.measure.weighted import weighted_rate
from bothways.resolve.outcomes import JudgedPair

FULL_WEIGHT = 10_000

_GROUPS = (1.1, 1.25, 1.5, 2, 3)
_MIN_OVERLAP, _MIN_MATCHED = 0.1, 20


def length_group(pair: JudgedPair, edges: Sequence[float]) -> int:
    """1 up to the first edge of longer / shorter, then 2 and so on; negative if the candidate is shorter."""
    baseline, candidate = pair.baseline_length, pair.candidate_length
    if candidate > baseline:
        return 1 + bisect(edges, candidate / (baseline or 0.1))
    return -1 - bisect(edges, baseline / (candidate or 0.1)) if candidate < baseline else 0


class LengthControl:
    def __init__(self, pairs: Sequence[JudgedPair], score: Callable[[JudgedPair], float | None]) -> None:
        self._rows = [
            (pair.case, value, None if pair.identical else length_group(pair, _GROUPS))
            for pair in pairs
            if (value := score(pair)) is not None
        ]
        sizes = Counter(group for _, _, group in self._rows if group is not None)
        matched = {group: min(size, sizes[-group]) for group, size in sizes.items()}
        self._matched = sum(matched.values())
        self.overlap = self._matched / sizes.total() if sizes else None
        self._weights: dict[int | None, int] = {
            group: round(FULL_WEIGHT * matched[group] / size) for group, size in sizes.items()
        }
        # Identical pairs keep the share that they have in the plain win rate.
        self._weights[None] = round(FULL_WEIGHT * (self.overlap or 0))

    @property
    def withheld(self) -> str | None:
        if self.overlap is not None and self.overlap < _MIN_OVERLAP:
            return (
                f"The variants' lengths hardly overlap: {self.overlap:.1%} of pairs have a match in which "
                f"the other variant is as much longer (needed: {_MIN_OVERLAP:.0%})."
            )
        if self._matched < _MIN_MATCHED:
            return f"Only {self._matched} pairs can be matched by length (needed: {_MIN_MATCHED})."
        return None

    def win_rate(self, method: IntervalMethod, lost: Sequence[str] = ()) -> Rate:
        """`lost` are the cases of further losses, which have no length."""
        if self.withheld:
            return Rate(None, None)
        rows = chain(self._rows, ((case, 0.0, None) for case in lost))
        weights = self._weights
        return weighted_rate(
            ((case, value * weights[group], weights[group]) for case, value, group in rows), method
        )
