"""Gate limits that rest on one judge's measured floor."""

from collections.abc import Collection, Mapping, Sequence
from math import ceil, floor
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from bothways.errors import GateError, InputError
from bothways.gate.checks import CALIBRATION, Check, percent, span
from bothways.gate.rules import Rules
from bothways.measure.agreement import is_right
from bothways.measure.estimate import Estimated, MaybeEstimated, Measured
from bothways.measure.figures import measure
from bothways.measure.intervals import rate
from bothways.model import OVERALL
from bothways.resolve.outcomes import JudgedPair

MIN_PAIRS, MIN_CASES = 30, 10
# The share of clear wins that a judge must find in both orders.
MIN_FOUND = 2 / 3

# Each variant's wins are checked apart, once it has this many.
_SIDE_PAIRS = 5
# Real suites hold closer pairs than a labelled set does.
_HEADROOM = 0.05
# No calibration sets looser limits than these.
_FLIP_CAP = 0.20
_SLOT_CAPS = (0.35, 0.65)


class Limits(BaseModel):
    """The rules that a calibration sets. The caps hold for an edited file too."""

    model_config = ConfigDict(extra="forbid")

    max_flip_rate: float = Field(ge=0, le=_FLIP_CAP)
    min_slot_a_share: float = Field(ge=_SLOT_CAPS[0], le=0.5)
    max_slot_a_share: float = Field(ge=0.5, le=_SLOT_CAPS[1])


class Floor(Measured):
    """The judge on pairs with a labelled clear winner, where it has no excuse to flip."""

    pairs: int
    cases: int
    found: Estimated = Field(description="The share of those winners that it picked in both orders.")
    flip_rate: Estimated
    slot_a_share: MaybeEstimated
    invalid_rate: float


class Calibrated(BaseModel):
    """The limits for one criterion, and how they came about."""

    limits: Limits
    derivation: list[str]
    floor: Floor


class Calibration(Calibrated):
    schema_version: Literal[1] = 1
    judge: str
    judge_fingerprint: str
    served_models: list[str]
    served_by_member: dict[str, list[str]] = Field(
        {}, description="For a panel, by each member's fingerprint."
    )
    run: str
    criteria: dict[str, Calibrated] = Field(
        {}, description="Each criterion that had enough labels. The top level repeats the first of them."
    )


def staleness_check(
    calibration: Calibration, fingerprint: str, served: Mapping[str, Collection[str]]
) -> Check:
    """A calibration holds for one fingerprint, and for the model versions that served its run.

    `served` has the versions of each member of a panel, by its fingerprint, or those of a single judge under "".
    """
    made_for = f"{calibration.judge} ({calibration.judge_fingerprint})"
    stale = None
    if calibration.judge_fingerprint != fingerprint:
        stale = f"it belongs to {made_for}, and this judge's fingerprint is {fingerprint}"
    for member, versions in served.items():
        # A member that the calibration's run never had to ask has no version to hold it to.
        known = calibration.served_by_member.get(member) if member else calibration.served_models
        if known and not stale and (new := sorted({*versions} - {*known})):
            stale = f"it was made on {', '.join(known)}, and {', '.join(new)} served this run"
    return Check(
        name=CALIBRATION,
        about="judge",
        value=None,
        limit=None,
        result="undecided" if stale else "pass",
        detail=f"The calibration is stale: {stale}."
        if stale
        else f"The calibration belongs to this judge, {made_for}.",
    )


def calibrate(clear: Sequence[JudgedPair], criterion: str = OVERALL) -> Calibrated:
    """`clear` are the pairs with a labelled clear winner. Raises `GateError` for a bad judge."""
    measured = measure_floor(clear)
    refuse_bad_judge(clear, measured, criterion)
    limits, derivation = derive_limits(measured)
    return Calibrated(limits=limits, derivation=derivation, floor=measured)


def are_enough(clear: Sequence[JudgedPair]) -> bool:
    return len(clear) >= MIN_PAIRS and len({pair.case for pair in clear}) >= MIN_CASES


def require_enough(clear: Sequence[JudgedPair], chosen: int = 0, sampled: int = 0) -> None:
    """For the error's advice: `chosen` counts the labels outside a random sample, and `sampled` the cases in one."""
    cases = len({pair.case for pair in clear})
    if not are_enough(clear):
        size = max(50, 10 * ceil(1.3 * sampled * MIN_PAIRS / max(len(clear), MIN_PAIRS // 4) / 10))
        left_out = f" {chosen:,} labels are not part of a random sample, and do not count." if chosen else ""
        raise InputError(
            f"Calibration needs {MIN_PAIRS} pairs with a labelled clear winner, from {MIN_CASES} cases or more, "
            f"and has {len(clear)} from {cases}.{left_out} "
            f"Fill a `label` column, or label a run with `bothways review --sample {size}`."
        )


def measure_floor(clear: Sequence[JudgedPair]) -> Floor:
    found = rate((pair.case, is_right(pair)) for pair in clear)
    return Floor(**dict(measure(clear, "tie")), found=found)


def refuse_bad_judge(clear: Sequence[JudgedPair], measured: Floor, criterion: str = OVERALL) -> None:
    if objections := [*_objections_on_winners(clear, measured), *_objections_on_order(measured)]:
        raise GateError(
            "\n".join(
                [
                    f"The judge is refused{criterion and ' on ' + criterion}, and no calibration was written.",
                    *(f"- {each}" for each in objections),
                ]
            )
        )


def _objections_on_winners(clear: Sequence[JudgedPair], measured: Floor) -> list[str]:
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
            f"({span(ends)}), where a coin gets half."
        )
    return objections


def _objections_on_order(measured: Floor) -> list[str]:
    objections = []
    if measured.flip_rate > _FLIP_CAP:
        objections.append(
            f"It flips on {percent(measured.flip_rate)} of clear winners (allowed: {percent(_FLIP_CAP)})."
        )
    if measured.slot_a_share is not None and not _SLOT_CAPS[0] <= measured.slot_a_share <= _SLOT_CAPS[1]:
        objections.append(
            f"Its slot-A share is {percent(measured.slot_a_share)} (allowed: {span(_SLOT_CAPS)})."
        )
    if measured.invalid_rate > (most := Rules().max_invalid_rate):
        objections.append(
            f"{percent(measured.invalid_rate)} of the pairs are invalid (allowed: {percent(most)})."
        )
    return objections


def derive_limits(measured: Floor) -> tuple[Limits, list[str]]:
    """The limits of an accepted judge, and how each came about."""
    assert measured.slot_a_share_interval and measured.flip_rate_interval
    low, high = measured.slot_a_share_interval
    limits = Limits(
        max_flip_rate=min(_FLIP_CAP, ceil(100 * (measured.flip_rate_interval[1] + _HEADROOM)) / 100),
        min_slot_a_share=max(_SLOT_CAPS[0], floor(100 * (min(low, 0.5) - _HEADROOM)) / 100),
        max_slot_a_share=min(_SLOT_CAPS[1], ceil(100 * (max(high, 0.5) + _HEADROOM)) / 100),
    )
    return limits, [
        f"On {measured.pairs:,} pairs with a labelled clear winner, from {measured.cases:,} cases, the judge finds "
        f"{percent(measured.found)} of the winners ({span(measured.found_interval)}).",
        f"Its floor flip rate is {percent(measured.flip_rate)} ({span(measured.flip_rate_interval)}). "
        f"max_flip_rate = {limits.max_flip_rate}: the upper end plus {_HEADROOM}, rounded up, at most {_FLIP_CAP}.",
        f"Its slot-A share is {percent(measured.slot_a_share)} ({span((low, high))}). "
        f"min_slot_a_share = {limits.min_slot_a_share} and max_slot_a_share = {limits.max_slot_a_share}: that interval "
        f"and 0.5, widened by {_HEADROOM}, rounded outward, within {_SLOT_CAPS[0]} to {_SLOT_CAPS[1]}.",
    ]
