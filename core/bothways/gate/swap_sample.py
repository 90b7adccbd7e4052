"""What the pairs outside a swap sample, judged in one order, add to the gate."""

from dataclasses import replace

from msgspec import structs

from bothways.gate.checks import Check, percent
from bothways.gate.evidence import Evidence
from bothways.gate.release import Finding, release_findings
from bothways.measure.intervals import ALPHA
from bothways.measure.single_order import measure_single_order
from bothways.model import Verdict
from bothways.resolve.outcomes import JudgedPair

_MIRRORED: dict[Verdict | None, Verdict] = {"A": "B", "B": "A", "TIE": "TIE"}


def single_order_check(evidence: Evidence) -> Check | None:
    """The pairs judged in one order can withhold a pass that the sample gives, and never grant one.

    The sample may hold too little of a small category to see it lost, so the whole suite is looked at, and it
    takes less to withhold a pass than to fail.
    """
    scope, line = evidence.scope, evidence.rules.line
    if not scope.single_order or line is None:
        return None
    win_rate = measure_single_order(scope.single_order).win_rate
    whole = release_findings(evidence.on_whole_suite(), lambda metric: metric.after(_as_if_swapped))
    doubt = next(filter(_looks_worse, whole), None)
    detail = f"The pairs judged in one random order give {percent(win_rate)}."
    if doubt:
        detail += f" {doubt.condition.subject} is {percent(doubt.win_rate.value)} with those pairs counted."
    agrees = win_rate is not None and win_rate >= line and not doubt
    return Check(
        name="single_order",
        about="release",
        value=win_rate,
        limit=line,
        result="pass" if agrees else "undecided",
        detail=detail,
    )


def _looks_worse(finding: Finding) -> bool:
    condition = finding.condition
    if condition.category is None:
        return finding.win_rate.value is not None and finding.win_rate.value < condition.line
    return Finding(replace(condition, alpha=ALPHA, role="may_block"), finding.cases).room < 0


def _as_if_swapped(pair: JudgedPair) -> JudgedPair:
    first, second = pair.baseline_first, pair.candidate_first
    return structs.replace(
        pair, baseline_first=first or _MIRRORED.get(second), candidate_first=second or _MIRRORED.get(first)
    )
