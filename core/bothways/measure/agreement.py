"""How often the judge agrees with labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, TypeAlias

from pydantic import Field

from bothways.measure.cases import Cases, Metric
from bothways.measure.estimate import MaybeEstimated, Measured
from bothways.measure.intervals import IntervalMethod, estimate, t_interval
from bothways.model import INCONSISTENT, LABELS, ORDERS, OUTCOMES, Label, Order, Outcome
from bothways.resolve.outcomes import JudgedPair, winner

Resolved: TypeAlias = Label | Literal["invalid"]

_COLUMNS: tuple[Resolved, ...] = (*LABELS, "invalid")
_RESOLVED: dict[Outcome | None, Resolved] = {
    **{outcome: column for outcome in OUTCOMES for column in _COLUMNS if outcome == column},
    **dict.fromkeys(INCONSISTENT, "tie"),
}


class Agreement(Measured):
    """Flipped and unstable pairs count as ties, and invalid pairs as wrong. Identical pairs are left out."""

    labelled: int
    chosen: int = Field(
        description="Labels on pairs that were picked for a reason, such as a flip. They may flatter or wrong the judge."
    )
    accuracy: MaybeEstimated = Field(description="The resolved outcome against the label, three ways.")
    accuracy_baseline_first: MaybeEstimated
    accuracy_candidate_first: MaybeEstimated
    clear_winners: int = Field(description="Pairs whose label names a winner.")
    accuracy_clear_winners: MaybeEstimated
    kappa: float | None = Field(description="Cohen's kappa, over the pairs that are not invalid.")
    confusion: dict[Label, dict[Resolved, int]] = Field(
        description="Pairs by label, then by resolved outcome."
    )


def resolved(pair: JudgedPair) -> Resolved:
    return _RESOLVED[pair.outcome]


def is_right(pair: JudgedPair) -> bool:
    return resolved(pair) == pair.best_label


ACCURACY = Metric(is_right)
_ON_CLEAR_WINNERS = Metric(is_right, lambda pair: pair.best_label != "tie")


def _accuracy_in(order: Order) -> Metric:
    return Metric(lambda pair: winner(pair.verdict(order), order) == pair.best_label)


def with_clear_winner(labelled: Sequence[JudgedPair]) -> list[JudgedPair]:
    return [pair for pair in labelled if pair.best_label != "tie"]


def measure_agreement(
    labelled: Sequence[JudgedPair], chosen: int = 0, method: IntervalMethod = t_interval
) -> Agreement | None:
    """Each pair has a label and a verdict in both orders."""
    if not labelled:
        return None
    cases = Cases(labelled)
    counts: Counter[tuple[Label | None, Resolved]] = Counter()
    for pair, count in cases.kinds():
        counts[pair.best_label, resolved(pair)] += count
    confusion = {label: {said: counts[label, said] for said in _COLUMNS} for label in LABELS}
    both, clear, baseline_first, candidate_first = (
        estimate(cases.by_pair(metric), method)
        for metric in (ACCURACY, _ON_CLEAR_WINNERS, *map(_accuracy_in, ORDERS))
    )
    return Agreement(
        labelled=len(labelled),
        chosen=chosen,
        accuracy=both,
        accuracy_baseline_first=baseline_first,
        accuracy_candidate_first=candidate_first,
        clear_winners=len(labelled) - sum(confusion["tie"].values()),
        accuracy_clear_winners=clear,
        kappa=_kappa(confusion),
        confusion=confusion,
    )


def _kappa(table: dict[Label, dict[Resolved, int]]) -> float | None:
    labels = [sum(table[label][said] for said in LABELS) for label in LABELS]
    outcomes = [sum(table[label][said] for label in LABELS) for said in LABELS]
    pairs, agreed = sum(labels), sum(table[label][label] for label in LABELS)
    by_chance = sum(row * column for row, column in zip(labels, outcomes, strict=True))
    return (pairs * agreed - by_chance) / (pairs**2 - by_chance) if by_chance < pairs**2 else None
