"""Chooses a variant's traces: `tag=v2&environment=production`, within `since` and `until`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Self
from urllib.parse import unquote

from bothways.errors import InputError
from bothways.pairs.settings import SourceSettings
from bothways_langfuse.outputs import present
from bothways_langfuse.shapes import Observation
from bothways_langfuse.spans import Trace

_ROOT_KEYS = ("tag", "release", "version", "name", "environment", "session")
_INNER_KEYS = ("prompt", "prompt_version", "observation")


@dataclass(frozen=True, slots=True)
class Selection:
    # All must hold.
    terms: tuple[tuple[str, str], ...]
    since: datetime | None
    until: datetime | None

    @classmethod
    def parse(cls, text: str, settings: SourceSettings) -> Self:
        selection = cls(tuple(sorted(map(_term, text.split("&")))), settings.since, settings.until)
        version = selection.value("prompt_version")
        if version and not (version.isdecimal() and selection.value("prompt")):
            raise InputError(
                f"{text!r} does not name a version of a Langfuse prompt. Write prompt=NAME&prompt_version=NUMBER."
            )
        return selection

    @property
    def name(self) -> str:
        return "&".join(f"{key}={value}" for key, value in self.terms)

    @property
    def root_terms(self) -> list[tuple[str, str]]:
        return [term for term in self.terms if term[0] in _ROOT_KEYS]

    def value(self, key: str) -> str | None:
        return dict(self.terms).get(key)

    def keep(self, roots: Iterable[Observation], traces: Mapping[str, Trace]) -> list[Observation]:
        """Also for a server's rows, since a server ignores a parameter that it does not know.

        `traces` hold at least the observations that the terms ask about.
        """
        rows = [
            self._answer(root, traces.get(root.trace_id, {}))
            for root in roots
            if self.has_root(root) and self._has_prompt(traces.get(root.trace_id, {}))
        ]
        if kept := [row for row in rows if row]:
            return kept
        window = f"from {self.since or 'the beginning'} to {self.until or 'now'}"
        raise InputError(f"No Langfuse trace has {self.name}, {window}. Check the spelling and the window.")

    def has_root(self, row: Observation) -> bool:
        held = {
            *(("tag", tag) for tag in row.tags or ()),
            ("release", row.release),
            ("version", row.version),
            ("name", row.trace_name or row.name),
            ("environment", row.environment),
            ("session", row.session_id),
        }
        started = (not self.since or row.start_time >= self.since) and (
            not self.until or row.start_time < self.until
        )
        return started and held.issuperset(self.root_terms)

    def _has_prompt(self, trace: Trace) -> bool:
        name, version = self.value("prompt"), self.value("prompt_version")
        used = (span.prompt_version for span in trace.values() if span.prompt_name == name)
        return not name or any(not version or each == int(version) for each in used)

    def _answer(self, root: Observation, trace: Trace) -> Observation | None:
        """The root, or the last observation of the chosen name. A trace that failed before it stays a failure."""
        if not (name := self.value("observation")):
            return root
        named = [span for span in trace.values() if span.name == name]
        if not named:
            return root if root.level == "ERROR" else None
        last = max(named, key=lambda span: span.start_time)
        return last.model_copy(update={"metadata": root.metadata})

    def refuse_blank(self, rows: list[Observation]) -> None:
        if all(map(is_blank, rows)):
            raise InputError(
                f"No Langfuse trace with {self.name} has an input or an output on its root observation. "
                "Version 4 does not store what `set_trace_io` sets, so set them with `update(input=, output=)` "
                "on the root. Or add &observation=NAME to compare an observation inside each trace."
            )


def is_blank(row: Observation) -> bool:
    return present(row.input) is None and present(row.output) is None


def _term(text: str) -> tuple[str, str]:
    # Not parse_qsl, which would read the plus of the release 1.2+build as a space.
    key, _, value = (unquote(part.strip()) for part in text.partition("="))
    if key.lower() not in (*_ROOT_KEYS, *_INNER_KEYS) or not value:
        raise InputError(
            f"{text!r} does not choose Langfuse traces. Write KEY=VALUE, joined by &, with KEY one of "
            f"{', '.join((*_ROOT_KEYS, *_INNER_KEYS))}. The time window is set by --since and --until."
        )
    return key.lower(), value
