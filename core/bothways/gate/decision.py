"""The whole decision, with its next step: on one criterion, and over several."""

from collections.abc import Mapping

from bothways.gate.advice import advise
from bothways.gate.checks import Check, Gate, Result, skipped
from bothways.gate.evidence import Evidence
from bothways.gate.judge import judge_checks
from bothways.gate.people import settle
from bothways.gate.sample import size_check
from bothways.gate.stopped import stopped_gate
from bothways.gate.table import apply_table, judge_matters
from bothways.model import Decision

# The first of these that a criterion has is the decision. One sound `fail` settles it, whatever is open elsewhere.
_RESULTS: dict[Decision, Result] = {
    "fail": "fail",
    "too_few": "undecided",
    "judge_unreliable": "fail",
    "inconclusive": "undecided",
    "pass": "pass",
}


def decide(evidence: Evidence) -> Gate:
    gate = apply_table(evidence)
    if evidence.scope.stopped_after and not settle(evidence).decision:
        gate = stopped_gate(gate, evidence)
    return advise(gate, evidence)


def needs_controls(evidence: Evidence) -> bool:
    """Whether the judge nearly always ties, in a run that could pass if controls vouched for it."""
    if evidence.scope.stopped_after or size_check(evidence).result == "fail":
        return False
    results = {check.name: check.result for check in judge_checks(evidence)}
    doubted = results.get("picks") == "undecided" or "controls" in results
    return (
        doubted and "fail" not in (results["flip_rate"], results["invalid_rate"]) and judge_matters(evidence)
    )


def decide_over_criteria(gates: Mapping[str, Gate], gated: list[str]) -> Gate:
    """Each gated criterion must pass. The first criterion's checks stay, like its figures, at the top level."""
    first = next(iter(gates))
    not_passed = [name for name in gated if gates[name].decision != "pass"]
    # Where one criterion stopped the run early, the others are merely unsettled and have no cause to name.
    blocking = [name for name in not_passed if any(check.is_blocking for check in gates[name].checks)]
    named = sorted(
        blocking or not_passed or gated, key=lambda name: list(_RESULTS).index(gates[name].decision)
    )
    deciding = gates[named[0]]
    step = deciding.next_step
    if deciding.decision != "pass":
        step = f"For {named[0]}: {step[0].lower()}{step[1:]}"
    return deciding.model_copy(
        update={
            "checks": [
                *(gates[first].checks if first in gated else skipped(gates[first].checks)),
                *(_criterion_check(name, gate, gated=name in gated) for name, gate in gates.items()),
            ],
            "criterion": named[0],
            "next_step": step,
            "reason": " ".join(f"On {name}: {gates[name].reason}" for name in named),
        }
    )


def _criterion_check(name: str, gate: Gate, *, gated: bool) -> Check:
    reading = gate.reading
    return Check(
        name=f"criterion:{name}",
        about="release",
        value=reading.win_rate if reading else None,
        interval=reading.win_rate_interval if reading else None,
        limit=reading.line if reading else None,
        result=_RESULTS[gate.decision] if gated else "skipped",
        detail=f"On {name}{'' if gated else ', which is not gated'}: {gate.decision}. {gate.reason}",
    )
