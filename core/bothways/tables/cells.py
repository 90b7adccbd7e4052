"""What a cell means, as people type it."""

import unicodedata
from functools import lru_cache
from typing import Any


def present(value: Any) -> Any:
    """None for the NaN, NA and NaT by which pandas marks an empty cell."""
    if isinstance(value, float):
        return None if value != value else value
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or present(value) is None


def name_in(value: Any) -> str:
    """An id or a name as text, or "" for an empty cell."""
    if value is None:
        return ""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip()
    if is_blank(value):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@lru_cache(maxsize=256)
def keyword(text: str) -> str:
    """The same for "tie", " Tie." and "TIE"."""
    return unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")
