"""The gate of a run that stopped early: the values of the judged cases, and only the results that they prove."""

from bothways.gate.checks import CALIBRATION, Check, Gate, Reading, Result, percent, with_result
from bothways.gate.early import EarlyStop
from bothways.gate.evidence import Evidence
from bothways.gate.release import label_findings, release_checks
from bothways.measure.cases import Metric
from bothways.measure.intervals import estimate
from bothways.model import Decision

_RESULTS: dict[Decision | None, Result] = {"pass": "pass", "fail": "fail", "inconclusive": "undecided"}


def stopped_gate(on_sample: Gate, evidence: Evidence) -> Gate:
    """The test runs again each time, since the rules or the labels may have changed since the stop."""
    scope = evidence.scope
    test = EarlyStop(evidence)
    settled = next(filter(None, map(test.see, scope.sampled)), None)
    cases = len(scope.whole.compared)
    judged = f"{len(scope.sampled):,} of {len({pair.case for pair in scope.every}):,} cases"
    size, *others = on_sample.checks
    size = size.model_copy(update={"value": cases, "result": "pass", "detail": f"{judged} were judged."})
    checks = [_as_settled(check, settled) for check in others if check.about != "release"]
    proven = _proven(test, evidence.rules.line)
    if proven and proven.about == "release":
        checks.append(proven)
    elif proven:
        found_out = {"result": proven.result, "detail": proven.detail}
        checks = [
            check.model_copy(update=found_out) if check.name == proven.name else check for check in checks
        ]
    decision, reason = settled or "inconclusive", f"The {judged} that were judged do not settle these rules."
    if settled:
        found = proven.detail if proven else "The judge would pass every check."
        opening = "A pass is out of reach. " if settled == "inconclusive" else ""
        promise = "with at most a 5% chance that the full run would exit otherwise"
        reason = f"{opening}{found} This was settled after {judged}, {promise}."
    if decision == "pass" and (objections := _objections_of_labels(on_sample, evidence)):
        objection = objections[0]
        checks = [*(check for check in checks if check.name != objection.name), objection]
        decision = "judge_unreliable" if objection.about == "judge" else "fail"
        reason = objection.detail
    reading = _reading(evidence, _RESULTS.get(decision, "skipped"))
    return Gate(
        decision=decision,
        checks=[size, *checks],
        reading=reading,
        readings=[reading] if reading else [],
        reason=reason,
        next_step="",
    )


def _as_settled(check: Check, settled: Decision | None) -> Check:
    """The sample's own interval played no part, and does not hold where the verdicts chose when to stop."""
    if check.about == "sample" or check.name == CALIBRATION:
        return check
    cleared = settled in ("pass", "fail") and check.result != "skipped"
    return check.model_copy(update={"interval": None, "result": "pass" if cleared else "skipped"})


def _proven(test: EarlyStop, line: float | None) -> Check | None:
    if test.settled is None or (test.settled == "pass" and line is None):
        return None
    if test.settled == "pass":
        detail = f"The full run would meet the release rule, whose line is {percent(line)}."
        return Check(name="release", about="release", value=None, limit=line, result="pass", detail=detail)
    claim = test.strongest_objection()
    on_release = claim.check in ("release", "decided", "category")
    return Check(
        name=claim.check,
        about="release" if on_release else "judge",
        value=None,
        limit=line,
        result="undecided" if test.settled == "inconclusive" else "fail",
        detail=claim.finding,
    )


def _objections_of_labels(on_sample: Gate, evidence: Evidence) -> list[Check]:
    """Labels that were given after the stop can still block."""
    agreement = [check for check in on_sample.checks if check.name == "agreement"]
    labels = release_checks(evidence, label_findings(evidence))
    return with_result("fail", [*agreement, *labels])


def _reading(evidence: Evidence, result: Result) -> Reading | None:
    from bothways.measure.betting import stopped_interval

    policy = evidence.rules.policy
    cases = evidence.scope.cases.by_case(Metric(lambda pair: pair.cautious_score(policy)))
    if not cases:
        return None
    return Reading(
        title="On the cases judged before the stop",
        win_rate=estimate(cases, lambda tally: stopped_interval(tally, 1)),
        line=evidence.rules.line,
        role="must_reach",
        result=result,
    )
