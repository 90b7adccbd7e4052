"""Checks that the suite is large enough, and whole enough, to decide on."""

from collections import Counter

from bothways.gate.checks import Check, percent, percent_against
from bothways.gate.evidence import Evidence
from bothways.gate.scope import Scope

# This many cases are enough where the decision does not rest on measuring the judge in this run.
FEWEST_CASES = 20

_MOST_NOT_COMPARED = 0.2


def size_check(evidence: Evidence, *, rests_on_judge: bool = True) -> Check:
    scope, rules = evidence.scope, evidence.rules
    cases, needed = len(scope.compared), rules.min_cases
    if rules.line is None:
        # An audit of the judge learns nothing from cases that it never saw.
        cases = len({pair.case for pair in scope.counted if pair.differs})
    elif not rests_on_judge or evidence.is_calibrated or rules.policy == "worst-case":
        needed = min(needed, FEWEST_CASES)
    return Check(
        name="cases",
        about="sample",
        value=cases,
        limit=needed,
        result="pass" if cases >= needed else "fail",
        detail=f"{cases:,} {'case' if cases == 1 else 'cases'}, of the {needed} that a decision needs.",
    )


def gap_checks(scope: Scope) -> list[Check]:
    """A check for each kind of gap that the suite has."""
    checks = []
    if pending := sum(row.pending for row in scope.skipped):
        checks.append(
            Check(
                name="finished",
                about="sample",
                value=pending,
                limit=0,
                result="undecided",
                detail=f"A variant has not finished its suite: {pending:,} of its outputs are still missing.",
            )
        )
    if missing := len({row.case for row in scope.not_compared}):
        share = missing / (missing + len(scope.whole.compared))
        checks.append(
            Check(
                name="compared",
                about="sample",
                value=share,
                limit=_MOST_NOT_COMPARED,
                result="pass" if share <= _MOST_NOT_COMPARED else "undecided",
                detail=f"{percent_against(share, _MOST_NOT_COMPARED)} of the cases could not be compared "
                f"(allowed: at most {percent(_MOST_NOT_COMPARED)}).",
            )
        )
    return checks


def commonest_gap(scope: Scope) -> str:
    """The reason, as `skipped` names it, that kept the most cases from being compared."""
    reasons = Counter(row.reason for row in scope.not_compared)
    # `no_counterpart` comes last, since it only says that the other side was skipped.
    return min(reasons, key=lambda reason: (reason == "no_counterpart", -reasons[reason], reason))
