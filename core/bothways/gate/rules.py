"""What a run is held to. Saved with the run before its first call."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from bothways.terms import Policy, Release

Share = Annotated[float, Field(ge=0, le=1)]


class Rules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    policy: Policy = Field("tie", description="How flipped and unstable pairs count.")
    release: Release = Field("not-worse", description="What the candidate must show to pass.")
    margin: float = Field(0.05, ge=0, lt=0.5, description="How far under 0.5 `not-worse` draws its line.")
    min_cases: int = Field(50, ge=1, description="Fewer cases are `too_few`.")
    min_picks: int = Field(
        20, ge=1, description="Verdicts that must pick a side for the judge to be trusted."
    )
    max_flip_rate: Share = Field(0.15, description="Highest flip rate of a reliable judge.")
    min_slot_a_share: Share = Field(0.40, description="Lowest slot-A share of a reliable judge.")
    max_slot_a_share: Share = Field(0.60, description="Highest slot-A share of a reliable judge.")
    max_invalid_rate: Share = Field(0.05, description="Highest share of invalid pairs of a reliable judge.")
    check_verbosity: bool = Field(False, description="Refuse a judge whose labels show a liking for length.")
    check_length_controlled: bool = Field(
        False, description="Hold the length-controlled win rate to the release line too."
    )

    @field_validator("policy", "release", mode="before")
    @classmethod
    def _as_typed(cls, value: object) -> object:
        return "-".join(value.lower().replace("_", " ").split()) if isinstance(value, str) else value

    @field_validator("*", mode="before")
    @classmethod
    def _no_switch_for_a_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation in (int, float):
            raise ValueError("write a number")
        return value

    @model_validator(mode="after")
    def _slot_limits_in_order(self) -> Self:
        if self.min_slot_a_share > self.max_slot_a_share:
            raise ValueError("min_slot_a_share is over max_slot_a_share; exchange them")
        return self

    @property
    def line(self) -> float | None:
        """The release line; None when only the judge is audited."""
        return {"not-worse": 0.5 - self.margin, "better": 0.5, "none": None}[self.release]
