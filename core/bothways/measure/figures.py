"""The main figures of a set of pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from bothways.measure.intervals import Interval, interval_method, mean, rate, tally
from bothways.model import FLIPS, OUTCOMES, Order, Outcome, Policy
from bothways.resolve.outcomes import JudgedPair, label_score, winner


class Figures(BaseModel):
    """A figure that does not exist is null."""

    cases: int = Field(description="Distinct cases.")
    pairs: int = Field(description="Pairs with a verdict in both orders.")
    presentations: int = Field(description="Verdicts on those pairs, repeats included.")
    identical: int = Field(description="Pairs tied without a call.")
    outcomes: dict[Outcome, int] = Field(description="A count for each outcome; they add up to `pairs`.")
    picks: int = Field(description="Verdicts that picked a side.")
    flip_rate: float | None
    flip_rate_interval: Interval | None
    slot_a_share: float | None
    slot_a_share_interval: Interval | None
    invalid_rate: float | None
    invalid_rate_interval: Interval | None
    wins: int
    losses: int
    ties: int
    unresolved: int
    excluded: int
    win_rate: float | None
    win_rate_interval: Interval | None
    decided_win_rate: float | None
    win_rate_candidate_first: float | None
    win_rate_baseline_first: float | None


def measure(pairs: Sequence[JudgedPair], policy: Policy, largest_case: int | None = None) -> Figures:
    """Each pair is identical or has a verdict in both orders. See `interval_method` for `largest_case`."""
    method = interval_method(largest_case)
    judged = [pair for pair in pairs if not pair.identical]
    outcomes = [pair.outcome for pair in judged]
    counts = Counter(outcomes)
    standings = Counter(pair.standing(policy) for pair in pairs)
    picks = list(slot_a_picks(judged))
    flips = rate(
        ((pair.case, outcome in FLIPS) for pair, outcome in zip(judged, outcomes, strict=True)), method
    )
    invalid = rate(
        ((pair.case, outcome == "invalid") for pair, outcome in zip(judged, outcomes, strict=True)), method
    )
    slot_a = rate(picks, interval_method(largest_case and 2 * largest_case))
    wins = rate(((pair.case, pair.score(policy)) for pair in pairs), method)
    decided = standings["win"] + standings["loss"]
    return Figures(
        cases=len({pair.case for pair in pairs}),
        pairs=len(judged),
        presentations=sum(2 + 2 * len(pair.repeats) for pair in judged),
        identical=len(pairs) - len(judged),
        outcomes={outcome: counts[outcome] for outcome in OUTCOMES},
        picks=len(picks),
        flip_rate=flips.value,
        flip_rate_interval=flips.interval,
        slot_a_share=slot_a.value,
        slot_a_share_interval=slot_a.interval,
        invalid_rate=invalid.value,
        invalid_rate_interval=invalid.interval,
        wins=standings["win"],
        losses=standings["loss"],
        ties=standings["tie"],
        unresolved=standings["unresolved"],
        excluded=standings["excluded"],
        win_rate=wins.value,
        win_rate_interval=wins.interval,
        decided_win_rate=standings["win"] / decided if decided else None,
        win_rate_candidate_first=_one_order(pairs, "candidate_first"),
        win_rate_baseline_first=_one_order(pairs, "baseline_first"),
    )


def by_category(
    pairs: Sequence[JudgedPair], policy: Policy, largest_case: int | None = None
) -> dict[str, Figures]:
    groups = defaultdict(list)
    for pair in pairs:
        if pair.category is not None:
            groups[pair.category].append(pair)
    return {name: measure(groups[name], policy, largest_case) for name in sorted(groups)}


def slot_a_picks(pairs: Sequence[JudgedPair]) -> Iterator[tuple[str, bool]]:
    """(case, whether it was A) for each verdict that picked a side."""
    for pair in pairs:
        for verdict in (pair.baseline_first, pair.candidate_first):
            if verdict in ("A", "B"):
                yield pair.case, verdict == "A"


def order_score(pair: JudgedPair, order: Order) -> float | None:
    """The candidate's score by one order alone."""
    favoured = "tie" if pair.identical else winner(pair.verdict(order), order)
    return label_score(favoured) if favoured else None


def _one_order(pairs: Sequence[JudgedPair], order: Order) -> float | None:
    return mean(tally(("", order_score(pair, order)) for pair in pairs))
