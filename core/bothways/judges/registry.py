"""Turns a JUDGE, or a function, into a `Judge`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bothways import plugins
from bothways.errors import InputError
from bothways.judges.base import Judge

if TYPE_CHECKING:
    from bothways.settings import Settings

_WHAT_FOLLOWS = {"python": "FILE:FUNCTION", "promptfoo": "PROVIDER"}


def load_judge(judge: str | Callable[..., Any] | Judge | None, settings: "Settings") -> Judge:
    """The caller handles `recorded`, which makes no call."""
    if isinstance(judge, Judge):
        return judge
    if callable(judge):
        from bothways.judges.python import PythonJudge

        return PythonJudge(judge, settings)
    if not isinstance(judge, str) or not judge.strip():
        raise InputError(f"No judge was given, and there is no default. Set --judge to one of: {_choices()}.")
    return _named(judge.strip(), settings)


def _named(judge: str, settings: "Settings") -> Judge:
    prefix, _, model = (part.strip() for part in judge.partition(":"))
    prefix = prefix.lower()
    known = plugins.installed(plugins.JUDGES)
    if prefix not in known.names:
        raise InputError(f"The judge {judge!r} has no known prefix. Write it as one of: {_choices()}.")
    if not model:
        raise InputError(f"The judge {judge!r} is incomplete. Write it as {_form(prefix)}.")
    loaded: Judge = known[prefix].load()(model, settings)
    return loaded


def _form(prefix: str) -> str:
    return f"{prefix}:{_WHAT_FOLLOWS.get(prefix, 'MODEL')}"


def _choices() -> str:
    return ", ".join([*map(_form, sorted(plugins.installed(plugins.JUDGES).names)), "recorded"])
