"""Any input or output as the text that the judge reads, with layout made alike."""

import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from hashlib import sha256
from typing import Any

import orjson
from pydantic_core import to_jsonable_python

from bothways.limits import MAX_NESTING, MAX_TEXT_CHARACTERS
from bothways.pairs.langchain import from_langchain
from bothways.pairs.responses import messages_in
from bothways.pairs.transcript import MediaError, joined, turns_of, without_lone_space

_MAY_BE_JSON = re.compile(r"\s*[{\[]")
# A copy is quicker to make than a new one.
_NEW_DIGEST = sha256()
_LEADING_BLANK_LINES = re.compile(r"\s*\n")


class UnfitError(ValueError):
    """A value past a limit, or one that JSON cannot hold. The caller knows its place."""


def render(value: Any) -> str:
    """Text as it is, chat messages as a transcript, and other data as JSON."""
    data = as_data(value)
    if isinstance(data, str):
        return without_lone_space(tidied(data))
    try:
        data = messages_in(from_langchain(plain(data)))
        turns = turns_of(data, as_text, render)
        return as_text(data) if turns is None else tidied(joined(turns))
    except RecursionError:
        if not isinstance(value, str):
            raise UnfitError(f"is nested over {MAX_NESTING} levels deep") from None
        # A model that got stuck on brackets wrote text, and the judge should see it.
        return tidied(value)


def as_text(value: Any) -> str:
    """`render` for a value that stands for itself, even if it looks like a message."""
    data = as_data(value)
    if data is None or isinstance(data, str):
        return tidied(data or "")
    try:
        return as_json(plain(data))
    except RecursionError:
        return render(value)


def as_json(data: Any) -> str:
    return tidied(json.dumps(data, indent=2, sort_keys=True, ensure_ascii=False))


def tidied(text: str) -> str:
    """With line ends made alike, and without leading blank lines or trailing white space. Indentation stays."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.rstrip()
    if text[:1].isspace() and (blank := _LEADING_BLANK_LINES.match(text)):
        text = text[blank.end() :]
    if len(text) > MAX_TEXT_CHARACTERS:
        raise UnfitError(f"has {len(text):,} characters, over the limit of {MAX_TEXT_CHARACTERS:,}")
    return storable(text)


def case_of(task: str) -> str:
    """The case key of a rendered input. `{"question": "Why?"}` and `Why?` are one case on any platform."""
    if task[:1] == "{" and isinstance(data := as_data(task), dict) and len(data) == 1:
        with suppress(UnfitError, MediaError):
            task = render(*data.values())
    # macOS saves accents decomposed.
    return digest(unicodedata.normalize("NFC", task.lstrip()))[:16]


def digest(*texts: str) -> str:
    """Lengths go in first, so that no two lists of texts run together into the same bytes."""
    state = _NEW_DIGEST.copy()
    # Stored keys were made with a space after each comma.
    state.update(orjson.dumps([*map(len, texts)]).replace(b",", b", "))
    for text in texts:
        state.update(text.encode())
    return state.hexdigest()[:32]


def as_data(value: Any) -> Any:
    """The object or list that a JSON text spells; any other value as it is."""
    if isinstance(value, str) and _MAY_BE_JSON.match(value):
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


def storable(text: str) -> str:
    """Half of a surrogate pair, as a cut-off emoji leaves it, can be neither stored nor sent."""
    try:
        if not text.isascii():
            # Unlike `encode`, this leaves the UTF-8 with the text, for the digests and the store to reuse.
            orjson.dumps(text)
    except orjson.JSONEncodeError:
        return text.encode(errors="backslashreplace").decode()
    return text


def plain(value: Any, depth: int = 0) -> Any:
    """As a JSON value. Raises `RecursionError` past the limit on nesting."""
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        # JavaScript platforms store 1.0 as 1.
        return int(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "tolist"):
        # A NumPy array or number, as in the cells of a DataFrame.
        return plain(value.tolist(), depth)
    try:
        return plain(to_jsonable_python(value), depth)
    except ValueError:
        raise UnfitError(f"holds a {type(value).__name__}, which is neither text nor JSON") from None
