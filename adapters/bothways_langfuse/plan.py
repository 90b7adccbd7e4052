"""Decides which writes and deletions turn the stored scores into the wanted ones.

The rules follow from how Langfuse stores a score:

- It merges all events with one id, and the latest timestamp wins. Equal timestamps may keep the old value,
  and another UTC date makes a second row. So each rewrite is dated a few milliseconds after the stored
  score, by a revision number that is kept in the score's metadata and so is known to every machine.
- A deletion runs at some later time, and takes whatever then has the id. So a score is first marked stale,
  then deleted, and its id is not used again.
- Asking for a deletion twice queues it twice. So the ids that were asked for are listed in the metadata of a
  score that stays. A write to the stale score itself could bring it back after its deletion.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import count
from statistics import fmean
from typing import Any, NamedTuple

from bothways_langfuse.api import iso
from bothways_langfuse.scores import Target, target_of
from bothways_langfuse.shapes import Score

_STALE, _SUPERSEDED = "stale", "superseded"
_COMMENTS = {
    _STALE: "No longer part of the comparison, and waiting to be deleted. "
    "On a row it holds the other rows' average until then, so that it does not shift it.",
    _SUPERSEDED: "A rerun has replaced this row. "
    "The score holds the average of the newest rows, so that it does not shift it.",
}


class Value(NamedTuple):
    value: float | str
    comment: str


@dataclass(slots=True, kw_only=True)
class Wanted:
    """Every bothways score that one target should hold."""

    scores: dict[str, Value] = field(default_factory=dict)
    time: datetime
    environment: str | None
    # The compare view hides such a row, so its scores need no deletion. They only must not shift an average.
    superseded: bool = False


@dataclass(slots=True, frozen=True)
class Write:
    target: Target
    timestamp: str
    body: dict[str, Any]
    # The revision of the stored score that this replaces; None if there is none.
    over: int | None

    @property
    def change(self) -> tuple[str, int | None]:
        """The same for two writes that replace the same revision of one score."""
        return self.body["id"], self.over


@dataclass(slots=True)
class Plan:
    confirmed: int = 0
    # Wanted scores that are missing or differ.
    writes: list[Write] = field(default_factory=list)
    # Writes that mark an unwanted score, or that list the deletions which were asked for.
    marks: list[Write] = field(default_factory=list)
    # The ids of the unwanted scores: not yet marked, marked, and in Langfuse's queue.
    unmarked: list[str] = field(default_factory=list)
    deletable: list[str] = field(default_factory=list)
    queued: list[str] = field(default_factory=list)
    # Unwanted scores of rows that have no average to hold, because no row keeps a score of their name.
    misleading: int = 0

    @property
    def deletions(self) -> int:
        return len(self.unmarked) + len(self.deletable)


def plan(
    wanted: Mapping[Target, Wanted],
    stored: Iterable[Score],
    notes: Mapping[str, str] | None = None,
    asked: Set[str] = frozenset(),
) -> Plan:
    """`notes` go into each score's metadata. `asked` are the deletions that this push has asked for."""
    held = defaultdict(list)
    for score in sorted(stored, key=lambda score: score.id):
        held[target_of(score)].append(score)
    listed = {each for scores in held.values() for score in scores for each in listed_in(score, "deleted")}
    planner = _Planner(
        _averages(wanted.values()), notes or {}, listed | asked, must_list_deletions=not asked <= listed
    )
    for target, want in wanted.items():
        planner.add(_Place(target, want, held[target]))
    return planner.plan


class _Place(NamedTuple):
    target: Target
    want: Wanted
    held: Sequence[Score]


@dataclass(slots=True)
class _Planner:
    averages: Mapping[str, float]
    notes: Mapping[str, str]
    asked: Set[str]
    must_list_deletions: bool
    plan: Plan = field(default_factory=Plan)

    def add(self, place: _Place) -> None:
        kept = {s.name: s for s in place.held if s.name in place.want.scores and _content(s) != _STALE}
        for name, wanted in place.want.scores.items():
            self._want(place, kept.get(name), name, wanted)
        for score in place.held:
            if score is not kept.get(score.name):
                self._retire(place, score)

    def _want(self, place: _Place, score: Score | None, name: str, wanted: Value) -> None:
        # Compared in place of the comment, so that no tidying by the server looks like a change.
        content = f"sha256:{_hash(*wanted, self.notes.get('criteria'), self.notes.get('figures'))}"
        if not (score and _content(score) == content and _same(score.value, wanted.value)):
            self.plan.writes.append(self._write(place, score, name, wanted, content))
            return
        self.plan.confirmed += 1
        if self.must_list_deletions:
            self.must_list_deletions = False
            self.plan.marks.append(self._write(place, score, name, wanted, content))
            self.plan.marks[-1].body["metadata"]["deleted"] = ",".join(sorted(self.asked))

    def _retire(self, place: _Place, score: Score) -> None:
        mark = _SUPERSEDED if place.want.superseded and _content(score) != _STALE else _STALE
        value = score.value if place.target.experiment else self.averages.get(score.name, score.value)
        # Each rerun's run evaluator adds twins of the experiment's figures. Equal ones need no deletion.
        if place.target.experiment and score.name in place.want.scores and _content(score) != _STALE:
            mark, value = _SUPERSEDED, place.want.scores[score.name].value
        marked = _content(score) == mark and _same(score.value, value)
        if not marked:
            self.plan.marks.append(self._write(place, score, score.name, Value(value, _COMMENTS[mark]), mark))
        if mark != _STALE:
            return
        if score.id in self.asked:
            self.plan.queued.append(score.id)
        elif marked:
            self.plan.deletable.append(score.id)
        else:
            self.plan.unmarked.append(score.id)
        if place.target.trace and score.name not in self.averages:
            self.plan.misleading += 1

    def _write(self, place: _Place, score: Score | None, name: str, wanted: Value, content: str) -> Write:
        target, want, held = place
        latest = max(map(_revision, held), default=-1)
        body = {
            "id": score.id if score else self._new_id(place, name),
            "name": name,
            "value": wanted.value,
            "dataType": "CATEGORICAL" if isinstance(wanted.value, str) else "NUMERIC",
            "comment": wanted.comment,
            "metadata": {**self.notes, "revision": latest + 1, "content": content},
            "environment": want.environment,
            **dict(zip(("traceId", "observationId", "datasetRunId"), target, strict=True)),
        }
        start = score.timestamp if score else min(want.time, _day_end(want.time, spare=10))
        timestamp = min(start + timedelta(milliseconds=latest + 1), _day_end(start, spare=0.001))
        given = {key: value for key, value in body.items() if value is not None}
        return Write(target, iso(timestamp), given, _revision(score) if score else None)

    def _new_id(self, place: _Place, name: str) -> str:
        """Two pushes that see the same scores choose the same id."""
        taken = {score.id for score in place.held}
        ids = (_hash(*place.target, name, number) for number in count())
        return next(each for each in ids if each not in taken and each not in self.asked)


def _averages(wanted: Iterable[Wanted]) -> dict[str, float]:
    values = defaultdict(list)
    for want in wanted:
        for name, (value, _) in want.scores.items():
            if not isinstance(value, str):
                values[name].append(value)
    return {name: fmean(each) for name, each in values.items()}


def note_in(score: Score, key: str) -> str:
    return str((score.metadata or {}).get(key, ""))


def listed_in(score: Score, key: str) -> list[str]:
    return list(filter(None, note_in(score, key).split(",")))


def is_retired(score: Score) -> bool:
    return _content(score) in (_STALE, _SUPERSEDED)


def _revision(score: Score) -> int:
    """A score that the SDK wrote for an evaluator has none."""
    revision = note_in(score, "revision")
    return int(revision) if revision.isdecimal() else 0


def _content(score: Score) -> str:
    return note_in(score, "content")


def _same(stored: float | str, wanted: float | str) -> bool:
    if isinstance(stored, str) or isinstance(wanted, str):
        return stored == wanted
    return math.isclose(stored, wanted, abs_tol=1e-12)


def _day_end(moment: datetime, *, spare: float) -> datetime:
    midnight = moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return midnight + timedelta(days=1, seconds=-spare)


def _hash(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]
