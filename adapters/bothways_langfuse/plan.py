"""Decides which writes and deletions turn the stored scores into the wanted ones.

The rules follow from how Langfuse stores a score:

- It merges all events with one id, and the latest timestamp wins. Equal timestamps may keep the old value,
  and another UTC date makes a second row. So each rewrite is dated a few milliseconds after the stored
  score, by a revision number that is kept in the score's metadata and so is known to every machine.
- A deletion runs at some later time, and takes whatever then has the id. So a score is first marked stale,
  then deleted, and its id is not used again.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from statistics import fmean
from typing import Any

from bothways_langfuse.api import iso
from bothways_langfuse.scores import Target, target_of
from bothways_langfuse.shapes import Score

_STALE = "stale"
_STALE_COMMENT = (
    "No longer part of the comparison, and waiting to be deleted. "
    "On a row it holds the other rows' average until then, so that it does not shift it."
)


@dataclass(slots=True, kw_only=True)
class Wanted:
    """Every bothways score that one target should hold."""

    values: Mapping[str, float | str]
    comment: str
    time: datetime
    environment: str | None

    @property
    def digest(self) -> str:
        """Compared in place of the comment, so that no tidying by the server looks like a change."""
        return f"sha256:{_hash(sorted(self.values.items()), self.comment)}"


@dataclass(slots=True, frozen=True)
class Write:
    target: Target
    timestamp: str
    body: dict[str, Any]
    # The revision of the stored score that this replaces; None if there is none.
    over: int | None


@dataclass(slots=True)
class Plan:
    confirmed: int = 0
    # Wanted scores that are missing or differ.
    writes: list[Write] = field(default_factory=list)
    # Unwanted scores: those still to be marked, and the ids of those that are.
    marks: list[Write] = field(default_factory=list)
    deletions: list[str] = field(default_factory=list)

    @property
    def stale(self) -> int:
        return len(self.marks) + len(self.deletions)

    @property
    def pending(self) -> int:
        return len(self.writes) + self.stale


def plan(wanted: Mapping[Target, Wanted], stored: Iterable[Score]) -> Plan:
    held = defaultdict(list)
    for score in sorted(stored, key=lambda score: score.id):
        held[target_of(score)].append(score)
    averages = _averages(wanted.values())
    result = Plan()
    for target, want in wanted.items():
        _TargetPlan(target, want, held[target]).add_to(result, averages)
    return result


@dataclass(slots=True)
class _TargetPlan:
    target: Target
    want: Wanted
    held: Sequence[Score]

    def add_to(self, plan: Plan, averages: Mapping[str, float]) -> None:
        kept = {s.name: s for s in self.held if s.name in self.want.values and _content(s) != _STALE}
        digest = self.want.digest
        for name, value in self.want.values.items():
            score = kept.get(name)
            if score and _content(score) == digest and _same(score.value, value):
                plan.confirmed += 1
            else:
                plan.writes.append(self._write(score, name, value, self.want.comment, digest))
        for score in self._unwanted(kept):
            value = averages.get(score.name, score.value)
            if _content(score) == _STALE:
                plan.deletions.append(score.id)
            else:
                plan.marks.append(self._write(score, score.name, value, _STALE_COMMENT, _STALE))

    def _unwanted(self, kept: Mapping[str, Score]) -> Iterator[Score]:
        return (score for score in self.held if score is not kept.get(score.name))

    def _write(self, score: Score | None, name: str, value: float | str, comment: str, content: str) -> Write:
        latest = max(map(_revision, self.held), default=-1)
        body = {
            # Two pushes that see the same scores choose the same id; after a stale mark, a new one.
            "id": score.id if score else _hash(*self.target, name, max(latest, 0)),
            "name": name,
            "value": value,
            "dataType": "CATEGORICAL" if isinstance(value, str) else "NUMERIC",
            "comment": comment,
            "metadata": {"revision": latest + 1, "content": content},
            "environment": self.want.environment,
            **dict(zip(("traceId", "observationId", "datasetRunId"), self.target, strict=True)),
        }
        start = score.timestamp if score else min(self.want.time, _day_end(self.want.time, spare=10))
        timestamp = min(start + timedelta(milliseconds=latest + 1), _day_end(start, spare=0.001))
        given = {key: value for key, value in body.items() if value is not None}
        return Write(self.target, iso(timestamp), given, _revision(score) if score else None)


def _averages(wanted: Iterable[Wanted]) -> dict[str, float]:
    values = defaultdict(list)
    for want in wanted:
        for name, value in want.values.items():
            if not isinstance(value, str):
                values[name].append(value)
    return {name: fmean(each) for name, each in values.items()}


def _revision(score: Score) -> int:
    """A score that the SDK wrote for an evaluator has none."""
    revision = str((score.metadata or {}).get("revision"))
    return int(revision) if revision.isdecimal() else 0


def _content(score: Score) -> object:
    return (score.metadata or {}).get("content")


def _same(stored: float | str, wanted: float | str) -> bool:
    if isinstance(stored, str) or isinstance(wanted, str):
        return stored == wanted
    return math.isclose(stored, wanted, abs_tol=1e-12)


def _day_end(moment: datetime, *, spare: float) -> datetime:
    midnight = moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return midnight + timedelta(days=1, seconds=-spare)


def _hash(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]
