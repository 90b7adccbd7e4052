"""A judge that is a Python function."""

import asyncio
import inspect
import re
import sys
import traceback
from collections.abc import Callable
from enum import Enum
from functools import partial, reduce
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import orjson
from pydantic_core import to_json

from bothways.errors import BothwaysError, InputError, ServiceError, TransientError, nearest
from bothways.judges.base import JudgeIdentity, Messages, Presentation, Reply
from bothways.judges.own_code import file_digest, new_scope, scope_of, source_digest
from bothways.judges.replies import TextJudge, verdict_of
from bothways.judges.threads import DaemonThreads
from bothways.limits import MAX_REPLY_BYTES
from bothways.redact import redact

if TYPE_CHECKING:
    from bothways.settings import Settings

# Matched by name, since each client library has classes of its own.
_PASSING = re.compile("Timeout|Connect|RateLimit|Overloaded|Unavailable|InternalServer")
_PROMPT_SETTINGS = ("rubric", "rubric_file", "template", "judge_params")


class PythonJudge(TextJudge):
    def __init__(self, model: str | Callable[..., Any], settings: "Settings") -> None:
        """`model` is FILE:FUNCTION, or the function itself."""
        if isinstance(model, str):
            name, self._function, digest = _load(model)
        else:
            name, self._function, digest = _name_of(model), model, source_digest(model)
        super().__init__(name, settings)
        if unused := [setting for setting in _PROMPT_SETTINGS if getattr(settings, setting)]:
            raise InputError(
                f"The Python judge {name} writes its own prompt, so {unused[0]} has no effect. Unset it."
            )
        self._takes_reference = _takes_reference(self._function, name)
        self._threads = DaemonThreads()
        declared = {"judge_version": settings.judge_version} if settings.judge_version else {}
        self.identity = JudgeIdentity(provider="python", model=name, settings=declared, prompt=digest)
        if not declared:
            self.cacheable = False
            self.reuse_scope = new_scope() if isinstance(model, str) else scope_of(model)

    async def __aexit__(self, *error: object) -> None:
        self._threads.dismiss_idle()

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
                    f"{self.identity.name} gave no answer in {self.settings.timeout:g} s"
                ) from None
            raise self._failure(error) from None
        if len(text) > MAX_REPLY_BYTES:
            raise ServiceError(f"{self.identity.name} returned over {MAX_REPLY_BYTES:,} characters.")
        return Reply(verdict=verdict_of(text, None, presentation), text=text)

    async def _call(self, presentation: Presentation) -> object:
        call = partial(self._function, presentation.task, **self._keywords(presentation))
        result = call() if inspect.iscoroutinefunction(self._function) else await self._threads.run(call)
        return await result if inspect.isawaitable(result) else result

    def _keywords(self, presentation: Presentation) -> dict[str, str | None]:
        keywords: dict[str, str | None] = {"a": presentation.a, "b": presentation.b}
        return keywords | {"reference": presentation.reference} if self._takes_reference else keywords

    def _failure(self, error: BaseException) -> ServiceError:
        passing = any(_PASSING.search(kind.__name__) for kind in type(error).__mro__)
        message = f"{self.identity.name} raised {_described(error)}"
        if passing:
            return TransientError(message, rate_limited="RateLimit" in type(error).__name__)
        return ServiceError(message)


def _as_text(result: object) -> str:
    if isinstance(result, Enum):
        result = result.value if isinstance(result.value, str) else result.name
    if isinstance(result, str):
        return result.encode(errors="replace").decode()
    return to_json(result, serialize_unknown=True).decode()


def _described(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if frame.filename == __file__ else f" ({frame.filename}, line {frame.lineno})"
    return redact(f"{type(error).__name__}: {error}{place}")


def _name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, partial):
        return _name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__))


def _takes_reference(function: Callable[..., Any], name: str) -> bool:
    try:
        signature = inspect.signature(function)
        takes = "reference" in signature.parameters
        signature.bind("", a="", b="", **({"reference": None} if takes else {}))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The judge {name} cannot be called as judge(task, a=..., b=...): {error}. "
            "Give it the parameters task, a and b."
        ) from None
    return takes


def _load(model: str) -> tuple[str, Callable[..., Any], str]:
    """The name, the function, and a hash of its file."""
    file, _, name = model.rpartition(":")
    if not file or not name:
        raise InputError(f"The judge 'python:{model}' is incomplete. Write it as python:FILE:FUNCTION.")
    path = Path(file).expanduser()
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
