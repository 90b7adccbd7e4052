"""Long names, shortened so that they can still be told apart."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bothways.report.wording import excerpt

_PART = re.compile(r"[^\W_]+|.")


def short_names(names: Sequence[str], most: int = 40) -> list[str]:
    """A long name loses what all the long names start and end with. Different names never become equal."""
    whole = [excerpt(name, 2000) for name in names]
    long = {name: _PART.findall(name) for name in whole if len(name) > most}
    start = _common_start(list(long.values()))
    end = _common_start([parts[start:][::-1] for parts in long.values()])
    short = {name: _cut(parts, start, len(parts) - end, most) for name, parts in long.items()}
    shown = [short.get(name, name) for name in whole]
    return shown if len(set(shown)) == len(set(whole)) else whole


def _common_start(names: list[list[str]]) -> int:
    columns = zip(*names, strict=False) if len(names) > 1 else ()
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, columns)))


def _cut(parts: list[str], start: int, end: int, most: int) -> str:
    """The parts from `start` to `end`, and as many of their neighbours as there is room for."""
    if len("".join(parts[start:])) <= most - 3:
        end = len(parts)
    while start > 0 and len("".join(parts[start - 1 : end])) < most - 6:
        start -= 1
    while end < len(parts) and len("".join(parts[start : end + 1])) < most - 6:
        end += 1
    text = ("..." if start else "") + "".join(parts[start:end]) + ("..." if end < len(parts) else "")
    half = (most - 3) // 2
    return text if len(text) <= most else f"{text[:half]}...{text[-half:]}"
