"""Any Promptfoo provider as the judge. Promptfoo takes seconds to start, so calls are gathered in batches."""

import asyncio
import json
import os
import re
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, ValidationError

from bothways.errors import InputError, ServiceError, TransientError, first_problem
from bothways.http import failure
from bothways.judges.anthropic import MAX_TOKENS
from bothways.judges.base import REFUSAL, JudgeIdentity, Messages, Reply
from bothways.judges.language_model import ModelJudge
from bothways.judges.own_code import new_scope
from bothways.limits import MAX_REPLY_BYTES
from bothways.pairs.render import storable
from bothways.redact import redact
from bothways_promptfoo import batch
from bothways_promptfoo.evals import digest
from bothways_promptfoo.model import OWN_CODE, at

if TYPE_CHECKING:
    from bothways.settings import Settings

_BATCH = 1000
_GATHER_SECONDS = 0.1
# The variables by which Promptfoo's providers choose a server or a sampling setting.
_DECIDES = re.compile("_(BASE_URL|HOST|ENDPOINT|REGION|TEMPERATURE|TOP_P|MAX_(COMPLETION_)?TOKENS)$")
_STATUS = re.compile(r"\b(?:error|status|HTTP):? ([45]\d\d)\b", re.IGNORECASE)
_SCRIPT = re.compile(rf"(?<![\w-])({'|'.join(OWN_CODE)}):\S|\.[cm]?[jt]s\b")
_NO_KEY = re.compile("API key is not set", re.IGNORECASE)


class _Answer(BaseModel):
    output: Any = at("response", "output")
    error: str | None = None
    status: int | None = at("metadata", "http", "status")
    refused: bool = at("response", "isRefusal", default=False)
    finish_reason: str | None = at("response", "finishReason")
    input_tokens: int | None = at("response", "tokenUsage", "prompt")
    output_tokens: int | None = at("response", "tokenUsage", "completion")


class _Call(NamedTuple):
    messages: Messages
    result: "asyncio.Future[Any]"


class PromptfooJudge(ModelJudge):
    advice = "Check the provider's id and its key."

    def __init__(self, model: str, settings: "Settings") -> None:
        """It also needs the runner's and the adapter's settings, since Promptfoo makes the calls."""
        # Promptfoo has no one way to ask its providers for structured output.
        super().__init__(model, settings.model_copy(update={"structured": bool(settings.structured)}))
        self.sends_schema = False
        self._all_settings = settings
        self._provider = _provider(model, settings.judge_params)
        files = _files(model)
        scripted = _loads_script(model, files, settings.judge_params)
        declared = {"judge_version": settings.judge_version} if scripted and settings.judge_version else {}
        if scripted and not declared:
            self.cacheable, self.reuse_scope = False, new_scope()
        self.identity = JudgeIdentity(
            provider="promptfoo",
            model=_without_login(model),
            settings=settings.judge_params | declared,
            prompt=digest([self.prompt.digest, _variables(model), files]),
        )
        # A call in flight cannot be taken back, so a run that may stop early keeps its batches small.
        may_stop = settings.early_stop or settings.max_cost is not None
        self.in_flight = settings.concurrency * 2 if may_stop else max(_BATCH, settings.concurrency)
        self._waiting: list[_Call] = []
        self._sender: asyncio.Task[None] | None = None

    async def __aexit__(self, *error: object) -> None:
        if self._sender:
            self._sender.cancel()
            await asyncio.wait([self._sender])

    async def send(self, messages: Messages, structured: bool) -> Reply:
        call = _Call(messages, asyncio.get_running_loop().create_future())
        self._waiting.append(call)
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send_batches())
        try:
            return self._reply(_Answer.model_validate(await call.result))
        except ValidationError as error:
            raise ServiceError(f"Promptfoo wrote an odd result: {first_problem(error)}.") from None

    async def _send_batches(self) -> None:
        while self._waiting:
            await asyncio.sleep(_GATHER_SECONDS)
            calls, self._waiting = [call for call in self._waiting if not call.result.done()], []
            try:
                await self._send(calls)
            except Exception as error:
                for call in calls:
                    if not call.result.done():
                        call.result.set_exception(error)

    async def _send(self, calls: list[_Call]) -> None:
        unanswered = dict(enumerate(calls))
        if not unanswered:
            return
        prompts = [call.messages for call in calls]
        async with aclosing(batch.results(self._provider, prompts, self._all_settings)) as cells:
            async for cell in cells:
                if (call := unanswered.pop(cell["testIdx"], None)) and not call.result.done():
                    call.result.set_result(cell)
                if not unanswered:
                    return

    def _reply(self, answer: _Answer) -> Reply:
        if answer.output is None or answer.error:
            raise _failure(answer, self.identity.name)
        text = answer.output if isinstance(answer.output, str) else json.dumps(answer.output)
        if len(text) > MAX_REPLY_BYTES:
            raise ServiceError(f"{self.identity.name} sent over {MAX_REPLY_BYTES:,} bytes in one answer")
        finish = REFUSAL if answer.refused else answer.finish_reason
        return Reply(
            text=storable(text),
            input_tokens=answer.input_tokens,
            output_tokens=answer.output_tokens,
            finish_reason=finish,
        )


def _without_login(name: str) -> str:
    """A new password leaves the judge the same. `JudgeIdentity` hides what else an address may hold."""
    return name if "://" in name and "@" not in name else redact(name)


def _is_provider_file(name: str) -> bool:
    return name.startswith("file://") and name.endswith((".yaml", ".yml", ".json"))


def _loads_script(name: str, files: list[bytes], params: dict[str, Any]) -> bool:
    """Whether the id, a provider file or the parameters name code or a further file."""
    written = b" ".join(files).decode(errors="replace") if _is_provider_file(name) else name
    return bool(_SCRIPT.search(f"{written} {params}"))


def _provider(name: str, params: dict[str, Any]) -> Any:
    if not _is_provider_file(name):
        # Promptfoo would put a model's thinking, with the verdicts that it weighs, into the reply.
        config: dict[str, Any] = {"showThinking": False}
        if name.startswith("anthropic:") and "ANTHROPIC_MAX_TOKENS" not in os.environ:
            # Promptfoo's own limit of 1,024 tokens cuts off a model that thinks.
            config["max_tokens"] = MAX_TOKENS
        return {"id": name, "config": config | params}
    if params:
        raise InputError(f"judge_params does not reach a provider file. Move its values into {name}.")
    return name


def _variables(name: str) -> dict[str, str]:
    """A provider file may name any vendor."""
    vendor = name.partition(":")[0].upper()
    prefix = "" if vendor == "FILE" else vendor
    return {
        key: value for key, value in os.environ.items() if key.startswith(prefix) and _DECIDES.search(key)
    }


def _files(name: str) -> list[bytes]:
    """The script or provider file that the id names, as in `python:judge.py:ask` or `exec:sh judge.sh`."""
    vendor, _, rest = name.partition(":")
    named = rest.removeprefix("//") if vendor in OWN_CODE else name if _SCRIPT.search(name) else ""
    paths = map(Path, re.split(r"[\s:]", named))
    try:
        return [path.read_bytes() for path in paths if path.is_file()]
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _failure(answer: _Answer, where: str) -> InputError | ServiceError:
    said = redact(answer.error or "no output").partition("\n    at ")[0]
    if _NO_KEY.search(said):
        return InputError(f"{where}: {said.splitlines()[0]}")
    found = _STATUS.search(said)
    status = answer.status or (int(found[1]) if found else 0)
    if status >= 400:
        return failure(where, status, {}, said)
    return TransientError(f"{where} failed: {said[:500]}", timed_out="timed out" in said)
