"""The parts of Promptfoo's results that a comparison reads."""

from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field, ValidationError

from bothways.errors import InputError, first_problem
from bothways_promptfoo.documents import WRITE_JSON

M = TypeVar("M", bound=BaseModel)
# A figure that is only shown. The outputs are judged even where it is not a number.
Figure = Annotated[
    float | None, BeforeValidator(lambda value: value if isinstance(value, int | float) else None)
]

# The values of a cell's `failureReason`.
PASSED, ASSERTION_FAILED, ERRORED = 0, 1, 2

# Prefixes of the provider ids that name the user's own code.
OWN_CODE = ("file", "python", "golang", "ruby", "exec", "package")


def at(*path: str, default: Any = None) -> Any:
    return Field(default, validation_alias=AliasPath(*path))


class Cell(BaseModel):
    """One column's answer to one test."""

    test: int = Field(validation_alias="testIdx", ge=0)
    column: int = Field(validation_alias="promptIdx", ge=0)
    id: str | None = None
    repeat_group: str | None = at("repeatGroupId")
    vars: dict[str, Any] | None = at("testCase", "vars")
    description: Any = at("testCase", "description")
    metadata: dict[str, Any] | None = at("testCase", "metadata")
    own_provider: Any = at("testCase", "provider")
    canned_output: Any = at("testCase", "providerOutput")
    provider_id: str = at("provider", "id", default="")
    provider_label: str | None = at("provider", "label")
    prompt: Any = at("prompt", "raw")
    prompt_label: str = at("prompt", "label", default="")
    output: Any = at("response", "output")
    # The cell's own `error` also holds failed assertions, whose output is sound.
    provider_error: Any = at("response", "error")
    error: Any = None
    failure_reason: int | None = at("failureReason")
    unexpanded: Any = at("testCase", "options", "disableVarExpansion")
    response_metadata: Any = at("response", "metadata")
    cost: Figure = None
    milliseconds: Figure = at("latencyMs")
    cached: bool | None = at("response", "cached")
    outside_conversation: Any = at("testCase", "options", "disableConversationVar")
    only_providers: Any = at("testCase", "providers")
    only_prompts: Any = at("testCase", "prompts")

    @property
    def failed(self) -> bool:
        return bool(self.provider_error) or self.output is None

    @property
    def errored(self) -> bool:
        """Also true where only a grader failed. These are the results that `--retry-errors` runs again."""
        return self.failed or self.failure_reason == ERRORED

    @property
    def never_ran(self) -> bool:
        """An eval that runs out of time writes an error for each call that it did not get to."""
        return self.output is None and str(self.error).startswith("Evaluation exceeded max duration")


class Column(BaseModel):
    """One provider with one prompt."""

    provider: str = ""
    label: str = Field("", validation_alias=AliasChoices("label", "display"))
    template: str = Field("", validation_alias="raw")
    metrics: dict[str, Any] | None = None


class Head(BaseModel):
    id: str | None = at("evalId")
    columns: list[Column] = Field(
        [],
        validation_alias=AliasChoices(
            AliasPath("results", "prompts"), AliasPath("results", "table", "head", "prompts")
        ),
    )
    created: datetime | None = at("results", "timestamp")
    description: Any = at("config", "description")
    tags: Any = at("config", "tags")
    folder: str | None = at("config", "basePath")
    default_test: Any = at("config", "defaultTest")
    # Releases that do not save their options do not save a duration either.
    repeat: int | None = at("runtimeOptions", "repeat")
    # Saved only when the eval reaches its end.
    duration: float | None = at("results", "stats", "durationMs")
    # Set in the copies that a push writes.
    copy_of: str | None = at("config", "metadata", "bothways_copy", "of")
    pending_in_original: int | None = at("config", "metadata", "bothways_copy", "pending")


def parsed(model: type[M], value: Any, place: str) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise InputError(
            f"{place} is not as Promptfoo writes it ({first_problem(error)}). {WRITE_JSON}"
        ) from None
