"""OpenAI's Chat Completions API, and every server that speaks it."""

import os
from typing import TYPE_CHECKING, Any

from bothways.judges.base import Messages, Presentation, Reply
from bothways.judges.chat import ChatJudge
from bothways.judges.parse import read_verdict
from bothways.judges.prompt import REPLY_SCHEMA

if TYPE_CHECKING:
    from bothways.settings import Settings

_FORMAT = {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": REPLY_SCHEMA}}


class OpenAIJudge(ChatJudge):
    provider = "openai"
    path = "chat/completions"

    def __init__(self, model: str, settings: "Settings") -> None:
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        base_url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
        super().__init__(model, settings, base_url, key, {"authorization": f"Bearer {key}"} if key else {})

    def body(self, messages: Messages) -> dict[str, Any]:
        turns = [{"role": role, "content": text} for role, text in messages._asdict().items() if text]
        body = {"model": self.identity.model, "messages": turns}
        return body | ({"response_format": _FORMAT} if self.structured else {}) | self.settings.judge_params

    def read(self, answer: Any, presentation: Presentation) -> Reply:
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        text = choice["message"]["content"] or ""
        return Reply(
            verdict=read_verdict(text, presentation),
            text=text,
            served_model=answer.get("model"),
            input_tokens=usage.get("prompt_tokens"),
            output_tokens=usage.get("completion_tokens"),
            finish_reason=choice.get("finish_reason"),
        )
