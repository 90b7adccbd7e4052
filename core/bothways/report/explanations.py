"""What a report holds about why the candidate lost. None of it enters a decision."""

from typing import Literal

from pydantic import BaseModel, Field

from bothways.model import OVERALL


class LossCauses(BaseModel):
    """Counts over the pairs that the candidate lost in both orders."""

    losses: int
    empty: int = Field(description="Losses in which the candidate's output is empty.")
    errors: int = Field(description="Losses in which only the candidate's output reads as an error message.")
    refusals: int = Field(description="Losses in which only the candidate's output reads as a refusal.")
    shorter: int = Field(
        description="Losses in which its output has under two thirds of the baseline's length."
    )
    longer: int = Field(
        description="Losses in which the baseline's output has under two thirds of its length."
    )
    others: int = Field(description="The other judged pairs, for comparison.")
    others_shorter: int
    others_longer: int


class Theme(BaseModel):
    title: str = Field(description="Written by a model.")
    count: int
    pairs: list[int] = Field(description="The pairs' places in `pairs.jsonl`, from 0.")


class ThemeGroup(BaseModel):
    """The themes of the losses or of the wins. A pair has one theme at most."""

    standing: Literal["loss", "win"]
    pairs: int
    themes: list[Theme] = []
    unmatched: int = Field(description="Pairs with no theme. With the themes' counts it adds up to `pairs`.")
    problem: str | None = Field(None, description="Why some pairs, or all, could not be given a theme.")


class Themes(BaseModel):
    """The result of `bothways explain`."""

    model: str
    criterion: str = OVERALL
    groups: list[ThemeGroup]

    def by_pair(self) -> dict[int, str]:
        """Each pair's theme, by its position."""
        return {at: theme.title for group in self.groups for theme in group.themes for at in theme.pairs}
