"""A run's pairs and skipped outputs. Texts are stored once, however many runs hold them."""

import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from bothways.pairs.pair import Pair, Skipped
from bothways.resolve.outcomes import JudgedPair
from bothways.store.records import Run


@dataclass(frozen=True)
class Pairs:
    _db: sqlite3.Connection

    def add(self, run: Run, pairs: Sequence[tuple[int, Pair]], skipped: Iterable[Skipped] = ()) -> None:
        """Each pair comes with its position in the run."""
        with self._db:
            self._db.executemany(
                "INSERT OR IGNORE INTO texts VALUES (?, ?, ?, ?, ?)",
                ((pair.key, pair.task, pair.reference, pair.baseline, pair.candidate) for _, pair in pairs),
            )
            self._db.executemany(
                f"INSERT INTO pairs VALUES ({', '.join('?' * 14)})",
                ((run.number, position, *_columns(pair)) for position, pair in pairs),
            )
            self._db.executemany(
                "INSERT INTO skipped VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (run.number, s.reason, s.side, s.id, s.case, s.task, s.unanswered, _packed(s.ref), s.url)
                    for s in skipped
                ),
            )

    def get(self, run: Run, position: int) -> Pair:
        row = self._db.execute(
            "SELECT key, id, case_key, category, label, task, reference, baseline, candidate, masked,"
            " baseline_ref, candidate_ref, url, identical FROM pairs JOIN texts USING (key) WHERE run = ? AND position = ?",
            (run.number, position),
        ).fetchone()
        return Pair(
            key=row[0],
            id=row[1],
            case=row[2],
            category=row[3],
            label=row[4],
            task=row[5],
            reference=row[6],
            baseline=row[7],
            candidate=row[8],
            masked=row[9],
            baseline_ref=_unpacked(row[10]),
            candidate_ref=_unpacked(row[11]),
            url=row[12],
            identical=bool(row[13]),
        )

    def judged(self, run: Run) -> list[JudgedPair]:
        """Every pair, by position, with the verdicts and labels that it has so far."""
        rows = self._db.execute(
            "SELECT position, key, id, case_key, category, pairs.label, labels.label, baseline_length,"
            " candidate_length, identical FROM pairs LEFT JOIN labels USING (key) WHERE run = ? ORDER BY position",
            (run.number,),
        )
        pairs = [
            JudgedPair(
                position=row[0],
                key=row[1],
                id=row[2],
                case=row[3],
                category=row[4] and sys.intern(row[4]),
                label=row[5],
                review_label=row[6],
                baseline_length=row[7],
                candidate_length=row[8],
                identical=bool(row[9]),
            )
            for row in rows
        ]
        self._attach_verdicts(run, pairs)
        return pairs

    def skipped(self, run: Run) -> Iterator[Skipped]:
        rows = self._db.execute(
            "SELECT reason, side, id, case_key, task, unanswered, ref, url FROM skipped WHERE run = ?",
            (run.number,),
        )
        for reason, side, row_id, case, task, unanswered, ref, url in rows:
            yield Skipped(
                reason=reason,
                side=side,
                id=row_id,
                case=case,
                task=task,
                unanswered=bool(unanswered),
                ref=_unpacked(ref),
                url=url,
            )

    def _attach_verdicts(self, run: Run, pairs: list[JudgedPair]) -> None:
        rows = self._db.execute(
            "SELECT position, repeat, max(iif(shown = 'baseline_first', v.verdict, NULL)),"
            " max(iif(shown = 'candidate_first', v.verdict, NULL))"
            " FROM presentations p JOIN verdicts v ON v.number = p.verdict WHERE run = ?"
            " GROUP BY position, repeat ORDER BY position, repeat",
            (run.number,),
        )
        for position, repeat, baseline_first, candidate_first in rows:
            pair = pairs[position]
            pair.identical = False
            if repeat == 0:
                pair.baseline_first, pair.candidate_first = baseline_first, candidate_first
            elif baseline_first and candidate_first:
                pair.repeats += ((baseline_first, candidate_first),)


def _columns(pair: Pair) -> tuple[Any, ...]:
    return (
        *(pair.key, pair.id, pair.case, pair.category, pair.label, pair.identical),
        *(len(pair.baseline), len(pair.candidate), pair.masked),
        *(_packed(pair.baseline_ref), _packed(pair.candidate_ref), pair.url),
    )


def _packed(ref: Any) -> bytes | None:
    return None if ref is None else orjson.dumps(ref)


def _unpacked(ref: bytes | None) -> Any:
    return None if ref is None else orjson.loads(ref)
