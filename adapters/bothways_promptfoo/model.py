"""The parts of Promptfoo's results that a comparison reads."""

from typing import Any, TypeVar

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from bothways.errors import InputError
from bothways_promptfoo.documents import WRITE_JSON

M = TypeVar("M", bound=BaseModel)


def _at(*path: str, default: Any = None) -> Any:
    return Field(default, validation_alias=AliasPath(*path))


class Cell(BaseModel):
    """One column's answer to one test."""

    test: int = Field(validation_alias="testIdx", ge=0)
    column: int = Field(validation_alias="promptIdx", ge=0)
    id: str | None = None
    repeat_group: str | None = _at("repeatGroupId")
    vars: dict[str, Any] | None = _at("testCase", "vars")
    description: Any = _at("testCase", "description")
    metadata: dict[str, Any] | None = _at("testCase", "metadata")
    own_provider: Any = _at("testCase", "provider")
    canned_output: Any = _at("testCase", "providerOutput")
    provider_id: str = _at("provider", "id", default="")
    provider_label: str | None = _at("provider", "label")
    prompt: Any = _at("prompt", "raw")
    prompt_label: str = _at("prompt", "label", default="")
    output: Any = _at("response", "output")
    # The cell's own `error` also holds failed assertions, whose output is sound.
    provider_error: Any = _at("response", "error")


class Column(BaseModel):
    """One provider with one prompt."""

    provider: str = ""
    label: str = Field("", validation_alias=AliasChoices("label", "display"))
    template: str = Field("", validation_alias="raw")


class Head(BaseModel):
    id: str | None = _at("evalId")
    columns: list[Column] = Field(
        [],
        validation_alias=AliasChoices(
            AliasPath("results", "prompts"), AliasPath("results", "table", "head", "prompts")
        ),
    )
    folder: str | None = _at("config", "basePath")
    # Set in the copies that a push writes.
    copy_of: str | None = _at("config", "metadata", "bothways_copy", "of")


def parsed(model: type[M], value: Any, place: str) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{place} is not as Promptfoo writes it ({field}: {first['msg']}). {WRITE_JSON}"
        ) from None
