"""Promptfoo saves a file-backed var as its absolute path. A judge needs the text."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from mimetypes import guess_type
from pathlib import Path
from typing import Any

from bothways.limits import MAX_TEXT_CHARACTERS

_SCHEME = "file://"
JAVASCRIPT = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")
# What a script returns may belong to one variant, as a retrieved context does.
_SCRIPTS = (".py", *JAVASCRIPT)
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def is_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_SCHEME)


def is_media(value: Any) -> bool:
    return is_file(value) and (guess_type(value)[0] or "").startswith(("image/", "audio/", "video/"))


def with_texts(
    variables: dict[str, Any], prompts: list[tuple[str, Any]], folder: str | None
) -> dict[str, Any]:
    """Each file's text as a (template, rendered) prompt had it, or else its path within the project."""

    def text_of(name: str) -> str:
        path = Path(folder or "", variables[name].removeprefix(_SCHEME))
        usable = [] if path.suffix in _SCRIPTS or is_media(variables[name]) else prompts
        texts = (from_prompt(name, variables, *each) or _from_disk(path, each[1]) for each in usable)
        return next(filter(None, texts), _SCHEME + _within(path, folder).as_posix())

    return {name: text_of(name) if is_file(value) else value for name, value in variables.items()}


def from_prompt(name: str, variables: dict[str, Any], template: str, prompt: Any) -> str | None:
    """What stands in the var's place, where all the rest of the template can be accounted for."""
    for pattern, rendered in zip(_strings(template), _strings(prompt), strict=False):
        parts = _PLACEHOLDER.split(pattern)
        if name in parts[1::2]:
            at = parts[1::2].index(name) * 2 + 1
            before, after = _filled(parts[:at], variables), _filled(parts[at + 1 :], variables)
            if rendered.startswith(before) and rendered.endswith(after):
                return rendered[len(before) : len(rendered) - len(after)]
    return None


def _filled(parts: list[str], variables: dict[str, Any]) -> str:
    return "".join(str(variables.get(part)) if at % 2 else part for at, part in enumerate(parts))


def _from_disk(path: Path, prompt: Any) -> str | None:
    """Only text that the prompt holds, so that a results file cannot send any other file to the judge."""
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= MAX_TEXT_CHARACTERS:
            text = path.read_bytes().decode("utf-8-sig").strip()
            if any(text in string for string in _strings(prompt)):
                return text
    return None


def _strings(prompt: Any) -> Iterator[str]:
    """The prompt itself, or each string of a prompt written as JSON."""
    with suppress(TypeError, ValueError, RecursionError):
        prompt = json.loads(prompt) if str(prompt).startswith(("[", "{")) else prompt
    values = [prompt]
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            values.extend(value.values() if isinstance(value, dict) else value)


def _within(path: Path, folder: str | None) -> Path:
    return path.relative_to(folder) if folder and path.is_relative_to(folder) else path
