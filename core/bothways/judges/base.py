"""What the runner needs of a judge."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, model_validator

from bothways.judges.own_code import is_replaced
from bothways.redact import with_each_text, with_public_urls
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
    # A digest of the template and rubric, or of a Python judge's file.
    prompt: str | None = None
    pinned_fingerprint: str | None = Field(
        None,
        exclude_if=lambda pinned: pinned is None,
        description="The fingerprint, if a credential that it depends on was removed from an address.",
    )

    @model_validator(mode="before")
    @classmethod
    def _without_credentials(cls, given: Any) -> Any:
        if not isinstance(given, dict) or (public := with_each_text(given, with_public_urls)) == given:
            return given
        return public | {"pinned_fingerprint": given.get("pinned_fingerprint") or _fingerprint(given)}

    @cached_property
    def fingerprint(self) -> str:
        return self.pinned_fingerprint or _fingerprint(self.model_dump())

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}" if self.model else self.provider


def _fingerprint(given: dict[str, Any]) -> str:
    """Stored verdicts and calibrations are filed under this hash, so its fields never change."""
    defaults: dict[str, Any] = {"provider": "", "model": "", "endpoint": None, "settings": {}, "prompt": None}
    fields = {name: given.get(name, default) for name, default in defaults.items()}
    return sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


class Judge(ABC):
    """Registered in the `bothways.judges` entry-point group, under its prefix in a JUDGE.

    The constructor checks its arguments and raises `InputError`. Connections open in `async with`.
    """

    identity: JudgeIdentity
    # Calls to keep in flight, for a judge that gathers them into batches. Replaces the setting.
    in_flight: int | None = None
    # False if `identity` cannot capture what decides the verdicts, as for code with no `judge_version`.
    cacheable = True
    # For such a judge, a token for this code in this process. Its verdicts are cached under it.
    reuse_scope = ""

    def __init__(self, model: str, settings: "Settings") -> None:
        """`model` is the part of a JUDGE after its prefix."""
        self.settings = settings

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        return None

    def may_continue(self, earlier_scope: str) -> bool:
        """Whether an interrupted run with this fingerprint, made under that scope, may be continued."""
        return not is_replaced(earlier_scope, self.reuse_scope)

    def reread(self, reply: Reply, presentation: Presentation) -> Verdict:
        """The verdict of a stored reply, as this version of bothways reads it."""
        return reply.verdict

    @abstractmethod
    def render(self, presentation: Presentation) -> Messages:
        """What is sent. With the fingerprint, it keys the verdict cache."""

    @abstractmethod
    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        """One attempt, within the `timeout` setting.

        `TransientError` is retried; another `ServiceError` leaves this presentation without a verdict;
        `InputError` (a refused key, an unknown model) stops the run.
        """
