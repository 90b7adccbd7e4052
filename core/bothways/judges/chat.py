"""What the judges that call a chat API over HTTP have in common."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import ValidationError
from yarl import URL

from bothways.errors import InputError, ServiceError, first_problem
from bothways.http import JsonClient
from bothways.judges.base import JudgeIdentity, Messages, Reply
from bothways.judges.failures import error_inside
from bothways.judges.language_model import ModelJudge
from bothways.judges.settings import JudgeSettings
from bothways.limits import MAX_REPLY_BYTES

_OWN_FIELDS = frozenset({"model", "messages", "system", "stream", "n"})


class Account(NamedTuple):
    base_url: str
    key: str
    headers: dict[str, str]
    key_variable: str


def endpoint_of(base_url: str) -> str:
    """The parts of a base URL that choose the server. A new password or query key leaves the judge the same."""
    return str(URL(base_url).with_user(None).with_query(None)).rstrip("/")


class ChatJudge(ModelJudge):
    provider: ClassVar[str]
    path: ClassVar[str]
    official_url: ClassVar[str]

    def __init__(self, model: str, settings: JudgeSettings) -> None:
        super().__init__(model, settings)
        if taken := sorted(_OWN_FIELDS & settings.judge_params.keys()):
            raise InputError(f"judge_params sets {', '.join(taken)}, which bothways sets itself. Remove it.")
        self.account = self.find_account()
        self._client = self._connect()
        self.identity = JudgeIdentity(
            provider=self.provider,
            model=model,
            endpoint=endpoint_of(self.account.base_url),
            settings=settings.judge_params,
            prompt=self.prompt.digest,
        )
        self.advice = (
            f"Check the model's name, {self.account.key_variable} and {self.provider.upper()}_BASE_URL."
        )

    @abstractmethod
    def find_account(self) -> Account:
        """From the provider's usual variables."""

    @abstractmethod
    def fields(self, messages: Messages, structured: bool) -> dict[str, Any]:
        """The request, with `judge_params` in it."""

    @abstractmethod
    def reply(self, answer: object) -> Reply:
        """With no verdict yet. Raises `ValidationError` for an answer of another shape."""

    async def __aenter__(self) -> Self:
        await self._client.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._client.__aexit__()

    async def send(self, messages: Messages, structured: bool) -> Reply:
        return await self.post(self.body(messages, structured))

    async def post(self, body: dict[str, Any]) -> Reply:
        self.require_key()
        answer = await self._client.request("POST", self.path, json=body)
        if error := error_inside(answer, str(self.identity.endpoint)):
            raise error
        return self.read(answer)

    def body(self, messages: Messages, structured: bool) -> dict[str, Any]:
        return {"model": self.identity.model, **self.fields(messages, structured)}

    def read(self, answer: object) -> Reply:
        try:
            return self.reply(answer)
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

    def _connect(self) -> JsonClient:
        base_url, key, headers, key_variable = self.account
        prefix = self.provider.upper()
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise InputError(f"{key_variable} holds a line break or an odd character. Paste it again.")
        client = JsonClient(
            base_url, headers=headers, secrets=[key], timeout=self.settings.timeout, max_bytes=MAX_REPLY_BYTES
        )
        if URL(base_url).user and "authorization" in headers:
            raise InputError(f"{prefix}_BASE_URL holds a password, and a key is set too. Keep one of them.")
        return client
