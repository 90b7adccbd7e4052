"""OpenAI's Chat Completions API, and every server that speaks it."""

import os
import re
from typing import Any

from pydantic import BaseModel, Field

from bothways.judges.base import TOO_LONG, Messages, Presentation, Reply
from bothways.judges.chat import Account, ChatJudge
from bothways.judges.prompt import REPLY_SCHEMA
from bothways.judges.replies import FILTERED, REFUSAL, verdict_of

_FORMAT = {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": REPLY_SCHEMA}}
_AZURE = re.compile(r"https://[^/?#]+\.azure\.(com|us|cn)(/|$)")
_OPTIONAL_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
# A smaller count is no context window; it is a server that counts in some other way.
_SMALLEST_WINDOW = 2_040


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(BaseModel):
    # Missing where a content filter withheld it.
    message: _Message | None = None
    finish_reason: str | None = None


class _Cached(BaseModel):
    cached_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _Cached | None = None

    @property
    def output_tokens(self) -> int | None:
        """Some servers count a model's thinking in the total alone."""
        if self.total_tokens and self.prompt_tokens:
            return max(self.completion_tokens or 0, self.total_tokens - self.prompt_tokens)
        return self.completion_tokens


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None


class OpenAIJudge(ChatJudge):
    provider = "openai"
    path = "chat/completions"
    official_url = "https://api.openai.com/v1"

    def find_account(self) -> Account:
        base_url = os.environ.get("OPENAI_BASE_URL", "").strip() or self.official_url
        azure = _AZURE.match(base_url) or "api-version=" in base_url
        key = (
            (azure and os.environ.get("AZURE_OPENAI_API_KEY")) or os.environ.get("OPENAI_API_KEY", "")
        ).strip()
        headers = {header: os.environ.get(name, "").strip() for header, name in _OPTIONAL_HEADERS.items()}
        headers |= {"api-key": key} if azure else {"authorization": key and f"Bearer {key}"}
        return Account(base_url, key, {header: value for header, value in headers.items() if value})

    def fields(self, messages: Messages, structured: bool) -> dict[str, Any]:
        """No temperature and no token limit, which reasoning models reject."""
        system = [{"role": "system", "content": messages.system}] if messages.system else []
        fields: dict[str, Any] = {"messages": [*system, {"role": "user", "content": messages.user}]}
        if structured:
            fields["response_format"] = _FORMAT
        return fields | self.settings.judge_params

    def reply(self, answer: object, presentation: Presentation) -> Reply:
        completion = _Completion.model_validate(answer)
        choice, usage = completion.choices[0], completion.usage or _Usage()
        finish = TOO_LONG if _was_cut_to_fit(presentation, usage.prompt_tokens) else choice.finish_reason
        message = (
            _Message()
            if finish == FILTERED and not choice.message
            else _Message.model_validate(choice.message)
        )
        finish = REFUSAL if message.refusal else finish
        return Reply(
            verdict=verdict_of(message.text, finish, presentation),
            text=message.refusal or message.text,
            served_model=completion.model or None,
            input_tokens=usage.prompt_tokens,
            cached_tokens=usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None,
            output_tokens=usage.output_tokens,
            finish_reason=finish,
        )


def _was_cut_to_fit(presentation: Presentation, tokens: int | None) -> bool:
    """Ollama shortens a long prompt without saying so. A whole prompt has no fewer tokens than words."""
    if tokens is None or tokens < _SMALLEST_WINDOW:
        return False
    return len(presentation.a.split()) + len(presentation.b.split()) > tokens
