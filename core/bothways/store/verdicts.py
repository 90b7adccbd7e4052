"""Verdicts: the cache, and which of them each run showed."""

import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, product
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import orjson

from bothways.judges.base import NEVER_CACHED, TOO_LONG, Reply
from bothways.judges.votes import joint_reply, on_criterion, settled_verdict
from bothways.model import ORDERS, OVERALL, Judgment, Order, Verdict
from bothways.pairs.render import storable
from bothways.redact import blank, keys_in_environment
from bothways.resolve.outcomes import JudgedPair
from bothways.store.positions import among
from bothways.store.records import Run
from bothways.store.texts import Texts
from bothways.store.transactions import insert_rows, writing

# A pair's reply in each order and, with a panel, those of its members.
Replies: TypeAlias = tuple[dict[Order, Reply], dict[Order, dict[int, Reply]]]

_REPLY = (
    "v.verdict, by_criterion, reply, served_model, input_tokens, cached_tokens, output_tokens,"
    " finish_reason, seconds"
)
_OF_RUN = "FROM presentations p JOIN verdicts v ON v.number = p.verdict WHERE p.run = ?"
_IN_ORDER = "ORDER BY position, repeat, candidate_first, member"
_SECONDS_A_DAY = 86_400


class Answer(NamedTuple):
    """A reply as the cache holds it."""

    # None if it is never to be reused.
    key: str | None
    reply: Reply
    # The verdict was read from the text, so a later parser may read it anew.
    from_text: bool = False


class StoredVerdict(NamedTuple):
    number: int
    reply: Reply
    from_text: bool = False

    @property
    def verdict(self) -> Verdict:
        return self.reply.verdict


@dataclass(frozen=True)
class Verdicts:
    _db: sqlite3.Connection
    _texts: Texts
    # A proxy may echo the request, key and all, as its reply.
    _keys: list[str] = field(default_factory=keys_in_environment, repr=False)

    def newest(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(number), 0) FROM verdicts").fetchone()[0])

    def cached(self, key: str, after: int = 0) -> list[StoredVerdict]:
        """The verdicts under this key whose numbers are past `after`, newest first."""
        found = self._db.execute(
            f"SELECT number, from_text, {_REPLY} FROM verdicts v WHERE key = ? AND number > ? ORDER BY number DESC",
            (bytes.fromhex(key), after),
        )
        return [StoredVerdict(row[0], self._reply(row[2:]), bool(row[1])) for row in found]

    def absent(self, keys: set[str]) -> set[str]:
        """Those of a few keys that have no verdict."""
        found = self._db.execute(
            f"SELECT key FROM verdicts WHERE key IN ({','.join('?' * len(keys))})",
            [*map(bytes.fromhex, keys)],
        )
        return keys - {key.hex() for (key,) in found}

    def add(self, answers: Sequence[Answer]) -> list[StoredVerdict]:
        """Commits them at once."""
        day = today()
        with writing(self._db):
            first = self.newest() + 1
            rows = [self._row(number, day, answer) for number, answer in enumerate(answers, first)]
            insert_rows(self._db, "verdicts", rows)
        return [StoredVerdict(number, *answer[1:]) for number, answer in enumerate(answers, first)]

    def revise(self, reread: Iterable[StoredVerdict]) -> None:
        """Save what today's parser reads in these replies."""
        with writing(self._db):
            self._db.executemany(
                "UPDATE verdicts SET verdict = ?, by_criterion = ?, from_text = ? WHERE number = ?",
                ((each.verdict, _by_criterion(each.reply), each.from_text, each.number) for each in reread),
            )

    def show(self, run: Run, judgments: Iterable[tuple[tuple[int, Order, int, int], int]]) -> None:
        """Each `Judgment` comes with its verdict's number."""
        rows = [
            (run.number, position, repeat, ORDERS.index(order), member, number)
            for (position, order, repeat, member), number in judgments
        ]
        with writing(self._db):
            insert_rows(self._db, "presentations", rows, replace=True)

    def withdraw(self, run: Run) -> None:
        """The run then shows no verdict. They stay in the cache."""
        with writing(self._db):
            self._db.execute("DELETE FROM presentations WHERE run = ?", (run.number,))

    def record(self, run: Run, recorded: Mapping[int, tuple[Reply, Reply]]) -> None:
        """Verdicts that came with the pairs, by position and in the order of `ORDERS`. Equal ones are stored once."""
        replies = list(chain.from_iterable(recorded.values()))
        contents = [(reply.verdict, reply.text, *reply.verdicts.items()) for reply in replies]
        distinct = dict(zip(contents, replies, strict=True))
        with writing(self._db):
            stored = self.add([Answer(None, reply) for reply in distinct.values()])
            numbers = {content: each.number for content, each in zip(distinct, stored, strict=True)}
            judgments = product(recorded, ORDERS, [0], [0])
            self.show(run, zip(judgments, map(numbers.__getitem__, contents), strict=True))

    def serving(self, fingerprint: str) -> set[str]:
        """The model versions that served this judge when it was last called."""
        rows = self._db.execute("SELECT model FROM serving WHERE fingerprint = ?", (fingerprint,))
        return {model for (model,) in rows}

    def set_serving(self, fingerprint: str, models: Iterable[str]) -> None:
        with writing(self._db):
            self._db.execute("DELETE FROM serving WHERE fingerprint = ?", (fingerprint,))
            self._db.executemany(
                "INSERT INTO serving VALUES (?, ?)", ((fingerprint, each) for each in models)
            )

    def attach(self, run: Run, pairs: Sequence[JudgedPair], criterion: str, member: int | None) -> None:
        """Give each pair its verdicts on one criterion. `pairs` are all of the run's, by position."""
        last: tuple[int, int, Verdict] | None = None
        for position, repeat, candidate_first, verdict in self._verdicts(run, criterion, member):
            pair = pairs[position]
            pair.identical = False
            if repeat == 0:
                setattr(pair, ORDERS[candidate_first], sys.intern(verdict))
            elif not candidate_first:
                last = position, repeat, verdict
            elif last and last[:2] == (position, repeat):
                pair.repeats += ((last[2], verdict),)

    def replies_at(self, run: Run, positions: list[int], criterion: str = OVERALL) -> dict[int, Replies]:
        """For each of these pairs, its first reply in each order that has been judged."""
        chosen, values = among(positions)
        # With `repeat = 0`, SQLite would not see that the rows are in order already.
        shown = self._db.execute(
            "SELECT position, candidate_first, verdict FROM presentations"
            f" WHERE run = ? AND NOT repeat AND {chosen} {_IN_ORDER}",
            (run.number, *values),
        ).fetchall()
        # Recorded verdicts share a few replies, which are then read once.
        rows = self._db.execute(
            f"SELECT number, {_REPLY} FROM verdicts v WHERE number IN (SELECT value FROM json_each(?))",
            (orjson.dumps(list({row[2] for row in shown})).decode(),),
        )
        criterion = _past_first(run, criterion)
        replies = {row[0]: on_criterion(self._reply(row[1:]), criterion) for row in rows}
        found: dict[int, Replies] = {position: ({}, {}) for position in positions}
        if (members := run.members) == 1:
            for position, candidate_first, number in shown:
                found[position][0][ORDERS[candidate_first]] = replies[number]
            return found
        for (position, candidate_first), group in groupby(shown, itemgetter(0, 1)):
            votes = [replies[number] for _, _, number in group]
            joint, by_member = found[position]
            joint[ORDERS[candidate_first]] = joint_reply(votes, members, criterion)
            by_member[ORDERS[candidate_first]] = dict(enumerate(votes))
        return found

    def replies(self, run: Run, position: int, criterion: str = OVERALL) -> dict[Order, Reply]:
        """A pair's first reply in each order."""
        return self.replies_at(run, [position], criterion)[position][0]

    def everything(self, run: Run) -> Iterator[tuple[Judgment, int, Answer]]:
        """Each presentation of a run, by position, with its verdict's number."""
        rows = self._db.execute(
            f"SELECT position, candidate_first, repeat, member, number, key, from_text, {_REPLY} {_OF_RUN} {_IN_ORDER}",
            (run.number,),
        )
        for position, candidate_first, repeat, member, number, key, from_text, *reply in rows:
            answer = Answer(key and key.hex(), self._reply(reply), bool(from_text))
            yield Judgment(position, ORDERS[candidate_first], repeat, member), number, answer

    def served_models(self, run: Run, member: int | None = None) -> dict[str, int]:
        """How many verdicts each model version gave: to the whole judge, or to one member of a panel."""
        rows = self._db.execute(
            f"SELECT served_model, count(*) {_OF_RUN} AND member = coalesce(?, member)"
            " AND served_model IS NOT NULL GROUP BY 1 ORDER BY 1",
            (run.number, member),
        )
        return dict(rows.fetchall())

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

    def _verdicts(
        self, run: Run, criterion: str, member: int | None
    ) -> Iterable[tuple[int, int, int, Verdict]]:
        """The position, repeat, order and verdict of each presentation."""
        criterion = _past_first(run, criterion)
        verdict = "coalesce(json_extract(by_criterion, ?), 'INVALID')" if criterion else "v.verdict"
        rows = self._db.execute(
            f"SELECT position, repeat, candidate_first, {verdict} {_OF_RUN}"
            f" AND member = coalesce(?, member) {_IN_ORDER}",
            (f"$.{criterion}", run.number, member) if criterion else (run.number, member),
        )
        if (members := run.members) == 1 or member is not None:
            return rows
        return (
            (position, repeat, order, settled_verdict(tuple(row[3] for row in votes), members) or "INVALID")
            for (position, repeat, order), votes in groupby(rows, itemgetter(0, 1, 2))
        )

    def _row(self, number: int, day: int, answer: Answer) -> tuple[Any, ...]:
        key, reply, from_text = answer
        reusable = key and reply.finish_reason not in NEVER_CACHED
        return (
            *(number, bytes.fromhex(key) if key and reusable else None, day, int(from_text)),
            *(reply.verdict, _by_criterion(reply), reply.served_model),
            *(
                reply.input_tokens,
                reply.cached_tokens,
                reply.output_tokens,
                reply.finish_reason,
                reply.seconds,
            ),
            self._texts.compressed(blank(storable(reply.text), self._keys)),
        )

    def _reply(self, row: Sequence[Any]) -> Reply:
        verdict, by_criterion, text, model, input_tokens, cached_tokens, output_tokens, finish, seconds = row
        return Reply(
            verdict=verdict,
            verdicts=orjson.loads(by_criterion) if by_criterion else {},
            text=self._texts.expanded(text),
            served_model=model,
            input_tokens=input_tokens,
            cached_tokens=cached_tokens,
            output_tokens=output_tokens,
            finish_reason=finish,
            seconds=seconds,
        )


def today() -> int:
    """Days since 1970, which is how the age of a verdict is kept."""
    return int(time.time()) // _SECONDS_A_DAY


def _by_criterion(reply: Reply) -> str | None:
    return orjson.dumps(reply.verdicts).decode() if reply.verdicts else None


def _past_first(run: Run, criterion: str) -> str:
    """The verdict on the first criterion is a reply's main one."""
    return OVERALL if criterion == run.criteria[0] else criterion
