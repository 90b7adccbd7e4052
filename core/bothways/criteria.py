"""The questions that a run puts to its judge. The prompt needs their texts, and the gate their rules."""

import re
from typing import Any

from pydantic import Field, field_validator

from bothways.errors import InputError
from bothways.model import Release
from bothways.section import Section

# A name becomes part of a score's name, a JSON key and a column.
_NAME = re.compile(r"[a-z][a-z0-9_]{0,23}")
MAX_CRITERIA = 12


class Criterion(Section):
    text: str = Field("", description="The question. Empty for the ready criterion of this name.")
    release: Release | None = Field(None, description="Its own release rule; null for the run's.")
    gated: bool = Field(True, description="False if it is shown and plays no part in the decision.")


class CriteriaSettings(Section):
    criteria: dict[str, Criterion] = Field(
        {}, description='Questions that are judged apart, by name: `tone = "Which is kinder?"`.'
    )

    @field_validator("criteria", mode="before")
    @classmethod
    def _by_plain_names(cls, given: Any) -> Any:
        named = criteria_as_tables(given)
        if not isinstance(named, dict):
            return named
        if len(named) > MAX_CRITERIA:
            raise ValueError(f"a run takes at most {MAX_CRITERIA} criteria. Join some, or make two runs")
        for name in named:
            if not _NAME.fullmatch(name):
                raise ValueError(
                    f"{name[:40]!r} cannot name a criterion. Write NAME=TEXT, with a name of up to 24 "
                    "letters, digits and underscores that starts with a letter"
                )
        return named


def criteria_as_tables(given: Any) -> Any:
    """From any form that a user may give: one name, a list of names, or names with their texts or tables."""
    if isinstance(given, str | list | tuple):
        given = {name: {} for name in ([given] if isinstance(given, str) else map(str, given))}
    if not isinstance(given, dict):
        return given
    tables = {
        re.sub(r"[\s-]+", "_", str(name).strip().lower()): {"text": value}
        if isinstance(value, str)
        else value
        for name, value in given.items()
    }
    if len(tables) < len(given):
        raise InputError(f"Two of the criteria {', '.join(map(str, given))} have the same name. Rename one.")
    return tables
