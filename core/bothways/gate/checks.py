"""The gate's questions, each with its value, limit and result."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from bothways.measure.estimate import Estimated, Interval, Measured
from bothways.model import Decision

# `undecided`: the evidence allows neither answer. `skipped`: it played no part in the decision.
Result: TypeAlias = Literal["pass", "fail", "undecided", "skipped"]
# `must_reach`: a pass needs the interval's lower end to reach the line.
# `may_block`: a pass needs only that the interval does not lie wholly under the line.
Role: TypeAlias = Literal["must_reach", "may_block"]

CALIBRATION = "calibration"


class Check(BaseModel):
    name: str
    about: Literal["sample", "judge", "release"]
    value: float | None
    limit: float | Interval | None
    result: Result
    detail: str = Field(description="The finding, as a sentence.")
    interval: Interval | None = Field(
        None, description="The interval of the checked rate, with each case weighing the same."
    )

    @property
    def is_blocking(self) -> bool:
        return self.result in ("fail", "undecided")

    def skipped(self) -> "Check":
        return self.model_copy(update={"result": "skipped"})


class Reading(Measured):
    """One way to count the candidate's win rate, in which each case weighs the same."""

    title: str = Field(description="How it counts, in a few words.")
    category: str | None = Field(None, description="Set if it counts only this category.")
    win_rate: Estimated
    line: float | None
    role: Role
    result: Result


class Gate(BaseModel):
    decision: Decision
    decided_by: Literal["judge", "people"] = "judge"
    criterion: str | None = Field(
        None, description="With criteria: the one whose readings and next step are given."
    )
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


def span(interval: Interval | None) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}" if interval else "n/a"


def percent_against(share: float, limit: float) -> str:
    """With as many digits as it takes to tell a share from a limit that it is close to."""
    digits = next((n for n in range(1, 5) if f"{share:.{n}%}" != f"{limit:.{n}%}"), 1)
    return f"{share:.{digits}%}"


def with_result(result: Result, checks: Iterable[Check]) -> list[Check]:
    return [check for check in checks if check.result == result]


def skipped(checks: Iterable[Check]) -> list[Check]:
    return [check.skipped() for check in checks]
