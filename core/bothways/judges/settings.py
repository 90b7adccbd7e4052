"""The settings of the judge and its prompt."""

import re
from typing import Any, Self

from pydantic import Field, field_validator

from bothways.criteria import CriteriaSettings
from bothways.section import RequestSettings, UserPath

PROMPT_SETTINGS = ("rubric", "rubric_file", "template", "judge_params")
_SECRET_FIELD = re.compile(
    r"(?i)[\w-]{0,40}"
    r"((?<!cache_)key|key_?id|(secret|password)[^']*|authorization|credentials|token|(?<=')headers)(?=':)"
)


class JudgeSettings(RequestSettings, CriteriaSettings):
    judge: str | list[str] | None = Field(
        None, description="The judge, such as `openai:MODEL`, or a list for a panel. There is no default."
    )
    judge_version: str | None = Field(
        None,
        description="Your version of a Python or script judge. Its verdicts are reused until you change it.",
    )
    rubric: str | None = Field(None, description="What makes an output better, as text.")
    rubric_file: UserPath | None = Field(None, description="A file that holds the rubric.")
    template: UserPath | None = Field(None, description="A Jinja file that replaces the whole prompt.")
    judge_params: dict[str, Any] = Field(
        {},
        description="Extra fields for each request, such as `reasoning_effort`. A table named as a judge is for it alone.",
    )
    structured: bool | None = Field(
        None, description="Ask for structured output. Unset: yes, except with your own template."
    )

    def for_judge(self, name: str) -> Self:
        """With the `judge_params` for all judges, and those in the table of this name."""
        common = {key: value for key, value in self.judge_params.items() if ":" not in key}
        return self.model_copy(update={"judge_params": common | self.judge_params.get(name, {})})

    @field_validator("judge")
    @classmethod
    def _list_of_one_as_a_name(cls, judge: str | list[str] | None) -> str | list[str] | None:
        return next(iter(judge), None) if isinstance(judge, list) and len(judge) < 2 else judge

    @field_validator("judge_version", mode="before")
    @classmethod
    def _number_as_text(cls, version: object) -> object:
        return str(version) if isinstance(version, int | float) else version

    @field_validator("judge_params")
    @classmethod
    def _holds_no_key(cls, params: dict[str, Any]) -> dict[str, Any]:
        if field := _SECRET_FIELD.search(repr(params)):
            raise ValueError(
                f"{field[0]} would be stored and reported, so no key belongs here. Use the provider's variable"
            )
        for name, value in params.items():
            if ":" in name and not isinstance(value, dict):
                raise ValueError(f"{name} names a judge. Write its fields as a table, as in {{ seed = 1 }}")
        return params
