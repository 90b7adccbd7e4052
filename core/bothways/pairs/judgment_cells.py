"""Labels and recorded verdicts, as people type them."""

from collections.abc import Mapping
from typing import Any

from bothways.errors import InputError
from bothways.model import LABELS, VERDICTS, Label, Verdict
from bothways.tables.cells import keyword, name_in
from bothways.tables.records import shown

_LABELS: dict[str, Label] = {label: label for label in LABELS}
_VERDICTS = {verdict.lower(): verdict for verdict in VERDICTS}
_NUMBER = "is a number. What do the numbers mean? Tools differ, so none is guessed."


def parse_label(value: Any, place: str, meanings: Mapping[str, str] | None = None) -> Label | None:
    """None for an empty cell. `meanings` has the file's own labels, by `label_word`."""
    if not meanings and isinstance(value, str) and value in _LABELS:
        return _LABELS[value]
    if value is None or not (word := label_word(value)):
        return None
    word = meanings.get(word, word) if meanings else word
    if not word or word in _LABELS:
        return _LABELS.get(word)
    cause = _NUMBER if _is_number(word) else "is not baseline, candidate or tie."
    raise InputError(
        f"{place}: the label {shown(value)} {cause} Say what each label means, as in --map-label "
        f"{shown(f'{name_in(value)}=baseline')} (the setting `label_values`), or ignore the column with --column label="
    )


def label_word(value: Any) -> str:
    """The same for 1, 1.0 and "1.0"."""
    word = keyword(name_in(value))
    return word.removesuffix(".0") if _is_number(word) else word


def parse_verdict(value: Any, place: str) -> Verdict | None:
    """None for an empty cell."""
    word = keyword(value if isinstance(value, str) else name_in(value))
    if not word or word in _VERDICTS:
        return _VERDICTS.get(word)
    cause = _NUMBER if _is_number(word) else "cannot be read."
    raise InputError(
        f"{place}: the verdict {shown(value)} {cause} Write A (the output shown first), B, TIE, ABSTAIN or "
        "INVALID, or leave it empty."
    )


def _is_number(word: str) -> bool:
    return word.lstrip("+-").replace(",", ".").replace(".", "", 1).isdigit()
