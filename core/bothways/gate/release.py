"""Does the candidate meet the release rule?"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import sqrt
from typing import NamedTuple, TypeAlias

from bothways.errors import nearest
from bothways.gate.checks import Check, Reading, Result, percent, percent_against, span
from bothways.gate.conditions import Condition, label_conditions, release_conditions
from bothways.gate.evidence import Evidence
from bothways.measure.cases import Cases, Metric
from bothways.measure.distributions import t_quantile
from bothways.measure.estimate import Estimate
from bothways.measure.intervals import Tally, estimate, gate_interval
from bothways.resolve.outcomes import JudgedPair

# Changes how pairs count, to ask what the gate would say if they were otherwise.
WhatIf: TypeAlias = Callable[[Metric], Metric]

_WORST_FIRST: dict[Result, int] = {"fail": 0, "undecided": 1, "pass": 2, "skipped": 3}
# The most categories that get a check of their own.
_NAMED_CATEGORIES = 10
# With fewer labelled cases, their win rate is shown only if it blocks the release.
_LABELS_WORTH_SHOWING = 10
# The normal quantile for a power of four in five.
_POWER = 0.84


class _Rank(NamedTuple):
    """Sorts findings with the worst first."""

    result: int
    merely_does_not_block: bool
    room: float


@dataclass(frozen=True)
class Finding:
    """One condition, tested."""

    condition: Condition
    cases: Tally
    # Every output is identical, so the win rate is exactly a half however few the cases are.
    unchanged: bool = False

    @cached_property
    def win_rate(self) -> Estimate:
        return estimate(self.cases, partial(gate_interval, alpha=self.condition.alpha))

    @property
    def room(self) -> float:
        """How far the end of the interval that matters lies over the line."""
        low, high = self.win_rate.interval or (0.0, 1.0)
        return (low if self.condition.role == "must_reach" else high) - self.condition.line

    @property
    def result(self) -> Result:
        if self.room >= 0 or self.unchanged:
            return "pass"
        return "fail" if self.condition.role == "may_block" and self.condition.proves_worse else "undecided"

    @property
    def detail(self) -> str:
        subject, line = self.condition.subject, self.condition.line
        value, interval = self.win_rate
        release_line = f"the release line of {percent(line)}"
        if self.unchanged:
            return f"{subject} is exactly 50%, since every output is identical."
        if interval is None:
            return f"{subject} cannot be measured: no pair counts towards it."
        low, high = (percent_against(end, line) for end in interval)
        if interval[1] < line:
            return f"{subject} is at most {high}, under {release_line}."
        if interval[0] >= line:
            return f"{subject} is at least {low}, which meets {release_line}."
        if self.condition.role == "may_block":
            return f"{subject} is {percent(value)} ({span(interval)}), not clearly under {release_line}."
        return f"{subject} may be {low} to {high}, around {release_line}."

    def check(self, more: str = "") -> Check:
        return Check(
            name=self.condition.check,
            about="release",
            value=self.room + self.condition.line if self.cases else None,
            interval=self.win_rate.interval,
            limit=self.condition.line,
            result=self.result if self.cases or self.result != "pass" else "skipped",
            detail=self.detail + more,
        )

    def reading(self) -> Reading:
        condition = self.condition
        title = condition.counting.rstrip(",") or "as the policy counts"
        return Reading(
            title=title[0].upper() + title[1:],
            category=condition.category,
            win_rate=self.win_rate,
            line=condition.line,
            role=condition.role,
            result=self.result,
        )


def release_findings(evidence: Evidence, what_if: WhatIf | None = None) -> list[Finding]:
    scope = evidence.scope
    slices: dict[str | None, Cases] = {None: scope.cases} | scope.categories
    unchanged = {name for name, cases in slices.items() if all(pair.identical for pair, _ in cases.kinds())}
    if evidence.rules.release == "better":
        unchanged.discard(None)
    return [
        Finding(
            condition,
            slices[condition.category].by_case(what_if(condition.metric) if what_if else condition.metric),
            condition.category in unchanged,
        )
        for condition in release_conditions(evidence, scope.categories)
        if condition.category in slices
    ]


def label_findings(evidence: Evidence, labelled: Sequence[JudgedPair] | None = None) -> list[Finding]:
    """The conditions on people's labels, tested on the `labelled` pairs or else on the random sample."""
    scope, labelling = evidence.scope, evidence.labelling
    labelled = labelling.random if labelled is None else labelled
    if not (labelled or labelling.every):
        return []
    slices: dict[str | None, Cases] = {None: scope.cases_of(labelled)} | scope.categories_of(labelled)
    for name, whole in scope.categories.items():
        # Labels on all of a category are fair to it, whatever else is labelled.
        if not whole.count_with(lambda pair: pair.outcome and not pair.best_label):
            slices[name] = whole
    findings = [
        Finding(each, slices[each.category].by_case(each.metric))
        for each in label_conditions(evidence, scope.categories)
        if each.category in slices
    ]
    return [each for each in findings if each.cases.total() >= _LABELS_WORTH_SHOWING or each.result != "pass"]


def with_every_differing_pair_lost(metric: Metric) -> Metric:
    lost = JudgedPair(case="", baseline_first="A", candidate_first="B")
    return metric.after(lambda pair: lost if pair.differs else pair)


def worst(findings: Iterable[Finding]) -> Finding:
    """The finding that decides. Of several that fail it is the first, whose way of counting is the plainest."""
    return min(
        findings, key=lambda each: _rank(each)._replace(room=0) if each.result == "fail" else _rank(each)
    )


def release_checks(evidence: Evidence, findings: Sequence[Finding]) -> list[Check]:
    if evidence.rules.line is None:
        detail = "There is no release rule, so only the judge is audited."
        return [
            Check(name="release", about="release", value=None, limit=None, result="skipped", detail=detail)
        ]
    checks = []
    for name in ("release", "decided", "labels"):
        if found := [each for each in findings if each.condition.check == name]:
            finding = worst(found)
            checks.append(finding.check(_caveats(evidence, finding) if name == "release" else ""))
    return [*checks, *_category_checks(findings), *missing_categories(evidence)]


def readings_of(findings: Sequence[Finding]) -> list[Reading]:
    """Each distinct win rate once, and the worst of each category."""
    overall: dict[Estimate, list[Finding]] = {}
    for finding in findings:
        if finding.condition.category is None:
            overall.setdefault(finding.win_rate, []).append(finding)
    shown = [*map(worst, overall.values()), *_by_category(findings)]
    return [finding.reading() for finding in shown if finding.cases]


def missing_categories(evidence: Evidence) -> list[Check]:
    """A misspelt name must not pass for want of cases."""
    known = evidence.scope.categories
    return [
        Check(
            name="required_category",
            about="release",
            value=None,
            limit=None,
            result="undecided",
            detail=f"The required category {name!r} has no case. "
            + (f"Nearest: {nearest(name, known)}." if known else "The run has no categories."),
        )
        for name in evidence.rules.require_categories
        if name not in known and evidence.rules.line is not None
    ]


def detectable_drop(findings: Sequence[Finding]) -> float | None:
    """The drop in the win rate that a suite like this one would fail four times in five."""
    overall = findings[0]
    if not overall.win_rate.interval:
        return None
    cases = overall.cases.total()
    quantile = t_quantile(cases + 1, overall.condition.alpha)
    low, high = overall.win_rate.interval
    variance, drop = cases * ((high - low) / 2 / quantile) ** 2, 0.5
    for _ in range(20):
        # A drop turns ties into losses, which adds to the variance.
        drop = (quantile + _POWER) * sqrt(min(0.25, variance + drop / 2) / cases)
    return min(0.5, drop)


def grown(finding: Finding, factor: float) -> Finding:
    """The finding as it would be with `factor` times the cases, at the same rates."""
    cases = finding.cases.copy()
    for key, times in finding.cases.items():
        cases[key] = times * factor  # type: ignore[assignment]
    return replace(finding, cases=cases)


def _rank(finding: Finding) -> _Rank:
    merely_does_not_block = finding.result == "pass" and finding.condition.role == "may_block"
    return _Rank(_WORST_FIRST[finding.result], merely_does_not_block, finding.room)


def _by_category(findings: Sequence[Finding]) -> list[Finding]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.condition.category is not None:
            groups.setdefault(finding.condition.category, []).append(finding)
    # Where a category blocks nothing, its plain win rate says the most.
    chosen = (
        group[0] if all(_rank(each).merely_does_not_block for each in group) else worst(group)
        for group in groups.values()
    )
    return sorted(chosen, key=_rank)


def _category_checks(findings: Sequence[Finding]) -> list[Check]:
    categories = _by_category(findings)
    named = [each for each in categories if each.result != "pass" or each.condition.role == "must_reach"]
    checks = [finding.check() for finding in named[:_NAMED_CATEGORIES]]
    if others := sum(each.result != "pass" for each in named[_NAMED_CATEGORIES:]):
        checks[-1].detail += f" {others:,} more categories block the release too."
    if categories and not named:
        detail = f"No category is clearly worse ({len(categories):,} checked)."
        checks.append(
            Check(name="category", about="release", value=None, limit=None, result="pass", detail=detail)
        )
    return checks


def _caveats(evidence: Evidence, finding: Finding) -> str:
    scope, policy = evidence.scope, evidence.rules.policy
    losses = {"unanswered cases": bool(scope.lost)}
    if finding.condition.role == "must_reach":
        losses["unresolved pairs"] = any(
            pair.standing(policy) == "unresolved" for pair, _ in scope.cases.kinds()
        )
    named = " and ".join(name for name, present in losses.items() if present)
    widened = (
        f" The interval is widened for {evidence.candidates} candidates." if evidence.candidates > 1 else ""
    )
    return (f" This counts {named} as losses." if named else "") + widened
