"""What the runner needs of a judge."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, model_validator

from bothways.errors import InputError, ServiceError
from bothways.judges.own_code import is_replaced
from bothways.judges.questions import needs_context
from bothways.judges.settings import JudgeSettings
from bothways.model import Verdict
from bothways.redact import with_each_text, with_public_urls

# The values of `Reply.finish_reason` that make a reply INVALID. Its text then gives the cause.
TOO_LONG = "too_long"
REJECTED = "rejected"
EMPTY = "empty"
SCHEMA_FAILED = "schema_enforcement_failed"
FILTERED = "content_filter"
REFUSAL = "refusal"
# These causes may be gone by the next run, so such a reply is never cached.
NEVER_CACHED = frozenset({TOO_LONG, REJECTED, EMPTY, SCHEMA_FAILED})


class NotFoundError(InputError):
    """A 404. It mostly means a wrong model or address, but a router may also find no server for one text."""


class RejectedError(ServiceError):
    """A 4xx answer. Only the answers to other pairs can show whether this pair or the request is at fault."""


class Presentation(NamedTuple):
    """All that a judge may see of a pair."""

    task: str
    a: str
    b: str
    reference: str | None = None
    # What was retrieved for both outputs, and for each alone.
    context: str | None = None
    a_context: str | None = None
    b_context: str | None = None

    @property
    def contexts(self) -> tuple[str | None, str | None, str | None]:
        return self.context, self.a_context, self.b_context


class Messages(NamedTuple):
    system: str
    user: str


@dataclass(slots=True, kw_only=True)
class Reply:
    # With criteria, the verdict on the first of them.
    verdict: Verdict = "INVALID"
    # By criterion; empty where there is none.
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    # The reply as it came.
    text: str = ""
    served_model: str | None = None
    # All input tokens, including those read from the provider's cache and those written to it.
    input_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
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
    members: list["JudgeIdentity"] = Field(
        [], exclude_if=lambda members: not members, description="A panel's judges, in the order of asking."
    )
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
        if self.members:
            return " + ".join(self.member_names)
        return f"{self.provider}:{self.model}" if self.model else self.provider

    @property
    def member_names(self) -> list[str]:
        """A name for each member of a panel. Equal names, such as those of two lambdas, are numbered."""
        names = [member.name for member in self.members]
        return [f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names, 1)]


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
    # The text of each criterion that the judge answers, by its name.
    criteria: Mapping[str, str] = MappingProxyType({})
    # Calls to keep in flight, for a judge that gathers them into batches. Replaces the setting.
    in_flight: int | None = None
    # False if `identity` cannot capture what decides the verdicts, as for code with no `judge_version`.
    cacheable = True
    # For such a judge, a token for this code in this process. Its verdicts are cached under it.
    reuse_scope = ""

    def __init__(self, model: str, settings: JudgeSettings) -> None:
        """`model` is the part of a JUDGE after its prefix."""
        self.settings = settings

    @property
    def members(self) -> "list[Judge]":
        """The judges that are asked: a panel's members, or else this one."""
        return [self]

    @property
    def needs_context(self) -> bool:
        return needs_context(self.criteria)

    def writer(self) -> "Judge | None":
        """The same language model, asked for free text. None if there is no such model."""
        return None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        return None

    def may_continue(self, earlier_scope: str) -> bool:
        """Whether an interrupted run with this fingerprint, made under that scope, may be continued."""
        return not is_replaced(earlier_scope, self.reuse_scope)

    def may_reuse(self, reply: Reply, messages: Messages) -> bool:
        """False for a stored reply that says nothing about its pair, which is then asked again."""
        return reply.finish_reason not in NEVER_CACHED

    @abstractmethod
    def render(self, presentation: Presentation) -> Messages:
        """What is sent. With the fingerprint, it keys the verdict cache."""

    @abstractmethod
    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        """One attempt, within the `timeout` setting.

        `TransientError` is retried; `RejectedError` makes the pair invalid if others are answered;
        another `ServiceError` leaves this presentation without a verdict;
        `InputError` (a refused key, an unknown model) stops the run.
        """
