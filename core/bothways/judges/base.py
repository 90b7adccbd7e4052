"""What the runner needs of a judge."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import orjson
from pydantic import BaseModel, ConfigDict

from bothways.terms import Verdict

if TYPE_CHECKING:
    from bothways.settings import Settings

# `Reply.finish_reason` of a pair that does not fit the judge's context. It is INVALID and never cached.
TOO_LONG = "too_long"


class Presentation(NamedTuple):
    """All that a judge may see of a pair."""

    task: str
    a: str
    b: str
    reference: str | None = None


class Messages(NamedTuple):
    system: str
    user: str


@dataclass(slots=True, kw_only=True)
class Reply:
    verdict: Verdict
    # The reply as it came.
    text: str = ""
    served_model: str | None = None
    # All input tokens, the cached ones among them.
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    finish_reason: str | None = None
    # Set by the runner.
    seconds: float | None = None


class JudgeIdentity(BaseModel):
    """Everything about a judge that could change a verdict, and no secret."""

    model_config = ConfigDict(frozen=True)

    provider: str
    model: str
    endpoint: str | None = None
    settings: dict[str, Any] = {}
    # A digest of the template and rubric, or of a Python judge's source.
    prompt: str | None = None

    @cached_property
    def fingerprint(self) -> str:
        fields = self.model_dump(include=set(JudgeIdentity.model_fields))
        return sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}" if self.model else self.provider


class Judge(ABC):
    """Registered in the `bothways.judges` entry-point group, under its prefix in a JUDGE.

    The constructor checks its arguments and raises `InputError`. Connections open in `async with`.
    """

    identity: JudgeIdentity
    # Calls to keep in flight, for a judge that gathers them into batches. Replaces the setting.
    in_flight: int | None = None
    # False if `identity` cannot capture what decides the verdicts, so that none is reused.
    cacheable = True

    def __init__(self, model: str, settings: "Settings") -> None:
        """`model` is the part of a JUDGE after its prefix."""
        self.settings = settings

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        return None

    @abstractmethod
    def render(self, presentation: Presentation) -> Messages:
        """What is sent. With the fingerprint, it keys the verdict cache."""

    @abstractmethod
    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        """One attempt, within the `timeout` setting.

        `TransientError` is retried; another `ServiceError` leaves this presentation without a verdict;
        `InputError` (a refused key, an unknown model) stops the run.
        """
