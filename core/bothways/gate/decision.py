"""The decision. The judge is checked first; who won counts only if the judge passes."""

from collections.abc import Sequence
from math import ceil

from bothways.gate.checks import Check, Controls, Gate, bias_checks, cases_check
from bothways.gate.release import ReleaseTest
from bothways.measure.figures import Figures
from bothways.model import Decision

NEXT_STEPS: dict[Decision, str] = {
    "pass": "Nothing blocks this release.",
    "fail": "Read the candidate's losses in the report, and fix it before you release.",
    "judge_unreliable": "Ignore the win rate. Read the inconsistent pairs, then sharpen the rubric or change the judge.",
    "too_few": "Add cases. More trials of the same cases do not count.",
    "inconclusive": "Add cases, or settle the unresolved pairs and unanswered cases.",
}
# A check under this name stops a pass even where the judge does not matter.
CALIBRATION = "calibration"
RECALIBRATE = "Run `bothways calibrate` for this judge."


def decide(
    figures: Figures, release: ReleaseTest, controls: Controls | None = None, more: Sequence[Check] = ()
) -> Gate:
    """`more` are further checks of the judge or of the release, each of which must pass too."""
    rules = release.rules
    # An audit of the judge learns nothing from cases that it never saw.
    cases = figures.cases if rules.line else len({pair.case for pair in release.pairs if not pair.identical})
    sample = cases_check(cases, rules)
    judge = bias_checks(figures, rules, controls) + [check for check in more if check.about == "judge"]
    winner = [release.check(), *(check for check in more if check.about == "release")]

    if sample.result == "fail":
        return _gate("too_few", [sample], [sample, *judge], winner, rules.min_cases - cases)
    if (anyway := release.without_judge()) and not any(
        c.name == CALIBRATION for c in _with("undecided", judge)
    ):
        return _gate("pass", [anyway], [sample, *(check.skipped() for check in judge), anyway], [])
    if failed := _with("fail", judge):
        return _gate("judge_unreliable", failed, [sample, *judge], winner)
    if doubts := _with("undecided", judge):
        gate = _gate("inconclusive", doubts, [sample, *judge], winner, _cases_for_picks(doubts[0], cases))
        if doubts[0].name == CALIBRATION:
            gate.next_step = RECALIBRATE
        elif not gate.more_cases:
            gate.next_step = "Settle that doubt about the judge, then run again."
        return gate

    checks = [sample, *judge, *winner]
    if failed := _with("fail", winner):
        return _gate("fail", failed, checks, [])
    if doubts := _with("undecided", winner):
        return _gate(
            "inconclusive", doubts, checks, [], release.more_cases() if winner[0] in doubts else None
        )
    gate = _gate("pass", winner, checks, [])
    if not rules.line:
        gate.reason, gate.next_step = (
            "The judge passed every check.",
            "Set a release rule to gate on who won.",
        )
    return gate


def _cases_for_picks(doubt: Check, cases: int) -> int | None:
    if doubt.name == "picks" and doubt.value and isinstance(doubt.limit, float):
        return ceil(cases * (doubt.limit / doubt.value - 1))
    return None


def _with(result: str, checks: Sequence[Check]) -> list[Check]:
    return [check for check in checks if check.result == result]


def _gate(
    decision: Decision,
    because: list[Check],
    counted: list[Check],
    unasked: list[Check],
    more_cases: int | None = None,
) -> Gate:
    step = NEXT_STEPS[decision]
    if more_cases:
        step = f"About {more_cases:,} more cases would settle it. More trials of the same cases do not count."
    return Gate(
        decision=decision,
        checks=counted + [check.skipped() for check in unasked],
        reason=" ".join(check.detail for check in because),
        next_step=step,
        more_cases=more_cases,
    )
