"""What the sections of the settings have in common. Each package declares its own section."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from bothways.errors import InputError, nearest

M = TypeVar("M", bound=BaseModel)

# In bothways.toml, a relative one starts at that file's folder.
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _no_switch_for_a_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation in (int, float):
            raise ValueError("write a number")
        return value


class RequestSettings(Section):
    """For every request, to a judge or to a platform."""

    timeout: float = Field(180, gt=0, description="Seconds that one request may take.")
    retries: int = Field(6, ge=0, description="Further attempts after a failed request.")


def validated(model: type[M], values: dict[str, Any], place: str) -> M:
    """Raises an `InputError` that names `place`, the setting and the fix."""
    for key, value in values.items():
        if key not in model.model_fields:
            raise InputError(f"{place}: {_unknown(key, value, model)}")
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{place}: {problem_in(error)}") from None


def problem_in(error: ValidationError) -> str:
    first = error.errors()[0]
    # A table may hold a key, so it is never shown.
    value = "" if isinstance(first["input"], dict) else f" = {first['input']!r}"
    setting = ".".join(map(str, first["loc"])) + value
    return ": ".join(filter(None, [setting, f"{first['msg'].removeprefix('Value error, ')}."]))


def _unknown(key: str, value: object, model: type[BaseModel]) -> str:
    from difflib import get_close_matches

    if isinstance(value, dict) and not get_close_matches(key, model.model_fields, cutoff=0.8):
        return f"there is no table [{key}]. Put its keys at the top level."
    return f"there is no setting {key!r}. Nearest: {nearest(key, model.model_fields)}."
