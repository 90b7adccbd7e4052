"""The questions that a run puts to its judge. The prompt needs their texts, and the gate their rules."""

import re
from typing import Any

from pydantic import Field, field_validator, model_validator

from bothways.section import Section
from bothways.terms import Release

# A name becomes part of a score's name, a JSON key and a column.
_NAME = re.compile(r"[a-z][a-z0-9_]{0,23}")
MAX_CRITERIA = 12


class Criterion(Section):
    text: str = Field("", description="The question. Empty for the ready criterion of this name.")
    release: Release | None = Field(None, description="Its own release rule; null for the run's.")
    gated: bool = Field(True, description="False if it is shown and plays no part in the decision.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return {"text": value} if isinstance(value, str) else value


class CriteriaSettings(Section):
    criteria: dict[str, Criterion] = Field(
        {}, description='Questions that are judged apart, by name: `tone = "Which is kinder?"`.'
    )

    @field_validator("criteria", mode="before")
    @classmethod
    def _by_plain_names(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            given = dict.fromkeys(map(str, given), "")
        if not isinstance(given, dict):
            return given
        named = {re.sub(r"[\s-]+", "_", str(name).strip().lower()): value for name, value in given.items()}
        if len(named) < len(given):
            raise ValueError("two criteria have the same name. Rename one")
        if len(named) > MAX_CRITERIA:
            raise ValueError(f"a run takes at most {MAX_CRITERIA} criteria. Join some, or make two runs")
        for name in named:
            if not _NAME.fullmatch(name):
                raise ValueError(
                    f"{name[:40]!r} cannot name a criterion. Write NAME=TEXT, with a name of up to 24 "
                    "letters, digits and underscores that starts with a letter"
                )
        return named
