"""Anthropic's Messages API."""

import os
import re
from functools import partial
from typing import Any

from pydantic import BaseModel

from bothways.errors import InputError, ServiceError
from bothways.judges.base import REFUSAL, SCHEMA_FAILED, TOO_LONG, Messages, Reply
from bothways.judges.chat import Account, ChatJudge
from bothways.judges.prefix_cache import CACHEABLE_CHARACTERS, PrefixCache
from bothways.judges.settings import JudgeSettings

# The API demands a limit, and a model's thinking counts toward it.
MAX_TOKENS = 8192
_LOWER_LIMIT = re.compile(rf"max_tokens: {MAX_TOKENS} > (\d+)")
# The default prompt is the same in both orders up to the first of these tags. Its task's tag has the code.
_SHARED_START = re.compile(r"<task_(\w{8})>\n.*?\n\n(?=<(?:context|output)_a_\1>)", re.DOTALL)
_ASKED_FOR_REASONING = "Set `template` to a prompt that asks only for the verdict, or choose another model."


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


class _StopDetails(BaseModel):
    category: str | None = None
    explanation: str | None = None

    @property
    def text(self) -> str:
        advice = _ASKED_FOR_REASONING if self.category == "reasoning_extraction" else None
        refusal = f"Anthropic refused the request ({self.category or 'no category'})."
        return " ".join(filter(None, [refusal, self.explanation, advice]))


class _Message(BaseModel):
    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None
    usage: _Usage | None = None


class AnthropicJudge(ChatJudge):
    provider = "anthropic"
    path = "v1/messages"
    official_url = "https://api.anthropic.com"

    def __init__(self, model: str, settings: JudgeSettings) -> None:
        super().__init__(model, settings)
        self._max_tokens = MAX_TOKENS
        self._prefixes = PrefixCache()
        self._output_config = settings.judge_params.get("output_config", {})
        if not isinstance(self._output_config, dict):
            raise InputError('output_config in judge_params must be a table. Write it as { effort = "low" }.')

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
        return Account(
            base_url, key, headers, "ANTHROPIC_API_KEY" if api_key or not key else "ANTHROPIC_AUTH_TOKEN"
        )

    def adapt_to(self, error: ServiceError) -> bool:
        if lower := _LOWER_LIMIT.search(str(error)):
            self._max_tokens = int(lower[1])
        return lower is not None or super().adapt_to(error)

    async def send(self, messages: Messages, structured: bool) -> Reply:
        shared = len(messages.user) > CACHEABLE_CHARACTERS and _SHARED_START.match(messages.user)
        # A short task is not worth making the second order wait for the first.
        if not shared or shared.end() < CACHEABLE_CHARACTERS:
            return await super().send(messages, structured)
        return await self._prefixes.send(
            shared[0], partial(self._send_split, messages, structured, shared.end())
        )

    async def _send_split(self, messages: Messages, structured: bool, at: int, marked: bool) -> Reply:
        body = self.body(messages, structured)
        if marked:
            body["messages"][0]["content"] = [
                _cached(messages.user[:at]),
                {"type": "text", "text": messages.user[at:]},
            ]
        return await self.post(body)

    def fields(self, messages: Messages, structured: bool) -> dict[str, Any]:
        fields = {"max_tokens": self._max_tokens, "messages": [{"role": "user", "content": messages.user}]}
        fields |= self.settings.judge_params
        if messages.system:
            long = len(messages.system) >= CACHEABLE_CHARACTERS
            fields["system"] = [_cached(messages.system)] if long else messages.system
        if structured:
            fields["output_config"] = {
                "format": {"type": "json_schema", "schema": self.prompt.schema}
            } | self._output_config
        return fields

    def reply(self, answer: object) -> Reply:
        message = _Message.model_validate(answer)
        text = "".join(block.text for block in message.content if block.type == "text")
        finish = TOO_LONG if message.stop_reason == "model_context_window_exceeded" else message.stop_reason
        if finish == REFUSAL:
            text = (message.stop_details or _StopDetails()).text
        elif finish == SCHEMA_FAILED:
            text = "The model's reply did not match the schema. If that keeps happening, set `structured = false`."
        usage = message.usage
        return Reply(
            text=text,
            served_model=message.model,
            input_tokens=usage.all_input_tokens if usage else None,
            cached_tokens=usage.cache_read_input_tokens if usage else None,
            cache_write_tokens=usage.cache_creation_input_tokens if usage else None,
            output_tokens=usage.output_tokens if usage else None,
            finish_reason=finish,
        )


def _cached(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}
