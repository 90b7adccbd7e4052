"""Anthropic's Messages API."""

import os
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from bothways.errors import InputError
from bothways.judges.base import TOO_LONG, Messages, Presentation, Reply
from bothways.judges.chat import Account, ChatJudge
from bothways.judges.prompt import REPLY_SCHEMA
from bothways.judges.replies import verdict_of

if TYPE_CHECKING:
    from bothways.settings import Settings

_FORMAT = {"type": "json_schema", "schema": REPLY_SCHEMA}
# The API demands a limit, and a model's thinking counts toward it.
_MAX_TOKENS = 8192
# About 1,000 tokens. The API caches no short prefix.
_CACHEABLE_CHARACTERS = 4000


class _Block(BaseModel):
    type: str
    text: str = ""


class _Usage(BaseModel):
    input_tokens: int
    output_tokens: int
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None

    @property
    def all_input_tokens(self) -> int:
        return (
            self.input_tokens + (self.cache_creation_input_tokens or 0) + (self.cache_read_input_tokens or 0)
        )


class _Message(BaseModel):
    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


class AnthropicJudge(ChatJudge):
    provider = "anthropic"
    path = "v1/messages"
    official_url = "https://api.anthropic.com"

    def __init__(self, model: str, settings: "Settings") -> None:
        super().__init__(model, settings)
        self._output_config = settings.judge_params.get("output_config", {})
        if not isinstance(self._output_config, dict):
            raise InputError('output_config in judge_params is no table. Write it as { effort = "low" }.')

    def find_account(self) -> Account:
        base_url = os.environ.get("ANTHROPIC_BASE_URL", "").strip() or self.official_url
        api_key = os.environ.get("ANTHROPIC_API_KEY", "").strip()
        key = api_key or os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        headers = {"anthropic-version": "2026-10-21"}
        if key:
            headers["authorization"] = f"Bearer {key}"
        if api_key and base_url.rstrip("/") != self.official_url:
            # Some other servers know only this older header.
            headers["x-api-key"] = api_key
        return Account(base_url, key, headers)

    def fields(self, messages: Messages, structured: bool) -> dict[str, Any]:
        fields = {"max_tokens": _MAX_TOKENS, "messages": [{"role": "user", "content": messages.user}]}
        fields |= self.settings.judge_params
        if messages.system:
            fields["system"] = _system(messages.system)
        if structured:
            fields["output_config"] = {"format": _FORMAT} | self._output_config
        return fields

    def reply(self, answer: object, presentation: Presentation) -> Reply:
        message = _Message.model_validate(answer)
        text = "".join(block.text for block in message.content if block.type == "text")
        finish = TOO_LONG if message.stop_reason == "model_context_window_exceeded" else message.stop_reason
        usage = message.usage
        return Reply(
            verdict=verdict_of(text, finish, presentation),
            text=text,
            served_model=message.model,
            input_tokens=usage.all_input_tokens if usage else None,
            cached_tokens=usage.cache_read_input_tokens if usage else None,
            output_tokens=usage.output_tokens if usage else None,
            finish_reason=finish,
        )


def _system(text: str) -> str | list[dict[str, Any]]:
    if len(text) < _CACHEABLE_CHARACTERS:
        return text
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
