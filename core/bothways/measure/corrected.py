"""The win rate that people would give, from their labels on a random sample and the judge's verdicts on all.

A prediction-powered estimate: the labels' mean, plus a weight times how much the judge's mean over all pairs
exceeds its mean over the labelled ones. The weight is the one that makes the interval narrowest, so a useless
judge gets none. The labelled cases are among the judged ones, so the variance is summed case by case.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import fsum, hypot, sqrt
from typing import NamedTuple, TypeAlias

from pydantic import Field

from bothways.measure.distributions import t_quantile
from bothways.measure.estimate import Estimate, Interval, MaybeEstimated, Measured
from bothways.measure.intervals import ALPHA, IntervalMethod, rate, t_interval
from bothways.model import ORDERS, Verdict
from bothways.resolve.outcomes import JudgedPair, label_score, winner

MIN_CASES = 10


class Corrected(Measured):
    """The win rate that people would give. Identical pairs count as ties, and unanswered cases as losses."""

    labelled: int = Field(description="Pairs in the random sample.")
    cases: int = Field(description="Cases in the random sample.")
    win_rate: MaybeEstimated
    labels_only_win_rate: MaybeEstimated = Field(description="From the sample alone, without the judge.")
    judge_weight: float | None = Field(None, description="From 0 to 1; 0 where the judge does not help.")
    withheld: str | None = Field(None, description="Why there is no estimate.")


class _Case(NamedTuple):
    """Sums of the candidate's scores: the judge's over all pairs, then both over the labelled pairs."""

    pairs: float
    judge: float
    labelled: float
    judge_on_labelled: float
    people: float


_Cases: TypeAlias = Counter[_Case]


def measure_corrected(
    pairs: Sequence[JudgedPair], sample: Sequence[JudgedPair], method: IntervalMethod = t_interval
) -> Corrected:
    """`sample` is a random part of the pairs that differ, each with a label."""
    counts = Corrected(
        labelled=len(sample),
        cases=len({pair.case for pair in sample}),
        win_rate=Estimate(),
        labels_only_win_rate=Estimate(),
    )
    people = {pair.position: label_score(pair.best_label) for pair in sample if pair.best_label}
    value, interval = rate(((pair.case, people[pair.position]) for pair in sample), method)
    if counts.cases < MIN_CASES or value is None or interval is None:
        reason = f"The random sample has labels on {counts.cases} of the {MIN_CASES} cases needed."
        return counts.model_copy(update={"withheld": reason})
    alone = powered = (value, interval)
    weight = 0.0
    # An early stop depends on the verdicts, so only the labels' own interval is valid after one.
    if method is t_interval and len(sample) < sum(pair.differs for pair in pairs):
        weight, powered = _powered(_by_case(pairs, people))
    alone, powered = _with_known_results((alone, powered), pairs, method)
    return Corrected(
        labelled=counts.labelled,
        cases=counts.cases,
        win_rate=Estimate(*powered),
        labels_only_win_rate=Estimate(*alone),
        judge_weight=weight,
    )


@cache
def _prediction(*verdicts: Verdict | None) -> float:
    """The mean of the two orders. No policy applies: under `review`, it would copy the label."""
    return (
        sum(
            label_score(winner(verdict, order) or "tie")
            for verdict, order in zip(verdicts, ORDERS, strict=True)
        )
        / 2
    )


def _by_case(pairs: Sequence[JudgedPair], people: dict[int, float]) -> _Cases:
    sums: dict[str, list[float]] = {}
    for pair in pairs:
        if pair.differs:
            judge = _prediction(pair.baseline_first, pair.candidate_first)
            case = sums.setdefault(pair.case, [0.0] * 5)
            case[0] += 1
            case[1] += judge
            if pair.position in people:
                case[2] += 1
                case[3] += judge
                case[4] += people[pair.position]
    return Counter({_Case(*case): times for case, times in Counter(map(tuple, sums.values())).items()})


def _powered(observed: _Cases) -> tuple[float, tuple[float, Interval]]:
    """The judge's weight, and the estimate with its interval."""
    cases = observed + _surprises(observed)
    total = _total(cases)
    shares = [(*_influence(case, total), times) for case, times in cases.items()]
    judge_spread = fsum(judge**2 * times for _, judge, times in shares)
    shared = -fsum(people * judge * times for people, judge, times in shares)
    weight = min(1.0, shared / judge_spread) if shared > 0 else 0.0
    effective = total.labelled**2 / fsum(case.labelled**2 * times for case, times in cases.items())
    degrees = max(1.0, effective - (2 if weight else 1))
    spread = fsum((people + weight * judge) ** 2 * times for people, judge, times in shares)
    half = t_quantile(degrees, ALPHA) * sqrt(spread * effective / degrees)
    value, centre = _estimate(_total(observed), weight), _estimate(total, weight)
    return weight, (value, (max(0.0, min(value, centre - half)), min(1.0, max(value, centre + half))))


def _surprises(cases: _Cases) -> _Cases:
    """The winning and losing case that `t_interval` adds, each misjudged.

    Without them, a small sample in which the judge made no mistake would vouch for it completely. They are wholly
    misjudged where the judge gives whole cases to one variant, and less so as its cases resemble each other.
    """
    total = _total(cases)
    size = fsum(case.labelled**2 * times for case, times in cases.items()) / total.labelled
    mean = total.judge / total.pairs
    spread = fsum((case.judge / case.pairs - mean) ** 2 * case.pairs * times for case, times in cases.items())
    reach = spread / (total.pairs * mean * (1 - mean)) if spread else 0.0
    low, high = size * mean * (1 - reach), size * (mean + reach * (1 - mean))
    return Counter([_Case(size, low, size, low, size), _Case(size, high, size, high, 0.0)])


def _total(cases: _Cases) -> _Case:
    return _Case(*(fsum(case[field] * times for case, times in cases.items()) for field in range(5)))


def _estimate(total: _Case, weight: float) -> float:
    missed = total.judge / total.pairs - total.judge_on_labelled / total.labelled
    return min(1.0, max(0.0, total.people / total.labelled + weight * missed))


def _influence(case: _Case, total: _Case) -> tuple[float, float]:
    """How far one case moves the labels' mean, and the judge's term."""
    share = case.labelled / total.labelled
    on_all = (case.judge - total.judge * case.pairs / total.pairs) / total.pairs
    on_labelled = (case.judge_on_labelled - total.judge_on_labelled * share) / total.labelled
    return (case.people - total.people * share) / total.labelled, on_all - on_labelled


def _with_known_results(
    estimates: Sequence[tuple[float, Interval]], pairs: Sequence[JudgedPair], method: IntervalMethod
) -> Sequence[tuple[float, Interval]]:
    """Identical pairs and unanswered cases need no label. Their share is uncertain too."""
    known = [pair.score("tie") or 0.0 for pair in pairs if not pair.differs]
    if not known:
        return estimates
    share, ends = rate(((pair.case, pair.differs) for pair in pairs), method)
    assert share and ends
    rest = sum(known) / len(known)
    mixed = []
    for value, (low, high) in estimates:
        centre, doubt = rest + share * (value - rest), (value - rest) * (ends[1] - ends[0]) / 2
        down, up = hypot(share * (value - low), doubt), hypot(share * (high - value), doubt)
        mixed.append((centre, (max(0.0, centre - down), min(1.0, centre + up))))
    return mixed
