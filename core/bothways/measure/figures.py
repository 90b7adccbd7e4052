"""The main figures of a set of pairs."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from bothways.measure.cases import Cases, Metric
from bothways.measure.estimate import MaybeEstimated, Measured
from bothways.measure.intervals import IntervalMethod, estimate, mean, t_interval
from bothways.model import FLIPS, OUTCOMES, Order, Outcome, Policy, Standing
from bothways.resolve.outcomes import JudgedPair


def _was_judged(pair: JudgedPair) -> bool:
    return pair.outcome is not None


def _picks(pair: JudgedPair) -> list[bool]:
    """Whether it was A, for each verdict that picked a side."""
    verdicts = (pair.baseline_first, pair.candidate_first)
    return [verdict == "A" for verdict in verdicts if verdict in ("A", "B")]


FLIP_RATE = Metric(lambda pair: pair.outcome in FLIPS, _was_judged)
INVALID_RATE = Metric(lambda pair: pair.outcome == "invalid", _was_judged)
SLOT_A_SHARE = Metric(
    lambda pair: sum(_picks(pair)) / (len(_picks(pair)) or 1), lambda pair: len(_picks(pair)) / 2
)


class Figures(Measured):
    """A figure that does not exist is null."""

    cases: int = Field(description="Distinct cases that have a pair.")
    pairs: int = Field(description="Pairs with a verdict in both orders.")
    presentations: int = Field(description="Verdicts on those pairs, repeats included.")
    identical: int = Field(description="Pairs tied without a call.")
    unanswered: int = Field(
        0, description="Cases or trials that the baseline answered and the candidate failed. They are losses."
    )
    outcomes: dict[Outcome, int] = Field(description="A count for each outcome; they add up to `pairs`.")
    picks: int = Field(description="Verdicts that picked a side.")
    flip_rate: MaybeEstimated
    slot_a_share: MaybeEstimated
    invalid_rate: MaybeEstimated
    wins: int
    losses: int
    ties: int
    unresolved: int
    excluded: int
    win_rate: MaybeEstimated
    decided_win_rate: float | None
    win_rate_candidate_first: float | None
    win_rate_baseline_first: float | None


def measure(pairs: Sequence[JudgedPair], policy: Policy, method: IntervalMethod = t_interval) -> Figures:
    """Each pair is identical, is unanswered, or has a verdict in both orders."""
    return figures_of(Cases(pairs), policy, method)


def figures_of(cases: Cases, policy: Policy, method: IntervalMethod) -> Figures:
    outcomes: Counter[Outcome | None] = Counter()
    standings: Counter[Standing] = Counter()
    for pair, count in cases.kinds():
        outcomes[pair.outcome] += count
        standings[pair.standing(policy)] += count
    judged = len(cases.pairs) - outcomes[None]
    unanswered = sum(count for pair, count in cases.kinds() if pair.unanswered)
    decided = standings["win"] + standings["loss"]
    return Figures(
        cases=cases.count_with(lambda pair: not pair.unanswered),
        pairs=judged,
        presentations=2 * judged + 2 * sum(len(pair.repeats) for pair in cases.pairs),
        identical=outcomes[None] - unanswered,
        unanswered=unanswered,
        outcomes={outcome: outcomes[outcome] for outcome in OUTCOMES},
        picks=sum(len(_picks(pair)) * count for pair, count in cases.kinds()),
        flip_rate=estimate(cases.by_pair(FLIP_RATE), method),
        slot_a_share=estimate(cases.by_pair(SLOT_A_SHARE), method),
        invalid_rate=estimate(cases.by_pair(INVALID_RATE), method),
        wins=standings["win"],
        losses=standings["loss"],
        ties=standings["tie"],
        unresolved=standings["unresolved"],
        excluded=standings["excluded"],
        win_rate=estimate(cases.by_pair(Metric(lambda pair: pair.score(policy))), method),
        decided_win_rate=standings["win"] / decided if decided else None,
        win_rate_candidate_first=_in_one_order(cases, "candidate_first"),
        win_rate_baseline_first=_in_one_order(cases, "baseline_first"),
    )


def _in_one_order(cases: Cases, order: Order) -> float | None:
    return mean(cases.by_pair(Metric(lambda pair: pair.order_score(order))))
