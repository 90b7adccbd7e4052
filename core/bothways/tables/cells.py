"""What a cell means, as people type it."""

import unicodedata
from functools import lru_cache
from typing import Any

from bothways.errors import InputError
from bothways.model import LABELS, VERDICTS, Label, Verdict
from bothways.tables.records import shown

_LABELS: dict[str, Label] = {label: label for label in LABELS}
_VERDICTS = {verdict.lower(): verdict for verdict in VERDICTS}


def present(value: Any) -> Any:
    """None for the NaN by which pandas marks an empty cell."""
    return None if isinstance(value, float) and value != value else value


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or present(value) is None


def name_in(value: Any) -> str:
    """An id or a name as text, or "" for an empty cell."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip()
    if is_blank(value):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@lru_cache(maxsize=256)
def keyword(text: str) -> str:
    """The same for "tie", " Tie." and "TIE"."""
    return unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")


def parse_label(value: Any, place: str) -> Label | None:
    """None for an empty cell."""
    if is_blank(value):
        return None
    if label := _LABELS.get(keyword(str(value))):
        return label
    raise _unknown(value, place, "label", "baseline, candidate or tie")


def parse_verdict(value: Any, place: str) -> Verdict | None:
    """None for an empty cell."""
    if is_blank(value):
        return None
    if verdict := _VERDICTS.get(keyword(str(value))):
        return verdict
    raise _unknown(value, place, "verdict", "A (the output shown first), B, TIE, ABSTAIN or INVALID")


def _unknown(value: Any, place: str, kind: str, allowed: str) -> InputError:
    if keyword(str(value)).lstrip("+-").replace(",", ".").replace(".", "", 1).isdigit():
        return InputError(
            f"{place}: the {kind} {shown(value)} is a number. What do the numbers mean? Tools differ, so "
            f"none is guessed. Replace each with {allowed}."
        )
    return InputError(f"{place}: {shown(value)} is no {kind}. Write {allowed}, or leave it empty.")
