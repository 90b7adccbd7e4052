"""Compares judges, and the panels that they can form, from their replies on one sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean

from msgspec import structs
from pydantic import BaseModel, Field

from bothways.gate.evidence import Evidence
from bothways.gate.judge import judge_checks
from bothways.gate.rules import Rules
from bothways.gate.scope import Scope
from bothways.judges.base import Reply
from bothways.judges.panel import vote
from bothways.judges.prices import Price
from bothways.judges.votes import are_enough, verdict_on
from bothways.measure.agreement import is_right
from bothways.measure.cases import Cases, Metric
from bothways.measure.estimate import MaybeEstimated, Measured
from bothways.measure.figures import FLIP_RATE, INVALID_RATE, SLOT_A_SHARE
from bothways.measure.intervals import estimate, t_interval
from bothways.measure.weighted import mean_difference
from bothways.model import LABELS
from bothways.resolve.outcomes import JudgedPair
from bothways.store.records import Usage

# Fewer cases cannot show that a judge is sound.
FEWEST_CASES = 20

_CONSISTENT = Metric(lambda pair: pair.outcome in LABELS, lambda pair: True)
_AGREEMENT = Metric(is_right, lambda pair: pair.best_label is not None)


@dataclass(frozen=True)
class Auditioned:
    """One judge, with its replies to both orders of each pair in turn."""

    name: str
    replies: Sequence[Reply]
    price: Price | None

    @cached_property
    def costs(self) -> list[float] | None:
        if self.price is None or all(reply.input_tokens is None for reply in self.replies):
            return None
        return [self.price.of(reply) for reply in self.replies]


class Entrant(Measured):
    """A judge or a panel. Nothing here tells which variant it prefers."""

    judges: list[str] = Field(
        description="One judge, or a panel's members in the order in which to ask them."
    )
    flip_rate: MaybeEstimated
    slot_a_share: MaybeEstimated
    invalid_rate: MaybeEstimated
    consistency: MaybeEstimated = Field(description="The share of pairs with the same result in both orders.")
    agreement: MaybeEstimated = Field(description="The share of labelled pairs whose outcome is the label.")
    calls: float = Field(description="Calls for each presentation.")
    seconds: float = Field(description="Seconds for each presentation.")
    cost: float | None = Field(description="US dollars for the whole sample; null if a price is unknown.")
    failed: dict[str, str] = Field(description="The checks on a judge that it fails, each with its finding.")
    worse_than: str | None = Field(
        None, description="For a panel: its best member, if that does better alone."
    )

    @property
    def score(self) -> float:
        return (self.consistency if self.agreement is None else self.agreement) or 0


class Audition(BaseModel):
    cases: int
    pairs: int
    labelled: int
    criterion: str | None = Field(description="With criteria, the one that the figures are for.")
    judges: list[Entrant]
    panels: list[Entrant] = Field(description="Those that pass the checks come first, and then the best.")
    recommended: list[str] | None
    judge_calls: int
    usage: Usage


def compare_judges(
    judges: Sequence[Auditioned], sample: Mapping[str, Sequence[JudgedPair]], rules: Rules, usage: Usage
) -> Audition:
    """`sample` has the same pairs for each criterion. The figures are for the first, and the checks for all."""
    if all(judge.costs for judge in judges):
        # Later members are asked less often.
        cheapest_first = sorted(judges, key=lambda judge: sum(judge.costs or ()))
    else:
        cheapest_first = list(judges)
    panels = (panel for size in range(2, len(judges) + 1) for panel in combinations(cheapest_first, size))
    tried = [_entrant(members, sample, rules) for members in (*([judge] for judge in judges), *panels)]
    entrants = [entrant for entrant, _ in tried]
    alone, together = entrants[: len(judges)], entrants[len(judges) :]
    for panel in together:
        best = max((each for each in alone if each.judges[0] in panel.judges), key=lambda each: each.score)
        panel.worse_than = best.judges[0] if best.score > panel.score else None
    criterion, pairs = next(iter(sample.items()))
    cases = len({pair.case for pair in pairs})
    return Audition(
        cases=cases,
        pairs=len(pairs),
        labelled=sum(pair.best_label is not None for pair in pairs),
        criterion=criterion or None,
        judges=alone,
        panels=sorted(together, key=lambda panel: (bool(panel.failed), -panel.score)),
        recommended=_recommended(tried) if cases >= FEWEST_CASES else None,
        judge_calls=usage.calls,
        usage=usage,
    )


def _entrant(
    members: Sequence[Auditioned], sample: Mapping[str, Sequence[JudgedPair]], rules: Rules
) -> tuple[Entrant, list[JudgedPair]]:
    votes = [_asked(replies) for replies in zip(*(member.replies for member in members), strict=True)]
    judged = {name: _with_verdicts(pairs, votes, len(members), name) for name, pairs in sample.items()}
    pairs = next(iter(judged.values()))
    cases = Cases(pairs)
    cost = None
    if all(member.costs for member in members):
        cost = sum(
            each
            for place, member in enumerate(members)
            for each, asked in zip(member.costs or (), votes, strict=True)
            if place < len(asked)
        )
    return Entrant(
        judges=[member.name for member in members],
        flip_rate=estimate(cases.by_case(FLIP_RATE)),
        slot_a_share=estimate(cases.by_case(SLOT_A_SHARE)),
        invalid_rate=estimate(cases.by_case(INVALID_RATE)),
        consistency=estimate(cases.by_case(_CONSISTENT)),
        agreement=estimate(cases.by_case(_AGREEMENT)),
        calls=fmean(map(len, votes)),
        seconds=fmean(sum(reply.seconds or 0 for reply in asked) for asked in votes),
        cost=cost,
        failed=_failed(judged, rules),
    ), pairs


def _asked(replies: Sequence[Reply]) -> Sequence[Reply]:
    """The replies that a panel would have asked for."""
    members = len(replies)
    return next(replies[:asked] for asked in range(1, members + 1) if are_enough(replies[:asked], members))


def _with_verdicts(
    pairs: Sequence[JudgedPair], votes: Sequence[Sequence[Reply]], members: int, criterion: str
) -> list[JudgedPair]:
    verdicts = [vote([verdict_on(reply, criterion) for reply in asked], members) for asked in votes]
    return [
        structs.replace(pair, baseline_first=first, candidate_first=second)
        for pair, first, second in zip(pairs, verdicts[::2], verdicts[1::2], strict=True)
    ]


def _failed(judged: Mapping[str, Sequence[JudgedPair]], rules: Rules) -> dict[str, str]:
    """Nearly always tying counts only on the first criterion: on one such as safety, a sound judge does it too."""
    return {
        f"{check.name} on {name}" if place else check.name: check.detail
        for place, (name, pairs) in enumerate(judged.items())
        for check in judge_checks(Evidence(scope=Scope(pairs), rules=rules))
        if check.result == "fail" or (check.result == "undecided" and not place)
    }


def _recommended(tried: Sequence[tuple[Entrant, Sequence[JudgedPair]]]) -> list[str] | None:
    """The simplest and cheapest that is within a standard error of the best.

    The best of many partly owes its place to luck (Breiman et al., Classification and Regression Trees, 1984).
    """
    sound = [(entrant, pairs) for entrant, pairs in tried if not entrant.failed]
    if not sound:
        return None
    best, best_pairs = max(sound, key=lambda each: each[0].score)
    metric = _CONSISTENT if best.agreement is None else _AGREEMENT
    close = [entrant for entrant, pairs in sound if _is_about_as_good(pairs, best_pairs, metric)]
    priced = all(entrant.cost is not None for entrant in close)
    return min(
        close,
        key=lambda each: (
            len(each.judges),
            each.cost if priced else 0,
            -each.score,
            -(each.consistency or 0),
        ),
    ).judges


def _is_about_as_good(pairs: Sequence[JudgedPair], best: Sequence[JudgedPair], metric: Metric) -> bool:
    differences = (
        (
            pair.case,
            float(metric.value(pair) or 0) - float(metric.value(other) or 0),
            int(metric.weight(pair)),
        )
        for pair, other in zip(pairs, best, strict=True)
    )
    difference, interval = mean_difference(differences, t_interval)
    assert difference is not None and interval
    # A 95% interval is about four standard errors wide.
    return -difference <= (interval[1] - interval[0]) / 4
