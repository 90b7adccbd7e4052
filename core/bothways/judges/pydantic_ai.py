"""Any model that Pydantic AI can reach, such as those of Bedrock and Vertex."""

import asyncio
from typing import Any, Self, cast

from bothways.errors import InputError, TransientError, missing_extra
from bothways.http import failure
from bothways.judges.base import FILTERED, JudgeIdentity, Messages, Reply
from bothways.judges.chat import endpoint_of
from bothways.judges.language_model import ModelJudge
from bothways.judges.settings import JudgeSettings
from bothways.redact import redact

try:
    from pydantic_ai import ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart, exceptions
    from pydantic_ai.direct import model_request
    from pydantic_ai.models import ModelRequestParameters, infer_model
    from pydantic_ai.output import OutputObjectDefinition
except ModuleNotFoundError:
    raise missing_extra("pydantic-ai", "A pydantic-ai: judge") from None

_ADVICE = "Check the model's name and its provider's credentials."


class PydanticAIJudge(ModelJudge):
    advice = _ADVICE

    def __init__(self, model: str, settings: JudgeSettings) -> None:
        super().__init__(model, settings)
        try:
            self._model = infer_model(model)
        except Exception as error:
            # A missing SDK, key or region: each provider raises a class of its own.
            raise InputError(f"pydantic-ai:{model}: {redact(str(error))} {_ADVICE}") from None
        if not self._model.profile.get("supports_json_schema_output", False):
            self.sends_schema = False
        schema = OutputObjectDefinition(self.prompt.schema, name="verdict", strict=True)
        self._with_schema = ModelRequestParameters(output_mode="native", output_object=schema)
        self.identity = JudgeIdentity(
            provider="pydantic-ai",
            model=model,
            endpoint=self._model.base_url and endpoint_of(self._model.base_url),
            # Headers carry keys.
            settings={
                name: value for name, value in settings.judge_params.items() if name != "extra_headers"
            },
            prompt=self.prompt.digest,
        )

    async def __aenter__(self) -> Self:
        await self._model.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._model.__aexit__(None, None, None)

    async def send(self, messages: Messages, structured: bool) -> Reply:
        try:
            return _reply(await self._request(messages, structured))
        except exceptions.ContentFilterError as error:
            return Reply(text=redact(error.message), finish_reason=FILTERED)

    async def _request(self, messages: Messages, structured: bool) -> ModelResponse:
        system = [SystemPromptPart(messages.system)] if messages.system else []
        # The runner retries, and counts each attempt against the rate limits.
        options = {"max_retries": 0, "timeout": self.settings.timeout} | self.settings.judge_params
        try:
            async with asyncio.timeout(self.settings.timeout):
                return await model_request(
                    self._model,
                    [ModelRequest(parts=[*system, UserPromptPart(messages.user)])],
                    model_settings=cast(Any, options),
                    model_request_parameters=self._with_schema if structured else None,
                    instrument=False,
                )
        except exceptions.ContentFilterError:
            raise
        except Exception as error:
            raise _translated(error, self.identity.name) from None


def _translated(error: Exception, where: str) -> Exception:
    if isinstance(error, exceptions.ModelHTTPError):
        return failure(where, error.status_code, error.headers or {}, redact(str(error.body)))
    if 300 <= (status := getattr(error.__cause__, "status_code", None) or 0) < 400:
        return InputError(f"{where} redirects with {status}. Set its base URL to the final address.")
    if isinstance(error, exceptions.UserError) or "Credential" in type(error).__name__:
        return InputError(f"{where}: {redact(str(error))} {_ADVICE}")
    timed_out = any("Timeout" in type(each).__name__ for each in (error, error.__cause__))
    return TransientError(f"{where} failed: {redact(repr(error))}", timed_out=timed_out)


def _reply(response: ModelResponse) -> Reply:
    text, finish = response.text or "", response.finish_reason
    if finish == "error":
        raise TransientError(f"{response.model_name} broke off its reply with an error.")
    if finish == FILTERED:
        text = f"The provider withheld the reply: {response.provider_details or 'it gave no cause'}."
    return Reply(
        text=text,
        served_model=response.model_name,
        input_tokens=response.usage.input_tokens,
        cached_tokens=response.usage.cache_read_tokens,
        cache_write_tokens=response.usage.cache_write_tokens,
        output_tokens=response.usage.output_tokens,
        finish_reason=finish,
    )
