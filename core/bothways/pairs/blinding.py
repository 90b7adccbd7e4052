"""Hides the names by which a judge could tell the variants apart."""

import re
from collections.abc import Iterable

MASK = "[model]"
# Latin letters only, since Chinese puts no space around a name. In JSON, a name may follow an escaped line break.
_START = r"(?:(?<![a-z0-9_\u00c0-\u024f])|(?<=\\[nrt]))"
_END = r"(?![a-z0-9_\u00c0-\u024f])"


class Blinder:
    """Masks both variants' names in both outputs: masking one side alone would mark that side."""

    def __init__(self, names: Iterable[str]) -> None:
        # Longest first, so that "gpt-4o-mini" is not left as "[model]-mini".
        spelt = sorted({name.strip().lower() for name in names} - {""}, key=lambda name: (-len(name), name))
        self._patterns = [
            (name, re.compile(rf"{_START}{re.escape(name)}{_END}", re.IGNORECASE)) for name in spelt
        ]

    def mask(self, output: str, shared: str) -> tuple[str, int]:
        """The output, and how many names were masked in it. A name that `shared` mentions stays."""
        masked = 0
        lowered = output.lower() if self._patterns else ""
        for name, pattern in self._patterns:
            if name in lowered and not pattern.search(shared):
                output, count = pattern.subn(MASK, output)
                masked += count
        return output, masked
