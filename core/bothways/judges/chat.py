"""What the judges that call a chat API over HTTP have in common."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

from pydantic import ValidationError
from yarl import URL

from bothways.errors import InputError, ServiceError, first_problem
from bothways.http import JsonClient
from bothways.judges.base import JudgeIdentity, Messages, Presentation, Reply
from bothways.judges.failures import error_inside, may_reject_format, settle
from bothways.judges.prompt import Prompt
from bothways.judges.replies import TextJudge
from bothways.limits import MAX_REPLY_BYTES

if TYPE_CHECKING:
    from bothways.settings import Settings

T = TypeVar("T")

_OWN_FIELDS = frozenset({"model", "messages", "system", "stream", "n"})


class Account(NamedTuple):
    base_url: str
    key: str
    headers: dict[str, str]


def endpoint_of(base_url: str) -> str:
    """The parts of a base URL that choose the server. A new password or query key leaves the judge the same."""
    return str(URL(base_url).with_user(None).with_query(None)).rstrip("/")


class StructuredOutput:
    """Asked for unless the server rejects it. Once accepted it is kept, so that requests stay alike."""

    def __init__(self, wanted: bool) -> None:
        # None until the server has accepted or rejected it.
        self._in_use = None if wanted else False

    async def ask(self, request: Callable[[bool], Awaitable[T]]) -> T:
        if self._in_use is not None:
            return await request(self._in_use)
        try:
            answer = await request(True)
        except ServiceError as error:
            if self._in_use or not may_reject_format(error):
                raise
            answer = await request(False)
            self._in_use = bool(self._in_use)
        else:
            self._in_use = True
        return answer


class ChatJudge(TextJudge):
    provider: ClassVar[str]
    path: ClassVar[str]
    official_url: ClassVar[str]

    def __init__(self, model: str, settings: "Settings") -> None:
        super().__init__(model, settings)
        if taken := sorted(_OWN_FIELDS & settings.judge_params.keys()):
            raise InputError(f"judge_params sets {', '.join(taken)}, which bothways sets itself. Remove it.")
        self.prompt = Prompt(settings)
        self._output = StructuredOutput(self.prompt.structured)
        self.account = self.find_account()
        self._client = self._connect()
        self.identity = JudgeIdentity(
            provider=self.provider,
            model=model,
            endpoint=endpoint_of(self.account.base_url),
            settings=settings.judge_params,
            prompt=self.prompt.digest,
        )
        self.advice = "Check the model's name, {0}_API_KEY and {0}_BASE_URL.".format(self.provider.upper())

    @abstractmethod
    def find_account(self) -> Account:
        """From the provider's usual variables."""

    @abstractmethod
    def fields(self, messages: Messages, structured: bool) -> dict[str, Any]:
        """The request, with `judge_params` in it."""

    @abstractmethod
    def reply(self, answer: object, presentation: Presentation) -> Reply:
        """Raises `ValidationError` for an answer of another shape."""

    async def __aenter__(self) -> Self:
        await self._client.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._client.__aexit__()

    def render(self, presentation: Presentation) -> Messages:
        return self.prompt.render(presentation)

    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        self.require_key()
        try:
            return self.read(await self._output.ask(partial(self._post, messages)), presentation)
        except ServiceError as error:
            return settle(error, self.advice, self.settings.judge_params)

    def body(self, messages: Messages, structured: bool) -> dict[str, Any]:
        return {"model": self.identity.model, **self.fields(messages, structured)}

    def read(self, answer: object, presentation: Presentation) -> Reply:
        try:
            return self.reply(answer, presentation)
        except ValidationError as error:
            raise ServiceError(
                f"{self.identity.endpoint} answered in an unknown shape ({first_problem(error)}). "
                + self.advice
            ) from None

    def require_key(self) -> None:
        """Checked at the first call, since a dry run and a run of stored verdicts need no key."""
        if not self.account.key and self.identity.endpoint == self.official_url:
            prefix = self.provider.upper()
            raise InputError(
                f"{self.identity.name} has no key. Set {prefix}_API_KEY, or {prefix}_BASE_URL to your server."
            )

    async def _post(self, messages: Messages, structured: bool) -> object:
        answer = await self._client.request("POST", self.path, json=self.body(messages, structured))
        if error := error_inside(answer, str(self.identity.endpoint)):
            raise error
        return answer

    def _connect(self) -> JsonClient:
        base_url, key, headers = self.account
        prefix = self.provider.upper()
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise InputError(f"{prefix}_API_KEY holds a line break or an odd character. Paste it again.")
        client = JsonClient(
            base_url, headers=headers, secrets=[key], timeout=self.settings.timeout, max_bytes=MAX_REPLY_BYTES
        )
        if URL(base_url).user and "authorization" in headers:
            raise InputError(f"{prefix}_BASE_URL holds a password, and a key is set too. Keep one of them.")
        return client
