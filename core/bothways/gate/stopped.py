"""The gate of a run that stopped early: the values of the judged cases, and the results that they settle."""

from collections.abc import Sequence

from bothways.gate.checks import Check, Gate, percent
from bothways.gate.decision import CALIBRATION, NEXT_STEPS
from bothways.gate.early import Case, EarlyStop
from bothways.model import Decision


def stopped_gate(on_sample: Gate, test: EarlyStop, sampled: Sequence[Case]) -> Gate:
    """The test runs again each time, since the rules or the labels may have changed since the stop."""
    settled = next(filter(None, map(test.see, sampled)), None)
    judged = f"{len(sampled):,} of {test.cases:,} cases"
    size, *others = on_sample.checks
    size = size.model_copy(update={"value": test.cases, "result": "pass", "detail": f"{judged} were judged."})
    checks = [check if check.name == CALIBRATION else _as_settled(check, settled) for check in others]
    findings = [
        c.detail
        for c in checks
        if c.result in ("fail", "undecided") or (c.about, c.result) == ("release", "pass")
    ]
    if settled:
        findings.append(f"Settled after {judged}, with at most a 5% chance that the full run would differ.")
    else:
        findings.append(f"The {judged} that were judged do not settle these rules.")
    step = NEXT_STEPS[settled] if settled else "Run again under these rules; stored verdicts are reused."
    return Gate(
        decision=settled or "inconclusive", checks=[size, *checks], reason=" ".join(findings), next_step=step
    )


def _as_settled(check: Check, settled: Decision | None) -> Check:
    if settled == "judge_unreliable" and check.result == "fail":
        return check
    if settled not in ("pass", "fail"):
        return check.skipped()
    if check.about == "judge":
        return check.model_copy(update={"result": "pass"})
    if not isinstance(check.limit, float):
        return check.skipped()
    side = "over" if settled == "pass" else "under"
    detail = f"The full run's interval would lie {side} the release line of {percent(check.limit)}."
    # The sample's own interval played no part, so it has no value to show.
    return check.model_copy(update={"value": None, "result": settled, "detail": detail})
