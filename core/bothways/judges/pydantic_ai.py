"""Any model that Pydantic AI can reach, such as those of Bedrock and Vertex."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Any, Self, cast

from bothways.errors import InputError, ServiceError, TransientError, missing_extra
from bothways.http import failure
from bothways.judges.base import JudgeIdentity, Messages, Presentation, Reply
from bothways.judges.chat import StructuredOutput, endpoint_of
from bothways.judges.failures import settle
from bothways.judges.prompt import REPLY_SCHEMA, Prompt
from bothways.judges.replies import FILTERED, TextJudge, verdict_of
from bothways.redact import redact

try:
    from pydantic_ai import ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart, exceptions
    from pydantic_ai.direct import model_request
    from pydantic_ai.models import ModelRequestParameters, infer_model
    from pydantic_ai.output import OutputObjectDefinition
except ModuleNotFoundError:
    raise missing_extra("pydantic-ai", "A pydantic-ai: judge") from None

if TYPE_CHECKING:
    from bothways.settings import Settings

_ADVICE = "Check the model's name and its provider's credentials."
_NATIVE = ModelRequestParameters(
    output_mode="native", output_object=OutputObjectDefinition(REPLY_SCHEMA, name="verdict", strict=True)
)


class PydanticAIJudge(TextJudge):
    def __init__(self, model: str, settings: "Settings") -> None:
        super().__init__(model, settings)
        self._prompt = Prompt(settings)
        try:
            self._model = infer_model(model)
        except Exception as error:
            # A missing SDK, key or region: each provider raises a class of its own.
            raise InputError(f"pydantic-ai:{model}: {redact(str(error))} {_ADVICE}") from None
        native = self._model.profile.get("supports_json_schema_output", False)
        self._output = StructuredOutput(self._prompt.structured and native)
        self.identity = JudgeIdentity(
            provider="pydantic-ai",
            model=model,
            endpoint=self._model.base_url and endpoint_of(self._model.base_url),
            # Headers carry keys.
            settings={
                name: value for name, value in settings.judge_params.items() if name != "extra_headers"
            },
            prompt=self._prompt.digest,
        )

    async def __aenter__(self) -> Self:
        await self._model.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._model.__aexit__(None, None, None)

    def render(self, presentation: Presentation) -> Messages:
        return self._prompt.render(presentation)

    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        try:
            response = await self._output.ask(partial(self._request, messages))
        except exceptions.ContentFilterError as error:
            return Reply(verdict="INVALID", text=redact(error.message), finish_reason=FILTERED)
        except ServiceError as error:
            return settle(error, _ADVICE, self.settings.judge_params)
        return _reply(response, presentation)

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
                    model_request_parameters=_NATIVE if structured else None,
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
    return TransientError(f"{where} failed: {redact(repr(error))}")


def _reply(response: ModelResponse, presentation: Presentation) -> Reply:
    text, finish = response.text or "", response.finish_reason
    if finish == "error":
        raise TransientError(f"{response.model_name} broke off its reply with an error.")
    return Reply(
        verdict=verdict_of(text, finish, presentation),
        text=text,
        served_model=response.model_name,
        input_tokens=response.usage.input_tokens,
        cached_tokens=response.usage.cache_read_tokens,
        output_tokens=response.usage.output_tokens,
        finish_reason=finish,
    )
