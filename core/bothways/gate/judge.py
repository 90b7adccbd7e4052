"""Checks that the judge can be trusted. Each case weighs the same."""

from typing import NamedTuple

from bothways.gate.checks import Check, Controls, percent, percent_against, span
from bothways.gate.evidence import Evidence
from bothways.gate.length import verbosity_check
from bothways.gate.rules import Rules
from bothways.measure.cases import Cases, Metric
from bothways.measure.figures import FLIP_RATE, INVALID_RATE, SLOT_A_SHARE
from bothways.measure.intervals import estimate, gate_interval, mean, total_weight
from bothways.measure.verbosity import length_bias
from bothways.model import SIDES

# The share of the judged pairs that have the same winner in both orders.
TOLD_APART = Metric(lambda pair: pair.outcome in SIDES, lambda pair: pair.outcome is not None)
# At or under this share, the judge nearly always ties.
FEW_TOLD_APART = 0.1
# Of the labelled winners that the judge told apart, the share that it got right.
RIGHT_PICKS = Metric(
    lambda pair: pair.outcome == pair.best_label if pair.best_label in SIDES else None,
    lambda pair: pair.outcome in SIDES,
)
# Cases with a labelled winner that it takes to hold the labels against the judge.
LABELLED_WINNERS = 30


class Limit(NamedTuple):
    name: str
    metric: Metric
    low: float
    high: float
    finding: str
    blocks: bool = True


def limits_of(rules: Rules) -> list[Limit]:
    # Under `worst-case`, order cannot have produced a release decision. An audit of the judge is about order.
    order_matters = rules.policy != "worst-case" or rules.line is None
    flips = "The winner changed with the order in {} of pairs"
    slots = "The judge picked the output shown first in {} of its picks"
    return [
        Limit("flip_rate", FLIP_RATE, 0, rules.max_flip_rate, flips, order_matters),
        Limit(
            "slot_a_share", SLOT_A_SHARE, rules.min_slot_a_share, rules.max_slot_a_share, slots, order_matters
        ),
        Limit(
            "invalid_rate",
            INVALID_RATE,
            0,
            rules.max_invalid_rate,
            "The judge gave no clear verdict on {} of pairs",
        ),
    ]


def judge_checks(evidence: Evidence) -> list[Check]:
    cases, rules = evidence.scope.cases, evidence.rules
    flips, slots, invalid = (_limit_check(cases, limit) for limit in limits_of(rules))
    picks = _picks_check(cases, rules, evidence.controls)
    if picks.name == "controls" and picks.result == "pass" and weighted_picks(cases) < rules.min_picks:
        # A handful of picks says nothing about slots, and the controls were won from both.
        slots = slots.skipped()
    checks = [flips, slots, invalid, picks, chance_check(evidence), evidence.calibration]
    if rules.check_verbosity:
        checks.append(verbosity_check(length_bias(evidence.labelling.fair, evidence.scope.intervals)))
    return [check for check in checks if check]


def weighted_picks(cases: Cases) -> float:
    """Verdicts that picked a side, with a case's rows sharing its two verdicts."""
    return round(2 * total_weight(cases.by_case(SLOT_A_SHARE)), 9)


def nearly_always_ties(cases: Cases, rules: Rules) -> bool:
    """Such a judge looks perfectly stable, whether or not it reads the outputs."""
    told_apart = round(mean(cases.by_case(TOLD_APART)) or 0.0, 12)
    return told_apart <= FEW_TOLD_APART or (told_apart < 0.5 and weighted_picks(cases) < rules.min_picks)


def chance_check(evidence: Evidence) -> Check | None:
    """None without enough fairly drawn labels."""
    labelled = evidence.scope.cases_of(evidence.labelling.fair)
    winners = labelled.count_with(lambda pair: pair.best_label in SIDES)
    if winners < LABELLED_WINNERS:
        return None
    right, interval = estimate(labelled.by_case(RIGHT_PICKS), gate_interval)
    beats_chance = interval is not None and interval[0] > 0.5
    found = f"{percent(right)} of the judge's picks are right ({span(interval)})"
    return Check(
        name="agreement",
        about="judge",
        value=right,
        interval=interval,
        limit=0.5,
        result="pass" if beats_chance else "fail",
        detail=f"On {winners:,} cases with a labelled winner, {found if interval else 'the judge picks none'}, "
        f"which is {'better' if beats_chance else 'no better'} than chance.",
    )


def _limit_check(cases: Cases, limit: Limit) -> Check:
    value, interval = estimate(cases.by_case(limit.metric))
    two_sided = limit.metric is SLOT_A_SHARE
    check = Check(
        name=limit.name,
        about="judge",
        value=value,
        interval=interval,
        limit=(limit.low, limit.high) if two_sided else limit.high,
        result="skipped",
        detail="There is no verdict to measure.",
    )
    if value is None:
        return check
    # Weights such as a third must not carry a rate that sits on its limit over it.
    nearest = min(max(round(value, 12), limit.low), limit.high)
    found = limit.finding.format(percent_against(value, nearest))
    allowed = span((limit.low, limit.high)) if two_sided else f"at most {percent(limit.high)}"
    if limit.blocks:
        check.result = "pass" if nearest == round(value, 12) else "fail"
        check.detail = f"{found} (allowed: {allowed})."
    else:
        check.detail = f"{found}, which cannot sway a decision under `worst-case`."
    return check


def _picks_check(cases: Cases, rules: Rules, controls: Controls | None) -> Check:
    doubtful = nearly_always_ties(cases, rules)
    share = mean(cases.by_case(TOLD_APART))
    detail = f"{'Only ' if doubtful else ''}{percent(share or 0)} of the differing pairs have one winner in both orders."
    if doubtful and controls:
        return Check(
            name="controls",
            about="judge",
            value=controls.found,
            limit=controls.needed,
            result="pass" if controls.passed else "undecided",
            detail=f"{detail} The judge found {controls.found} of {controls.pairs} known winners "
            f"(needed: {controls.needed}).",
        )
    return Check(
        name="picks",
        about="judge",
        value=weighted_picks(cases),
        limit=rules.min_picks,
        result="undecided" if doubtful else "pass",
        detail="No pair differs." if share is None else detail,
    )
