"""Any input or output as the text that the judge reads, with layout made alike."""

import json
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from hashlib import sha256
from typing import Any

from pydantic_core import to_jsonable_python

from bothways.limits import MAX_NESTING, MAX_TEXT_CHARACTERS
from bothways.pairs.transcript import MediaError, transcript


class UnfitError(ValueError):
    """A value past a limit, or one that is no JSON. The caller knows its place."""


def render(value: Any) -> str:
    try:
        text = _render(value)
    except RecursionError:
        if not isinstance(value, str):
            raise UnfitError(f"is nested over {MAX_NESTING} levels deep") from None
        # A model that got stuck on brackets wrote text, and the judge should see it.
        text = _tidy(value)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise UnfitError(f"has {len(text):,} characters, over the limit of {MAX_TEXT_CHARACTERS:,}")
    return text


def case_of(task: str) -> str:
    """The case key of a rendered input. `{"question": "Why?"}` and `Why?` are one case on any platform."""
    data = as_data(task)
    if isinstance(data, dict) and len(data) == 1:
        with suppress(UnfitError, MediaError):
            task = render(*data.values())
    # macOS saves accents decomposed.
    return digest(unicodedata.normalize("NFC", task))[:16]


def digest(*texts: str) -> str:
    """Lengths go in first, so that no two lists of texts run together into the same bytes."""
    return sha256(f"{[*map(len, texts)]}{''.join(texts)}".encode()).hexdigest()[:32]


def as_data(value: Any) -> Any:
    """The object or list that a JSON text spells; any other value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, ArithmeticError, RecursionError):
            return json.loads(value, object_pairs_hook=_without_loss, parse_float=_exact_float)
    return value


def _without_loss(members: list[tuple[str, Any]]) -> dict[str, Any]:
    merged = dict(members)
    if len(merged) < len(members):
        raise ValueError("a repeated key would be dropped")
    return merged


def _exact_float(text: str) -> float:
    if Decimal(repr(float(text))) != Decimal(text):
        raise ValueError("digits would be dropped")
    return float(text)


def _render(value: Any) -> str:
    value = as_data(value)
    if value is None:
        return ""
    if not isinstance(value, str):
        value = _plain(value)
    if isinstance(value, str):
        return _tidy(value)
    text = transcript(value, _render)
    return storable(json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False) if text is None else text)


def _tidy(text: str) -> str:
    return storable(text.replace("\r\n", "\n").replace("\r", "\n").strip())


def storable(text: str) -> str:
    """Half of a surrogate pair, as a cut-off emoji leaves it, can be neither stored nor sent."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _plain(value: Any, depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, Mapping):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        # JavaScript platforms store 1.0 as 1.
        return int(value)
    if value is None or isinstance(value, str | int | float):
        return value
    try:
        return _plain(to_jsonable_python(value), depth)
    except ValueError:
        raise UnfitError(f"holds a {type(value).__name__}, which is neither text nor JSON") from None
