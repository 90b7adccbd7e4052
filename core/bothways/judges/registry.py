"""Turns a JUDGE, a function or a list of them into a `Judge`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from bothways import plugins
from bothways.errors import InputError
from bothways.judges.base import Judge
from bothways.judges.panel import Panel
from bothways.judges.settings import PROMPT_SETTINGS, JudgeSettings
from bothways.model import is_recorded

OneJudge: TypeAlias = str | Callable[..., Any] | Judge

_WHAT_FOLLOWS = {"python": "FILE:FUNCTION", "promptfoo": "PROVIDER", "pydantic-ai": "PROVIDER:MODEL"}


def load_judge(judge: OneJudge | Sequence[OneJudge] | None, settings: JudgeSettings) -> Judge:
    """Several make a panel. The caller handles `recorded`, which makes no call."""
    if not isinstance(judge, list | tuple):
        return _load_one(judge, settings)
    if len(judge) < 2:
        return _load_one(judge[0] if judge else None, settings)
    if any(map(is_recorded, judge)):
        raise InputError("`recorded` cannot join a panel, whose members must be asked. Use it by itself.")
    # In a mixed panel, the prompt's settings are meant for the members that are given a prompt.
    for_functions = settings
    if not all(map(_is_function, judge)):
        for_functions = settings.model_copy(update=dict.fromkeys(PROMPT_SETTINGS) | {"judge_params": {}})
    return Panel(
        [_load_one(each, for_functions if _is_function(each) else settings) for each in judge], settings
    )


def _is_function(judge: OneJudge) -> bool:
    return judge.strip().lower().startswith("python:") if isinstance(judge, str) else callable(judge)


def _load_one(judge: object, settings: JudgeSettings) -> Judge:
    if isinstance(judge, Judge):
        return judge
    if callable(judge):
        from bothways.judges.python import PythonJudge

        return PythonJudge(judge, settings)
    if not isinstance(judge, str) or not judge.strip():
        raise InputError(f"No judge was given, and there is no default. Set --judge to one of: {_choices()}.")
    return _named(judge.strip(), settings)


def _named(judge: str, settings: JudgeSettings) -> Judge:
    prefix, _, model = (part.strip() for part in judge.partition(":"))
    prefix = prefix.lower()
    known = plugins.installed(plugins.JUDGES)
    if prefix not in known.names:
        raise InputError(f"The judge {judge!r} has no known prefix. Write it as one of: {_choices()}.")
    if not model:
        raise InputError(f"The judge {judge!r} is incomplete. Write it as {_form(prefix)}.")
    loaded: Judge = known[prefix].load()(model, settings.for_judge(f"{prefix}:{model}"))
    return loaded


def _form(prefix: str) -> str:
    return f"{prefix}:{_WHAT_FOLLOWS.get(prefix, 'MODEL')}"


def _choices() -> str:
    return ", ".join([*map(_form, sorted(plugins.installed(plugins.JUDGES).names)), "recorded"])
