"""Chooses a variant's traces: `tag=v2&environment=production`, within `since` and `until`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self
from urllib.parse import unquote

from bothways.errors import InputError
from bothways.settings import Settings
from bothways_langfuse.shapes import Observation

_KEYS = ("tag", "release", "version", "name", "environment")


@dataclass(frozen=True, slots=True)
class Selection:
    # All must hold.
    terms: tuple[tuple[str, str], ...]
    since: datetime | None
    until: datetime | None

    @classmethod
    def parse(cls, text: str, settings: Settings) -> Self:
        return cls(tuple(sorted(map(_term, text.split("&")))), settings.since, settings.until)

    @property
    def name(self) -> str:
        return "&".join(f"{key}={value}" for key, value in self.terms)

    def keep(self, rows: list[Observation]) -> list[Observation]:
        """Also for a server's rows, since a server ignores a parameter that it does not know."""
        if kept := [row for row in rows if self._in_window(row.start_time) and self._has_terms(row)]:
            return kept
        window = f"from {self.since or 'the beginning'} to {self.until or 'now'}"
        raise InputError(f"No Langfuse trace has {self.name}, {window}. Check the spelling and the window.")

    def _in_window(self, start: datetime) -> bool:
        return (not self.since or start >= self.since) and (not self.until or start < self.until)

    def _has_terms(self, row: Observation) -> bool:
        held = {
            *(("tag", tag) for tag in row.tags or ()),
            ("release", row.release),
            ("version", row.version),
            ("name", row.trace_name or row.name),
            ("environment", row.environment),
        }
        return held.issuperset(self.terms)


def _term(text: str) -> tuple[str, str]:
    # Not parse_qsl, which would read the plus of the release 1.2+build as a space.
    key, _, value = (unquote(part.strip()) for part in text.partition("="))
    if key.lower() not in _KEYS or not value:
        raise InputError(
            f"{text!r} chooses no Langfuse traces. Write KEY=VALUE, joined by &, with KEY one of "
            f"{', '.join(_KEYS)}. The time window is set by --since and --until."
        )
    return key.lower(), value
