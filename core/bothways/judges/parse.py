"""Reads the verdict and the reasons out of a judge's reply."""

import re

import orjson

from bothways.judges.base import Presentation
from bothways.terms import Verdict

_WORDS: dict[str, Verdict] = {"A": "A", "B": "B", "TIE": "TIE", "C": "TIE", "ABSTAIN": "ABSTAIN"}


def _fields(text: str) -> dict[str, object]:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return {}
    return value if isinstance(value, dict) else {}


def read_verdict(text: str, presentation: Presentation | None = None) -> Verdict:
    word = str(_fields(text).get("verdict", text)).strip().upper()
    found = {word} if word in _WORDS else set(re.findall(r"\[\[(A|B|C|TIE|ABSTAIN)\]\]", text))
    return _WORDS[found.pop()] if len(found) == 1 else "INVALID"


def reasons(text: str) -> str:
    return str(_fields(text).get("reasons", text)).strip()
