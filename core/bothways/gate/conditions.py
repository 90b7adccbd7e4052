"""What a release rule asks of the win rate, in each way of counting it.

The full gate, the early stop and the decision by people all test this one list.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from bothways.gate.checks import Role
from bothways.gate.evidence import Evidence
from bothways.gate.rules import Rules
from bothways.measure.cases import Metric
from bothways.measure.intervals import ALPHA
from bothways.model import INCONSISTENT, ORDERS, Policy
from bothways.resolve.outcomes import JudgedPair, label_score

Score: TypeAlias = Callable[[JudgedPair], float | None]


@dataclass(frozen=True)
class Condition:
    # The check that reports it.
    check: str
    # Completes "the win rate ...".
    counting: str
    metric: Metric
    role: Role
    line: float
    alpha: float
    category: str | None = None
    # False where doubtful pairs count as losses: that can withhold a pass, and cannot prove the candidate worse.
    proves_worse: bool = True

    @property
    def subject(self) -> str:
        where = "The" if self.category is None else f"In the category {self.category[:80]!r}, the"
        return f"{where} win rate {self.counting}".rstrip()


def release_conditions(evidence: Evidence, categories: Collection[str]) -> list[Condition]:
    rules = evidence.rules
    if rules.line is None:
        return []
    alpha = ALPHA / evidence.candidates
    reach = [] if rules.release == "no-regression" else list(_must_reach(rules.policy, rules.line, alpha))
    block = list(_may_block(evidence, rules.line, alpha / evidence.criteria))
    # The whole suite must reach the line despite its doubtful pairs. A category must not be lost through them.
    counting = "in the two orders, with invalid pairs as losses,"
    in_doubt = replace(
        block[0], counting=counting, metric=decided(_in_both_orders(rules.policy)), proves_worse=False
    )
    return [
        *reach,
        *block,
        *_for_categories([*block, in_doubt], rules, categories),
        *(
            replace(each, check="category", category=name, line=_category_line(rules))
            for name in rules.require_categories
            for each in reach
        ),
    ]


def label_conditions(evidence: Evidence, categories: Collection[str]) -> list[Condition]:
    """The conditions on people's labels, which can block a pass whatever the judge said."""
    line, alpha = evidence.rules.line, ALPHA / evidence.candidates / evidence.criteria
    if line is None:
        return []
    by_people = "by people's labels"
    overall = [
        Condition("labels", by_people, Metric(_score_by_label), "may_block", line, alpha),
        Condition(
            "labels", f"{by_people}, with ties left out,", decided(_score_by_label), "may_block", line, alpha
        ),
    ]
    return [*overall, *_for_categories(overall, evidence.rules, categories)]


def decided(score: Score) -> Metric:
    """Counts only wins and losses, so that many ties cannot lift a worse candidate to the line."""
    return Metric(score, lambda pair: score(pair) != 0.5)


def is_doubtful(pair: JudgedPair, policy: Policy) -> bool:
    """Flipped or unstable, and not settled by a person."""
    return pair.outcome in INCONSISTENT and not (policy == "review" and pair.best_label)


def mean_of_orders(pair: JudgedPair) -> float:
    """A pair that lacks a verdict is a loss."""
    first, second = (pair.order_score(order) for order in ORDERS)
    return 0.0 if first is None or second is None else (first + second) / 2


def _for_categories(
    conditions: Sequence[Condition], rules: Rules, categories: Collection[str]
) -> list[Condition]:
    watched = [name for name in categories if name not in rules.accept_categories]
    return [
        replace(
            each, check="category", category=name, line=_category_line(rules), alpha=each.alpha / len(watched)
        )
        for name in watched
        for each in conditions
    ]


def _category_line(rules: Rules) -> float:
    return 0.5 if rules.release == "no-regression" else 0.5 - rules.margin


def _in_both_orders(policy: Policy) -> Score:
    return lambda pair: mean_of_orders(pair) if is_doubtful(pair, policy) else pair.cautious_score(policy)


def _must_reach(policy: Policy, line: float, alpha: float) -> Iterator[Condition]:
    """The win rates that must reach the line. Each counts an unresolved pair as a loss."""

    def consistent(pair: JudgedPair) -> float | None:
        return None if is_doubtful(pair, policy) else pair.cautious_score(policy)

    scores: dict[str, Score] = {
        "": lambda pair: pair.cautious_score(policy),
        "without the flipped and unstable pairs": consistent,
        "as the mean of the two orders": _in_both_orders(policy),
    }
    for counting, score in scores.items():
        yield Condition("release", counting, Metric(score), "must_reach", line, alpha)


def _may_block(evidence: Evidence, line: float, alpha: float) -> Iterator[Condition]:
    """The win rates that block a pass if they lie wholly under the line."""
    policy = evidence.rules.policy
    worst_case = policy == "worst-case"

    def generous(pair: JudgedPair) -> float | None:
        return 1.0 if worst_case and is_doubtful(pair, policy) else pair.score(policy)

    def generous_and_sure(pair: JudgedPair) -> float | None:
        return None if is_doubtful(pair, policy) and not worst_case else generous(pair)

    def harsh(pair: JudgedPair) -> float | None:
        doubtful = (worst_case and is_doubtful(pair, policy)) or (pair.differs and pair.outcome is None)
        return 0.0 if doubtful else pair.score(policy)

    yield Condition("release", "", Metric(generous), "may_block", line, alpha)
    counting = "on the pairs that were told apart"
    yield Condition("decided", counting, decided(generous_and_sure), "may_block", line, alpha)
    if worst_case or len(evidence.scope.without_verdicts) > len(evidence.scope.lost):
        counting = "with ties left out and doubtful pairs as losses"
        yield Condition("decided", counting, decided(harsh), "may_block", line, alpha, proves_worse=False)


def _score_by_label(pair: JudgedPair) -> float | None:
    return label_score(pair.best_label) if pair.best_label and pair.differs else None
