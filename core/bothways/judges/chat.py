"""What the judges that call a chat API over HTTP have in common."""

import re
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

from yarl import URL

from bothways.errors import InputError, ServiceError
from bothways.http import JsonClient, RefusedError
from bothways.judges.base import TOO_LONG, Judge, JudgeIdentity, Messages, Presentation, Reply
from bothways.judges.prompt import Prompt
from bothways.limits import MAX_REPLY_BYTES

if TYPE_CHECKING:
    from bothways.settings import Settings


class ChatJudge(Judge):
    provider: ClassVar[str]
    path: ClassVar[str]

    def __init__(
        self, model: str, settings: "Settings", base_url: str, key: str, headers: dict[str, str]
    ) -> None:
        super().__init__(model, settings)
        self.prompt = Prompt(settings)
        self.structured = self.prompt.structured
        self._client = JsonClient(
            base_url, headers=headers, secrets=[key], timeout=settings.timeout, max_bytes=MAX_REPLY_BYTES
        )
        self.identity = JudgeIdentity(
            provider=self.provider,
            model=model,
            endpoint=str(URL(base_url).with_user(None).with_query(None)).rstrip("/"),
            settings=settings.judge_params,
            prompt=self.prompt.digest,
        )

    async def __aenter__(self) -> Self:
        await self._client.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._client.__aexit__()

    def render(self, presentation: Presentation) -> Messages:
        return self.prompt.render(presentation)

    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        try:
            answer = await self._client.request("POST", self.path, json=self.body(messages))
        except RefusedError as error:
            if error.status in (401, 403, 404):
                raise InputError(str(error)) from None
            if re.search("context.length|too long", error.body):
                return Reply(verdict="INVALID", text=str(error), finish_reason=TOO_LONG)
            raise
        try:
            return self.read(answer, presentation)
        except (LookupError, TypeError):
            raise ServiceError("The judge's answer has an unknown shape.") from None

    @abstractmethod
    def body(self, messages: Messages) -> dict[str, Any]: ...

    @abstractmethod
    def read(self, answer: Any, presentation: Presentation) -> Reply: ...
