"""Verdicts: the cache, and which of them each run showed."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bothways.judges.base import TOO_LONG, Reply
from bothways.pairs.render import storable
from bothways.redact import blank, keys_in_environment
from bothways.store.records import Run
from bothways.terms import Order, Verdict

_REPLY = "v.verdict, reply, served_model, input_tokens, cached_tokens, output_tokens, finish_reason, seconds"
_OF_RUN = "FROM presentations p JOIN verdicts v ON v.number = p.verdict WHERE p.run = ?"


class StoredVerdict(NamedTuple):
    number: int
    verdict: Verdict


class Showing(NamedTuple):
    """One presentation's place in a run."""

    position: int
    order: Order
    repeat: int = 0


@dataclass(frozen=True)
class Verdicts:
    _db: sqlite3.Connection
    # A proxy may echo the request, key and all, as its reply.
    _keys: list[str] = field(default_factory=keys_in_environment, repr=False)

    def newest(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(number), 0) FROM verdicts").fetchone()[0])

    def cached(self, key: str, after: int = 0) -> StoredVerdict | None:
        """The newest verdict under this key, if its number is past `after`."""
        row = self._db.execute(
            "SELECT number, verdict FROM verdicts WHERE key = ? AND number > ? ORDER BY number DESC LIMIT 1",
            (key, after),
        ).fetchone()
        return StoredVerdict(*row) if row else None

    def add(self, replies: Iterable[tuple[str | None, Reply]]) -> list[StoredVerdict]:
        """Commit (cache key, reply) at once. A reply with no key is never reused."""
        with self._db:
            return [StoredVerdict(self._insert(key, reply), reply.verdict) for key, reply in replies]

    def show(self, run: Run, showings: Iterable[tuple[Showing, StoredVerdict]]) -> None:
        with self._db:
            self._db.executemany(
                "INSERT OR REPLACE INTO presentations VALUES (?, ?, ?, ?, ?)",
                ((run.number, at.position, at.repeat, at.order, stored.number) for at, stored in showings),
            )

    def reply(self, stored: StoredVerdict) -> Reply:
        return _reply(
            *self._db.execute(
                f"SELECT {_REPLY} FROM verdicts v WHERE number = ?", (stored.number,)
            ).fetchone()
        )

    def replies(self, run: Run, position: int) -> dict[Order, Reply]:
        """A pair's first reply in each order."""
        rows = self._db.execute(
            f"SELECT shown, {_REPLY} {_OF_RUN} AND position = ? AND repeat = 0", (run.number, position)
        )
        return {row[0]: _reply(*row[1:]) for row in rows}

    def everything(self, run: Run) -> Iterator[tuple[Showing, str | None, Reply]]:
        """Each presentation of a run, with its cache key."""
        for row in self._db.execute(
            f"SELECT position, shown, repeat, key, {_REPLY} {_OF_RUN}", (run.number,)
        ):
            yield Showing(*row[:3]), row[3], _reply(*row[4:])

    def served_models(self, run: Run) -> dict[str, int]:
        query = f"SELECT served_model, count(*) {_OF_RUN} AND served_model IS NOT NULL GROUP BY 1 ORDER BY 1"
        return dict(self._db.execute(query, (run.number,)).fetchall())

    def picks(self, run: Run) -> int:
        """Verdicts that picked a side, further repeats left out."""
        query = f"SELECT count(*) {_OF_RUN} AND repeat = 0 AND v.verdict IN ('A', 'B')"
        return int(self._db.execute(query, (run.number,)).fetchone()[0])

    def shared(self, run: Run, other: Run) -> set[int]:
        """Positions of the pairs of `run` that hold a verdict which `other` showed too."""
        rows = self._db.execute(
            "SELECT position FROM presentations WHERE run = ?"
            " AND verdict IN (SELECT verdict FROM presentations WHERE run = ?)",
            (run.number, other.number),
        )
        return {position for (position,) in rows}

    def too_long(self, run: Run) -> set[int]:
        """Positions of the pairs that did not fit the judge's context."""
        rows = self._db.execute(f"SELECT position {_OF_RUN} AND finish_reason = ?", (run.number, TOO_LONG))
        return {position for (position,) in rows}

    def _insert(self, key: str | None, reply: Reply) -> int:
        cursor = self._db.execute(
            "INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(None if reply.finish_reason == TOO_LONG else key, reply.verdict, reply.served_model),
                *(
                    reply.input_tokens,
                    reply.cached_tokens,
                    reply.output_tokens,
                    reply.finish_reason,
                    reply.seconds,
                ),
                blank(storable(reply.text), self._keys),
            ),
        )
        return cursor.lastrowid or 0


def _reply(verdict: Verdict, text: str, model: str | None, *rest: Any) -> Reply:
    input_tokens, cached_tokens, output_tokens, finish_reason, seconds = rest
    return Reply(
        verdict=verdict,
        text=text,
        served_model=model,
        input_tokens=input_tokens,
        cached_tokens=cached_tokens,
        output_tokens=output_tokens,
        finish_reason=finish_reason,
        seconds=seconds,
    )
