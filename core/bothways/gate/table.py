"""The gate's table. The judge is checked first, and who won counts only if the judge passes."""

from collections.abc import Sequence

from bothways.gate.checks import Check, Gate, percent, skipped, with_result
from bothways.gate.evidence import Evidence
from bothways.gate.judge import judge_checks
from bothways.gate.length import length_controlled_check
from bothways.gate.people import Settlement, cases_without_label, final_findings, settle
from bothways.gate.release import (
    Finding,
    detectable_drop,
    label_findings,
    missing_categories,
    readings_of,
    release_checks,
    release_findings,
    with_every_differing_pair_lost,
    worst,
)
from bothways.gate.sample import gap_checks, size_check
from bothways.gate.swap_sample import single_order_check
from bothways.model import Decision


def apply_table(evidence: Evidence) -> Gate:
    """The gate without its next step."""
    judge = judge_checks(evidence)
    if (settlement := settle(evidence)).decision:
        return _by_people(evidence, settlement, judge)
    findings = [*release_findings(evidence), *label_findings(evidence)]
    rests_on_judge = judge_matters(evidence)
    size, gaps = size_check(evidence, rests_on_judge=rests_on_judge), gap_checks(evidence.scope)
    if not rests_on_judge:
        judge = skipped(judge)
    release = [*release_checks(evidence, findings), *_further_checks(evidence, rests_on_judge)]
    objections = [settlement.check(evidence.rules.line)] if settlement.objection else []
    decision, causes = _first_matching_row([size, *gaps], judge, [*release, *objections])
    # A judge in doubt cannot clear the candidate, so its word on who won is shown as unused.
    unused = decision in ("too_few", "judge_unreliable") or any(check.about == "judge" for check in causes)
    gate = Gate(
        decision=decision,
        checks=[size, *gaps, *judge, *(skipped(release) if unused else release), *objections],
        reason=" ".join(check.detail for check in (*causes, *(objections if unused else ()))),
        next_step="",
    )
    _add_readings(gate, findings, unused=unused)
    if decision == "pass":
        _explain_pass(gate, evidence, findings, rests_on_judge)
    elif decision != "fail" and settlement.labelled and not objections and not cases_without_label(evidence):
        gate.reason += f" {settlement.check(evidence.rules.line).detail}"
    return gate


def judge_matters(evidence: Evidence) -> bool:
    """False if the candidate passes even with every differing pair as a loss."""
    if evidence.rules.line is None or evidence.has_stale_calibration:
        return True
    # Under `no-regression`, a suite that is too small to show any loss would pass whatever it holds.
    if evidence.rules.release == "no-regression" and evidence.scope.cases.count_with(
        lambda pair: pair.differs
    ):
        return True
    return worst(release_findings(evidence, with_every_differing_pair_lost)).result != "pass"


def _first_matching_row(
    sample: Sequence[Check], judge: Sequence[Check], release: Sequence[Check]
) -> tuple[Decision, list[Check]]:
    """The decision, and the checks that caused it."""
    failed = with_result("fail", release)
    if any(check.name == "release" for check in failed):
        failed = [check for check in failed if check.name != "decided"]
    rows: list[tuple[Decision, list[Check]]] = [
        ("too_few", with_result("fail", sample)),
        ("judge_unreliable", with_result("fail", judge)),
        ("fail", failed),
        ("inconclusive", with_result("undecided", [*sample, *judge])),
        ("inconclusive", with_result("undecided", release)),
    ]
    return next((row for row in rows if row[1]), ("pass", list(release[:1])))


def _further_checks(evidence: Evidence, rests_on_judge: bool) -> list[Check]:
    single = single_order_check(evidence)
    checks = [single] if single else []
    if evidence.rules.check_length_controlled and evidence.rules.line and rests_on_judge:
        checks.append(length_controlled_check(evidence, evidence.rules.line))
    return checks


def _add_readings(gate: Gate, findings: Sequence[Finding], *, unused: bool) -> None:
    gate.readings = readings_of(findings)
    if unused:
        gate.readings = [reading.model_copy(update={"result": "skipped"}) for reading in gate.readings]
        gate.reading = next(iter(gate.readings), None)
        return
    measured = [finding for finding in findings if finding.cases]
    # A pass is shown by the whole suite's weakest win rate, even if a category has less room.
    blocking = [each for each in measured if each.result != "pass"]
    if deciding := blocking or [each for each in measured if each.condition.check == "release"]:
        gate.reading = worst(deciding).reading()


def _explain_pass(gate: Gate, evidence: Evidence, findings: Sequence[Finding], rests_on_judge: bool) -> None:
    if evidence.rules.line is None:
        gate.reason = "The judge passed every check."
    elif not rests_on_judge and any(pair.differs for pair, _ in evidence.scope.cases.kinds()):
        gate.reason += " It would pass with every differing pair as a loss, so the judge does not matter."
    elif evidence.rules.release == "no-regression" and rests_on_judge:
        _add_detectable_drop(gate, findings)


def _add_detectable_drop(gate: Gate, findings: Sequence[Finding]) -> None:
    gate.detectable_drop = detectable_drop(findings)
    if gate.detectable_drop:
        gate.reason += (
            " This does not show that the candidate is as good: the suite catches, four times in five, "
            f"a win rate of {percent(0.5 - gate.detectable_drop)} or less."
        )


def _by_people(evidence: Evidence, settlement: Settlement, judge: Sequence[Check]) -> Gate:
    whole = evidence.on_whole_suite()
    sample = [size_check(whole, rests_on_judge=False), *gap_checks(whole.scope)]
    release = [settlement.check(evidence.rules.line), *missing_categories(whole)]
    decision, causes = _first_matching_row(sample, (), release)
    reading = settlement.reading(evidence.rules.line)
    gate = Gate(
        decision=decision,
        decided_by="people" if decision in ("pass", "fail") else "judge",
        checks=[*sample, *skipped(judge), *release],
        reading=reading,
        readings=[reading],
        reason=" ".join(check.detail for check in causes),
        next_step="",
    )
    if decision == "pass" and evidence.rules.release == "no-regression" and not cases_without_label(evidence):
        _add_detectable_drop(gate, final_findings(evidence))
    return gate
