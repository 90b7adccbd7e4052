"""What a run is held to. Saved with the run before its first call."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from bothways.criteria import CriteriaSettings
from bothways.model import Policy, Release

Share = Annotated[float, Field(ge=0, le=1)]


class Rules(CriteriaSettings):
    policy: Policy = Field("tie", description="How flipped and unstable pairs count.")
    release: Release = Field("not-worse", description="What the candidate must show to pass.")
    margin: float = Field(0.05, ge=0, lt=0.5, description="How far under 0.5 `not-worse` draws its line.")
    accept_categories: list[str] = Field([], description="Categories that may be clearly worse.")
    require_categories: list[str] = Field([], description="Categories that must each pass by themselves.")
    min_cases: int = Field(50, ge=1, description="Fewer cases are `too_few`.")
    min_picks: int = Field(
        20, ge=1, description="With fewer verdicts for a side, a judge that mostly ties needs controls."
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

    @field_validator("accept_categories", "require_categories", mode="before")
    @classmethod
    def _one_name_or_several(cls, value: object) -> object:
        names = [value] if isinstance(value, str | int) else value
        return [str(name) for name in names] if isinstance(names, list | tuple) else names

    @model_validator(mode="after")
    def _without_contradiction(self) -> Self:
        if self.min_slot_a_share > self.max_slot_a_share:
            raise ValueError("min_slot_a_share is over max_slot_a_share; exchange them")
        if both := sorted({*self.accept_categories} & {*self.require_categories}):
            raise ValueError(f"{both[0]!r} is in accept_categories and in require_categories; keep it in one")
        if self.criteria and not self.gated:
            raise ValueError("no criterion is gated. Gate one, or audit the judge alone with --release none")
        return self

    @property
    def gated(self) -> list[str]:
        """The criteria that the decision covers."""
        return [name for name, criterion in self.criteria.items() if criterion.gated]

    def for_criterion(self, name: str) -> Self:
        """`better` is asked of the first gated criterion, and the others must not be worse."""
        if name not in self.criteria:
            return self
        usual = "not-worse" if self.release == "better" and name != self.gated[0] else self.release
        return self.model_copy(update={"release": self.criteria[name].release or usual})

    @property
    def line(self) -> float | None:
        """The release line; None when only the judge is audited."""
        if self.release == "none":
            return None
        return 0.5 - self.margin if self.release == "not-worse" else 0.5
