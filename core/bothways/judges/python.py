"""A judge that is a Python function."""

import asyncio
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from enum import Enum
from functools import partial, reduce
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

import orjson
from anyio import CapacityLimiter, to_thread
from pydantic_core import to_json

from bothways.errors import BothwaysError, InputError, ServiceError, TransientError, nearest
from bothways.judges.base import JudgeIdentity, Messages, Presentation, RejectedError, Reply
from bothways.judges.own_code import file_digest, new_scope, scope_of, source_digest
from bothways.judges.questions import CONTEXTS, contexts_for, criteria_of
from bothways.judges.replies import TextJudge
from bothways.judges.settings import PROMPT_SETTINGS, JudgeSettings
from bothways.limits import MAX_REPLY_BYTES
from bothways.redact import redact

# Matched by name, since each client library has classes of its own.
_TRANSIENT = re.compile("Timeout|Connect|RateLimit|Overloaded|Unavailable|InternalServer")


class PythonJudge(TextJudge):
    def __init__(self, model: str | Callable[..., Any], settings: JudgeSettings) -> None:
        """`model` is FILE:FUNCTION, or the function itself."""
        if isinstance(model, str):
            name, self._function, digest = _load(model)
        else:
            name, self._function, digest = _name_of(model), model, source_digest(model)
        super().__init__(name, settings)
        if unused := [setting for setting in PROMPT_SETTINGS if getattr(settings, setting)]:
            raise InputError(
                f"The Python judge {name} writes its own prompt, so {unused[0]} has no effect. Unset it."
            )
        self.criteria = criteria_of(settings)
        # The further parameters that the function takes, and whether it requires each.
        self._parameters = _optional_parameters(self._function, name, with_criteria=bool(self.criteria))
        self._contexts = self._parameters.keys() & CONTEXTS
        if self.needs_context and not self._contexts:
            raise InputError(f"Faithfulness needs the context. Give the judge {name} a parameter `context`.")
        self._is_async = inspect.iscoroutinefunction(self._function)
        declared = {"judge_version": settings.judge_version} if settings.judge_version else {}
        if self.criteria:
            digest = sha256(orjson.dumps([digest, self.criteria])).hexdigest()[:16]
        self.identity = JudgeIdentity(provider="python", model=name, settings=declared, prompt=digest)
        if not declared:
            self.cacheable = False
            self.reuse_scope = new_scope() if isinstance(model, str) else scope_of(model)

    def render(self, presentation: Presentation) -> Messages:
        return Messages("", orjson.dumps([presentation.task, self._keywords(presentation)]).decode())

    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        deadline = asyncio.timeout(self.settings.timeout)
        try:
            async with deadline:
                text = _as_text(await self._call(presentation))
        except BothwaysError:
            raise
        except (Exception, SystemExit) as error:
            if deadline.expired():
                raise TransientError(
                    f"{self.identity.name} gave no answer in {self.settings.timeout:g} s", timed_out=True
                ) from None
            raise self._failure(error) from None
        if len(text) > MAX_REPLY_BYTES:
            raise ServiceError(f"{self.identity.name} returned over {MAX_REPLY_BYTES:,} characters.")
        return self.with_verdicts(Reply(text=text), presentation)

    async def _call(self, presentation: Presentation) -> object:
        call = partial(self._function, presentation.task, **self._keywords(presentation))
        if self._is_async:
            return await call()
        # The runner limits the calls in flight. A call that hangs keeps its thread, which does not delay the exit.
        result = await to_thread.run_sync(call, abandon_on_cancel=True, limiter=CapacityLimiter(1))
        return await result if inspect.isawaitable(result) else result

    def _keywords(self, presentation: Presentation) -> dict[str, object]:
        keywords: dict[str, object] = {"a": presentation.a, "b": presentation.b}
        if "reference" in self._parameters:
            keywords["reference"] = presentation.reference
        if self.criteria:
            keywords["criteria"] = dict(self.criteria)
        if self._contexts:
            contexts = contexts_for(self._contexts, self.identity.name, *presentation.contexts)
            # A parameter's default stands where there is no context, since it may mean something else.
            keywords |= {name: text for name, text in contexts.items() if text or self._parameters[name]}
        return keywords

    def _failure(self, error: BaseException) -> ServiceError:
        message = f"{self.identity.name} raised {_described(error)}"
        if any(_TRANSIENT.search(kind.__name__) for kind in type(error).__mro__):
            kind = type(error).__name__
            return TransientError(message, rate_limited="RateLimit" in kind, timed_out="Timeout" in kind)
        # The vendors' SDKs give their errors this attribute.
        if getattr(error, "status_code", None) in (400, 403, 413, 422):
            return RejectedError(message)
        return ServiceError(message)


def _as_text(result: object) -> str:
    result = _plain(result)
    if isinstance(result, str):
        return result.encode(errors="replace").decode()
    if isinstance(result, dict):
        result = {key: _plain(value) for key, value in result.items()}
    return to_json(result, serialize_unknown=True).decode()


def _plain(value: object) -> object:
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name
    return value


def _described(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if frame.filename == __file__ else f" ({frame.filename}, line {frame.lineno})"
    return redact(f"{type(error).__name__}: {error}{place}")


def _name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, partial):
        return _name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__))


def _optional_parameters(function: Callable[..., Any], name: str, *, with_criteria: bool) -> dict[str, bool]:
    """Those of our further parameters that the function names, and whether it requires each."""
    try:
        signature = inspect.signature(function)
        named = {
            each.name: each.default is each.empty
            # The first one is the task, whatever its name.
            for each in list(signature.parameters.values())[1:]
            if each.name in ("reference", "criteria", *CONTEXTS)
        }
        signature.bind("", a="", b="", **named)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The judge {name} cannot be called as judge(task, a=..., b=...): {error}. "
            "Give it the parameters task, a and b."
        ) from None
    if with_criteria and "criteria" not in named:
        raise InputError(
            f"The judge {name} cannot answer criteria. Give it a parameter `criteria`, which gets each "
            "criterion's text by its name, and let it return a dict of name to verdict."
        )
    if named.get("criteria") and not with_criteria:
        raise InputError(f"The judge {name} takes `criteria`, and none are set. Add --criterion NAME=TEXT.")
    return named


def _load(model: str) -> tuple[str, Callable[..., Any], str]:
    """The name, the function, and a hash of its file."""
    file, _, name = model.rpartition(":")
    if not file or not name:
        raise InputError(f"The judge 'python:{model}' is incomplete. Write it as python:FILE:FUNCTION.")
    # Absolute, since running the file may change the working directory.
    path = Path(file).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"The judge's file {file} does not exist. Give its path from {Path.cwd()}.")
    module = _executed(path.resolve())
    try:
        function: Any = reduce(getattr, name.split("."), module)
    except AttributeError:
        functions = [key for key, value in vars(module).items() if callable(value)]
        raise InputError(f"{file} has no function {name!r}. Nearest: {nearest(name, functions)}.") from None
    return f"{path.name}:{name}", function, file_digest(path)


def _executed(path: Path) -> ModuleType:
    """Compiled afresh, because cached bytecode can miss an edit made within the same second."""
    module = ModuleType(f"_bothways_judge_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The judge's file {path} failed to load: {_described(error)}. Correct it."
        ) from None
    return module
