"""Gate limits that rest on one judge's measured floor."""

from collections.abc import Sequence
from math import ceil, floor
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from bothways.errors import GateError, InputError
from bothways.gate.checks import Check, percent
from bothways.gate.decision import CALIBRATION
from bothways.gate.rules import Rules
from bothways.measure.agreement import is_right
from bothways.measure.figures import measure
from bothways.measure.intervals import Interval, rate
from bothways.resolve.outcomes import JudgedPair

MIN_PAIRS, MIN_CASES = 30, 10
# The share of clear wins that a judge must find in both orders.
MIN_FOUND = 2 / 3

# Each variant's wins are checked apart, once it has this many.
_SIDE_PAIRS = 5
# Real suites hold closer pairs than a labelled set does.
_HEADROOM = 0.05
_FLIP_CAP, _SLOT_CAPS = 0.20, (0.35, 0.65)


class Limits(BaseModel):
    """The rules that a calibration sets. The caps hold for an edited file too."""

    model_config = ConfigDict(extra="forbid")

    max_flip_rate: float = Field(ge=0, le=_FLIP_CAP)
    min_slot_a_share: float = Field(ge=_SLOT_CAPS[0], le=0.5)
    max_slot_a_share: float = Field(ge=0.5, le=_SLOT_CAPS[1])


class Floor(BaseModel):
    """The judge on pairs with a labelled clear winner, where it has no excuse to flip."""

    pairs: int
    cases: int
    found: float = Field(description="The share of those winners that it picked in both orders.")
    found_interval: Interval
    flip_rate: float
    flip_rate_interval: Interval
    slot_a_share: float | None
    slot_a_share_interval: Interval | None
    invalid_rate: float


class Calibration(BaseModel):
    schema_version: Literal[1] = 1
    judge: str
    judge_fingerprint: str
    served_models: list[str]
    run: str
    limits: Limits
    derivation: list[str]
    floor: Floor


def staleness_check(calibration: Calibration, fingerprint: str) -> Check:
    current = calibration.judge_fingerprint == fingerprint
    made_for = f"{calibration.judge} ({calibration.judge_fingerprint})"
    return Check(
        name=CALIBRATION,
        about="judge",
        value=None,
        limit=None,
        result="pass" if current else "undecided",
        detail=f"The calibration belongs to this judge, {made_for}."
        if current
        else f"The calibration is stale: it belongs to {made_for}, and this judge's fingerprint is {fingerprint}.",
    )


def require_enough(clear: Sequence[JudgedPair], chosen: int = 0) -> None:
    cases = len({pair.case for pair in clear})
    if len(clear) < MIN_PAIRS or cases < MIN_CASES:
        left_out = (
            f" {chosen:,} labels sit on pairs picked for being inconsistent, and do not count."
            if chosen
            else ""
        )
        raise InputError(
            f"Calibration needs {MIN_PAIRS} pairs with a labelled clear winner, from {MIN_CASES} cases or more, "
            f"and has {len(clear)} from {cases}.{left_out} "
            "Fill a `label` column, or label a run with `bothways review --sample 50`."
        )


def measure_floor(clear: Sequence[JudgedPair]) -> Floor:
    found = rate((pair.case, is_right(pair)) for pair in clear)
    return Floor(**dict(measure(clear, "tie")), found=found.value, found_interval=found.interval)


def refuse_bad_judge(clear: Sequence[JudgedPair], measured: Floor) -> None:
    if objections := [*_on_winners(clear, measured), *_on_order(measured)]:
        raise GateError(
            "\n".join(
                [
                    "The judge is refused, and no calibration was written.",
                    *(f"- {each}" for each in objections),
                ]
            )
        )


def _on_winners(clear: Sequence[JudgedPair], measured: Floor) -> list[str]:
    objections = []
    if measured.found < MIN_FOUND:
        objections.append(
            f"It misses clear wins: it finds {percent(measured.found)} of {measured.pairs:,} "
            f"(needed: {percent(MIN_FOUND)})."
        )
    else:
        # Where one variant is nearly always better, a judge could score well by some mark of that variant.
        for side in ("baseline", "candidate"):
            found = [is_right(pair) for pair in clear if pair.best_label == side]
            if len(found) >= _SIDE_PAIRS and 2 * sum(found) < len(found):
                objections.append(
                    f"It misses the {side}'s wins: it finds {sum(found)} of {len(found)} (needed: half)."
                )
    right, ends = rate(
        (pair.case, is_right(pair)) for pair in clear if pair.outcome in ("baseline", "candidate")
    )
    if ends is None:
        objections.append("It is no better than chance: it never picks one winner in both orders.")
    elif ends[0] <= 0.5:
        objections.append(
            f"It is no better than chance: {percent(right)} of the winners that it picks are right "
            f"({_span(ends)}), where a coin gets half."
        )
    return objections


def _on_order(measured: Floor) -> list[str]:
    objections = []
    if measured.flip_rate > _FLIP_CAP:
        objections.append(
            f"It flips on {percent(measured.flip_rate)} of clear winners (allowed: {percent(_FLIP_CAP)})."
        )
    if measured.slot_a_share is not None and not _SLOT_CAPS[0] <= measured.slot_a_share <= _SLOT_CAPS[1]:
        objections.append(
            f"Its slot-A share is {percent(measured.slot_a_share)} (allowed: {_span(_SLOT_CAPS)})."
        )
    if measured.invalid_rate > (most := Rules().max_invalid_rate):
        objections.append(
            f"{percent(measured.invalid_rate)} of the pairs are invalid (allowed: {percent(most)})."
        )
    return objections


def derive_limits(measured: Floor) -> tuple[Limits, list[str]]:
    """The limits of an accepted judge, and how each came about."""
    assert measured.slot_a_share_interval
    low, high = measured.slot_a_share_interval
    limits = Limits(
        max_flip_rate=min(_FLIP_CAP, ceil(100 * (measured.flip_rate_interval[1] + _HEADROOM)) / 100),
        min_slot_a_share=max(_SLOT_CAPS[0], floor(100 * (min(low, 0.5) - _HEADROOM)) / 100),
        max_slot_a_share=min(_SLOT_CAPS[1], ceil(100 * (max(high, 0.5) + _HEADROOM)) / 100),
    )
    return limits, [
        f"On {measured.pairs:,} pairs with a labelled clear winner, from {measured.cases:,} cases, the judge finds "
        f"{percent(measured.found)} of the winners ({_span(measured.found_interval)}).",
        f"Its floor flip rate is {percent(measured.flip_rate)} ({_span(measured.flip_rate_interval)}). "
        f"max_flip_rate = {limits.max_flip_rate}: the upper end plus {_HEADROOM}, rounded up, at most {_FLIP_CAP}.",
        f"Its slot-A share is {percent(measured.slot_a_share)} ({_span((low, high))}). "
        f"min_slot_a_share = {limits.min_slot_a_share} and max_slot_a_share = {limits.max_slot_a_share}: that interval "
        f"and 0.5, widened by {_HEADROOM}, rounded outward, within {_SLOT_CAPS[0]} to {_SLOT_CAPS[1]}.",
    ]


def _span(interval: Interval) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"
