"""The gate's questions, each with its value, limit and result."""

from typing import Literal

from pydantic import BaseModel, Field

from bothways.gate.rules import Rules
from bothways.measure.figures import Figures
from bothways.measure.intervals import Interval
from bothways.model import Decision


class Check(BaseModel):
    name: str
    about: Literal["sample", "judge", "release"]
    value: float | None
    limit: float | Interval | None
    # `undecided`: the evidence allows neither answer. `skipped`: it played no part in the decision.
    result: Literal["pass", "fail", "undecided", "skipped"]
    detail: str = Field(description="The finding, as a sentence.")
    interval: Interval | None = Field(
        None, description="The interval of the checked rate, with each case weighing the same."
    )

    def skipped(self) -> "Check":
        return self.model_copy(update={"result": "skipped"})


class Reading(BaseModel):
    """One way to count the candidate's win rate, in which each case weighs the same."""

    title: str = Field(description="How it counts, in a few words.")
    category: str | None = Field(None, description="Set if it counts only this category.")
    win_rate: float
    win_rate_interval: Interval
    line: float | None
    # `must_reach`: a pass needs its lower end at the line. `may_block`: it fails if wholly under the line.
    role: Literal["must_reach", "may_block"]
    result: Literal["pass", "fail", "undecided", "skipped"]


class Gate(BaseModel):
    decision: Decision
    decided_by: Literal["judge", "people"] = "judge"
    checks: list[Check]
    reading: Reading | None = Field(None, description="The win rate on which the decision was made.")
    readings: list[Reading] = Field([], description="Every win rate that the gate looked at.")
    reason: str
    next_step: str
    more_cases: int | None = Field(None, description="About how many more cases would settle the decision.")
    more_labels: int | None = Field(None, description="About how many more labelled cases would settle it.")
    detectable_drop: float | None = Field(
        None, description="Under `no-regression`: the drop in the win rate that is caught four times in five."
    )


class Controls(BaseModel):
    """Pairs whose winner is known by construction. They never enter the win rate."""

    pairs: int
    found: int = Field(description="Pairs in which the judge picked the known winner in both orders.")
    needed: int

    @property
    def passed(self) -> bool:
        return self.found >= self.needed


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def cases_check(cases: int, rules: Rules) -> Check:
    return Check(
        name="cases",
        about="sample",
        value=cases,
        limit=rules.min_cases,
        result="pass" if cases >= rules.min_cases else "fail",
        detail=f"{cases:,} {'case' if cases == 1 else 'cases'}, of the {rules.min_cases} that a decision needs.",
    )


def bias_checks(figures: Figures, rules: Rules, controls: Controls | None) -> list[Check]:
    slots = _within(
        "slot_a_share",
        figures.slot_a_share,
        (rules.min_slot_a_share, rules.max_slot_a_share),
        "The judge picked the output shown first in {} of its picks",
    )
    vouched = figures.picks < rules.min_picks and controls is not None and controls.passed
    return [
        _within(
            "flip_rate",
            figures.flip_rate,
            rules.max_flip_rate,
            "The winner changed with the order in {} of pairs",
        ),
        # A handful of picks says nothing about slots, and the controls were won from both.
        slots.skipped() if vouched else slots,
        _within(
            "invalid_rate",
            figures.invalid_rate,
            rules.max_invalid_rate,
            "The judge gave no clear verdict on {} of pairs",
        ),
        _picks_check(figures.picks, rules, controls),
    ]


def _within(name: str, value: float | None, limit: float | Interval, finding: str) -> Check:
    low, high = limit if isinstance(limit, tuple) else (0, limit)
    allowed = f"{percent(low)} to {percent(high)}" if isinstance(limit, tuple) else f"at most {percent(high)}"
    return Check(
        name=name,
        about="judge",
        value=value,
        limit=limit,
        result="skipped" if value is None else "pass" if low <= value <= high else "fail",
        detail="No verdict to measure."
        if value is None
        else f"{finding.format(percent(value))} (allowed: {allowed}).",
    )


def _picks_check(picks: int, rules: Rules, controls: Controls | None) -> Check:
    detail = f"{picks:,} verdicts picked a side (needed: {rules.min_picks})."
    if picks < rules.min_picks and controls:
        return Check(
            name="controls",
            about="judge",
            value=controls.found,
            limit=controls.needed,
            result="pass" if controls.passed else "undecided",
            detail=f"Only {detail} The judge found {controls.found} of {controls.pairs} known winners "
            f"(needed: {controls.needed}).",
        )
    result: Literal["pass", "undecided"] = "pass" if picks >= rules.min_picks else "undecided"
    return Check(
        name="picks", about="judge", value=picks, limit=rules.min_picks, result=result, detail=detail
    )
