"""A judge that is a Python function."""

import asyncio
import inspect
import runpy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import orjson

from bothways.judges.base import Judge, JudgeIdentity, Messages, Presentation, Reply
from bothways.judges.parse import read_verdict

if TYPE_CHECKING:
    from bothways.settings import Settings


class PythonJudge(Judge):
    def __init__(self, model: str | Callable[..., Any], settings: "Settings") -> None:
        self.settings = settings
        if isinstance(model, str):
            file, _, name = model.rpartition(":")
            model = runpy.run_path(file)[name]
        self._function = model
        self.cacheable = False
        self.identity = JudgeIdentity(provider="python", model=getattr(model, "__name__", "judge"))

    def render(self, presentation: Presentation) -> Messages:
        return Messages("", orjson.dumps(tuple(presentation)).decode())

    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        text = await asyncio.to_thread(self._function, presentation.task, a=presentation.a, b=presentation.b)
        if inspect.isawaitable(text):
            text = await text
        return Reply(verdict=read_verdict(str(text), presentation), text=str(text))
