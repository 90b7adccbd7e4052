"""The win rate if each variant were the longer one equally often, and by as much.

Pairs are grouped by how far their lengths differ. Within a group, the side that is longer more often is weighted
down to match the other, so that a taste for length helps the candidate exactly as much as it hurts it. No model
is fitted, and nothing is extrapolated to lengths at which the variants never meet.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence

from bothways.measure.estimate import Estimate
from bothways.measure.intervals import IntervalMethod
from bothways.measure.weighted import weighted_rate
from bothways.resolve.outcomes import JudgedPair

_FULL_WEIGHT = 10_000
_GROUPS = (1.1, 1.25, 1.5, 2, 3)
_MIN_OVERLAP, _MIN_MATCHED = 0.1, 20


def length_group(pair: JudgedPair, edges: Sequence[float]) -> int:
    """1 up to the first edge of longer / shorter, then 2 and so on; negative if the candidate is shorter."""
    baseline, candidate = pair.baseline_length, pair.candidate_length
    if candidate > baseline:
        return 1 + bisect(edges, candidate / (baseline or 0.1))
    return -1 - bisect(edges, baseline / (candidate or 0.1)) if candidate < baseline else 0


class LengthControl:
    def __init__(
        self,
        pairs: Sequence[JudgedPair],
        score: Callable[[JudgedPair], float | None],
        *,
        per_case: bool = False,
    ) -> None:
        """With `per_case`, each case weighs the same before length is balanced, as in the gate."""
        rows = Counter(pair.case for pair in pairs) if per_case else {}
        self._rows = [
            (
                pair.case,
                value,
                length_group(pair, _GROUPS) if pair.differs else None,
                _FULL_WEIGHT // rows.get(pair.case, 1),
            )
            for pair in pairs
            if (value := score(pair)) is not None
        ]
        sizes: Counter[int] = Counter()
        for _, _, group, share in self._rows:
            if group is not None:
                sizes[group] += share
        matched = {group: min(size, sizes[-group]) for group, size in sizes.items()}
        self._matched = round(sum(matched.values()) / _FULL_WEIGHT)
        self.overlap = sum(matched.values()) / sizes.total() if sizes.total() else None
        self._weights: dict[int | None, int] = {
            group: round(_FULL_WEIGHT * matched[group] / size) for group, size in (+sizes).items()
        }
        # Identical pairs and unanswered cases keep the share that they have in the plain win rate.
        self._weights[None] = round(_FULL_WEIGHT * (self.overlap or 0))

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

    def win_rate(self, method: IntervalMethod) -> Estimate:
        if self.withheld:
            return Estimate()
        weighted = (
            (case, value * (weight := share * self._weights.get(group, 0)), weight)
            for case, value, group, share in self._rows
        )
        return weighted_rate(weighted, method, _FULL_WEIGHT**2)
