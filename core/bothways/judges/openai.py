"""OpenAI's Chat Completions API, and every server that speaks it."""

import os
import re
from typing import Any

from pydantic import BaseModel, Field

from bothways.errors import InputError, ServiceError
from bothways.http import RefusedError
from bothways.judges.base import FILTERED, REFUSAL, Messages, Reply
from bothways.judges.chat import Account, ChatJudge

_AZURE = re.compile(r"https://[^/?#]+\.azure\.(com|us|cn)(/|$)")
_OPTIONAL_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_AZURE_KEYS = ("AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY")
_ONLY_RESPONSES = re.compile(
    r"only supported in v1/responses|not a chat model|chatCompletion operation does not work", re.IGNORECASE
)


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
    cache_write_tokens: int | None = None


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
        azure = _is_azure(base_url)
        names = (name for name in _AZURE_KEYS if azure and os.environ.get(name, "").strip())
        variable = next(names, "OPENAI_API_KEY")
        key = os.environ.get(variable, "").strip()
        # An Entra token is a JWT, and Azure's own examples pass it where the key would go.
        bearer = not azure or variable == _AZURE_KEYS[0] or key.startswith("eyJ")
        headers = {header: os.environ.get(name, "").strip() for header, name in _OPTIONAL_HEADERS.items()}
        headers |= {"authorization": key and f"Bearer {key}"} if bearer else {"api-key": key}
        return Account(base_url, key, {header: value for header, value in headers.items() if value}, variable)

    def adapt_to(self, error: ServiceError) -> bool:
        if isinstance(error, RefusedError) and _ONLY_RESPONSES.search(error.body):
            provider = "azure-responses" if _is_azure(self.account.base_url) else "openai-responses"
            raise InputError(
                f"{error} If only the Responses API serves this model, use "
                f"--judge pydantic-ai:{provider}:{self.identity.model}, with the `pydantic-ai` extra."
            ) from None
        return super().adapt_to(error)

    def fields(self, messages: Messages, structured: bool) -> dict[str, Any]:
        """No temperature and no token limit, which reasoning models reject."""
        system = [{"role": "system", "content": messages.system}] if messages.system else []
        fields: dict[str, Any] = {"messages": [*system, {"role": "user", "content": messages.user}]}
        if structured:
            schema = {"name": "verdict", "strict": True, "schema": self.prompt.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        return fields | self.settings.judge_params

    def reply(self, answer: object) -> Reply:
        completion = _Completion.model_validate(answer)
        choice, usage = completion.choices[0], completion.usage or _Usage()
        finish, cache = choice.finish_reason, usage.prompt_tokens_details
        # Gemini appends the cause, as in "content_filter: PROHIBITED_CONTENT".
        if finish and finish.startswith(FILTERED):
            text, finish = f"The provider's filter withheld the reply ({finish}).", FILTERED
        elif (message := choice.message or _Message.model_validate(None)).refusal:
            text, finish = message.refusal, REFUSAL
        else:
            text = message.text
        return Reply(
            text=text,
            served_model=completion.model or None,
            input_tokens=usage.prompt_tokens,
            cached_tokens=cache.cached_tokens if cache else None,
            cache_write_tokens=cache.cache_write_tokens if cache else None,
            output_tokens=usage.output_tokens,
            finish_reason=finish,
        )


def _is_azure(base_url: str) -> bool:
    return bool(_AZURE.match(base_url)) or "api-version=" in base_url
