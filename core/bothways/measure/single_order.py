"""Pairs that a sampled swap showed in one random order."""

from collections import Counter
from collections.abc import Sequence

from bothways.measure.estimate import MaybeEstimated, Measured
from bothways.measure.intervals import rate
from bothways.model import Label
from bothways.resolve.outcomes import JudgedPair, label_score, winner


class SingleOrder(Measured):
    """Pairs outside the swap sample, by whom their one verdict favoured. No other figure counts them."""

    identical: int
    candidate: int
    baseline: int
    tie: int
    invalid: int
    win_rate: MaybeEstimated


def measure_single_order(pairs: Sequence[JudgedPair]) -> SingleOrder:
    favoured = [(pair, _favoured(pair)) for pair in pairs]
    counts = Counter(label for pair, label in favoured if not pair.identical)
    wins = rate((pair.case, label_score(label)) for pair, label in favoured if label)
    return SingleOrder(
        identical=sum(pair.identical for pair in pairs),
        candidate=counts["candidate"],
        baseline=counts["baseline"],
        tie=counts["tie"],
        invalid=counts[None],
        win_rate=wins,
    )


def _favoured(pair: JudgedPair) -> Label | None:
    if pair.identical:
        return "tie"
    return winner(pair.baseline_first, "baseline_first") or winner(pair.candidate_first, "candidate_first")
