"""The settings of the judge and its prompt."""

import re
from typing import Any

from pydantic import Field, field_validator

from bothways.section import RequestSettings, UserPath

_SECRET_FIELD = re.compile(
    r"(?i)[\w-]{0,40}"
    r"((?<!cache_)key|key_?id|(secret|password)[^']*|authorization|credentials|token|(?<=')headers)(?=':)"
)


class JudgeSettings(RequestSettings):
    judge: str | None = Field(None, description="The judge, such as `openai:MODEL`. There is no default.")
    judge_version: str | None = Field(
        None,
        description="Your version of a Python or script judge. Its verdicts are reused until you change it.",
    )
    rubric: str | None = Field(None, description="What makes an output better, as text.")
    rubric_file: UserPath | None = Field(None, description="A file that holds the rubric.")
    template: UserPath | None = Field(None, description="A Jinja file that replaces the whole prompt.")
    judge_params: dict[str, Any] = Field(
        {}, description="Extra fields for each request, such as `reasoning_effort`."
    )
    structured: bool | None = Field(
        None, description="Ask for structured output. Unset: yes, except with your own template."
    )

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
        return params
