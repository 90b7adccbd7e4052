"""The judge's checks for a ranking. They cover the pairs of all match-ups together."""

from collections.abc import Sequence
from dataclasses import replace

from bothways.gate.checks import Check, Gate
from bothways.gate.evidence import Evidence
from bothways.gate.scope import Scope
from bothways.gate.table import apply_table
from bothways.pairs.pair import Skipped
from bothways.resolve.outcomes import JudgedPair

_RATES = ("flip_rate", "slot_a_share", "invalid_rate")
# The share of the way from a rate to the end of its interval that must lie within the limits.
_CLEARANCE = 1 / 3
_ANOTHER_JUDGE = (
    "Rank again with another --judge, or with several as a panel. `bothways audition` compares them."
)
_STEPS = {
    "cases": "Add cases on which the variants differ, and rank again.",
    "finished": "Rank again when every variant has finished, or add --partial to rank the part that exists.",
    "compared": "Run every variant on the same cases, and rank again.",
    "calibration": "Run `bothways calibrate` for this judge.",
}


def pooled(match_up: Evidence, pairs: Sequence[JudgedPair], gaps: Sequence[Skipped]) -> Evidence:
    """The evidence of all match-ups together. Any one `match_up` supplies the rules and the calibration."""
    # A ranking has no side to count doubt against, so `worst-case` cannot excuse a judge that flips.
    policy = "tie" if match_up.rules.policy == "worst-case" else match_up.rules.policy
    audit: dict[str, object] = {"release": "none", "policy": policy, "require_categories": []}
    return replace(
        match_up, scope=Scope(pairs, gaps, match_up.scope.seed), rules=match_up.rules.model_copy(update=audit)
    )


def judge_gate(evidence: Evidence) -> Gate:
    gate = apply_table(evidence)
    gate.checks = [check for check in gate.checks if check.about != "release"]
    blocking = [
        check.name for result in ("fail", "undecided") for check in gate.checks if check.result == result
    ]
    gate.next_step = _STEPS.get(blocking[0], _ANOTHER_JUDGE) if blocking else ""
    return gate


def is_clearly_unreliable(gate: Gate) -> bool:
    """Whether a rate's whole interval lies outside its limits, so that more verdicts would not help."""
    return gate.decision == "judge_unreliable" and any(
        check.result == "fail" and check.interval and (check.interval[1] < low or check.interval[0] > high)
        for check, low, high in _rates_with_limits(gate)
    )


def is_clearly_within_limits(gate: Gate) -> bool:
    """Whether each rate clears its limits with some room, since a race looks at them again until they do."""
    return all(
        low <= check.value + _CLEARANCE * (end - check.value) <= high
        for check, low, high in _rates_with_limits(gate)
        if check.value is not None and check.interval
        for end in check.interval
    )


def _rates_with_limits(gate: Gate) -> list[tuple[Check, float, float]]:
    return [
        (check, *(check.limit if isinstance(check.limit, tuple) else (0.0, check.limit or 0.0)))
        for check in gate.checks
        if check.name in _RATES
    ]
