"""A run's pairs and skipped outputs."""

import sqlite3
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import Any

from msgspec import Struct, structs
from pydantic_core import from_json, to_json

from bothways.judges.base import Reply
from bothways.model import LABELS, OVERALL, Order
from bothways.pairs.pair import Pair, Skipped
from bothways.resolve.outcomes import JudgedPair
from bothways.store.labels import Labels, label_criterion
from bothways.store.positions import among
from bothways.store.records import Run
from bothways.store.texts import Texts, encoded
from bothways.store.transactions import insert_rows, writing
from bothways.store.verdicts import Verdicts
from bothways.tables.chunks import batched

_COLUMNS = ("key", "id", "case", "category", "label", "identical")
_TEXTS = ("task", "baseline", "candidate", "reference", "context", "baseline_context", "candidate_context")
# Any other field that differs from its default goes into one more text, as JSON.
_DETAILS = {each.name: each.default for each in structs.fields(Pair) if each.name not in (*_COLUMNS, *_TEXTS)}
_NO_DETAILS = tuple(_DETAILS.values())
_columns_of, _texts_of, _details_of = attrgetter(*_COLUMNS), attrgetter(*_TEXTS), attrgetter(*_DETAILS)
_PAIRS_PER_QUERY = 200
# The size of one transaction's pairs, and what each counts for besides its texts.
_PACKED_BYTES, _ROW_BYTES = 10_000_000, 1000
# One object for each word, and not one for each pair.
_LABELS = {label: label for label in LABELS}


class ShownPair(Struct):
    """A pair with its texts and the judge's first reply in each order."""

    position: int
    pair: Pair
    # A panel's reply has the panel's verdict, and the text of the first member that voted for it.
    replies: dict[Order, Reply]
    # With a panel, the reply of each member that was asked, by the member's place in the panel.
    member_replies: dict[Order, dict[int, Reply]]


@dataclass(slots=True)
class Packed:
    """Pairs and skipped outputs as plain values, which pass quickly to another process."""

    rows: list[tuple[object, ...]] = field(default_factory=list)
    texts: list[tuple[bytes | None, ...]] = field(default_factory=list)
    skipped: list[bytes] = field(default_factory=list)
    size: int = 0

    def add_pair(self, position: int, pair: Pair) -> None:
        texts = (*encoded(_texts_of(pair)), _details(pair))
        self.rows.append((position, *_columns_of(pair), len(pair.baseline), len(pair.candidate)))
        self.texts.append(texts)
        self.size += _ROW_BYTES + sum(map(len, filter(None, texts)))

    def add_skipped(self, output: Skipped) -> None:
        self.skipped.append(_json(output))
        self.size += _ROW_BYTES + len(self.skipped[-1])

    @property
    def is_full(self) -> bool:
        return self.size >= _PACKED_BYTES


@dataclass(frozen=True)
class Pairs:
    _db: sqlite3.Connection
    _texts: Texts
    _verdicts: Verdicts
    _labels: Labels

    def add(self, run: Run, given: Packed, *, will_read: bool = False) -> None:
        """If this process `will_read` the pairs again, their texts stay in memory while there is room."""
        with writing(self._db):
            ids = list(self._texts.add(given.texts))
            rows = [(run.number, *row, *own) for row, own in zip(given.rows, ids, strict=True)]
            insert_rows(self._db, "pairs", rows)
            insert_rows(self._db, "skipped", [(run.number, output) for output in given.skipped])
        if will_read:
            self._texts.remember(chain.from_iterable(ids), chain.from_iterable(given.texts))

    def get(self, run: Run, position: int) -> Pair:
        return next(self.texts(run, [position]))[1]

    def texts(self, run: Run, positions: Iterable[int] | None = None) -> Iterator[tuple[int, Pair]]:
        """The pairs at these positions, in the order given; without positions, every pair."""
        for some in batched(self._positions(run, positions), _PAIRS_PER_QUERY):
            chosen, values = among(some)
            rows = self._db.execute(
                f"SELECT position, key, id, case_key, category, label, identical, {', '.join(_TEXTS)}, details"
                f" FROM pairs WHERE run = ? AND {chosen}",
                (run.number, *values),
            )
            by_position = {row[0]: row for row in rows}
            for position in some:
                yield position, self._pair(by_position[position])

    def stream(
        self, run: Run, criterion: str = OVERALL, positions: Iterable[int] | None = None
    ) -> Iterator[ShownPair]:
        """`texts`, with the replies. Each reply's `verdict` is the one on `criterion`."""
        for some in batched(self._positions(run, positions), _PAIRS_PER_QUERY):
            replies = self._verdicts.replies_at(run, some, criterion)
            for position, pair in self.texts(run, some):
                yield ShownPair(position, pair, *replies[position])

    def judged(self, run: Run, criterion: str = OVERALL, member: int | None = None) -> list[JudgedPair]:
        """Every pair, by position, with the verdicts and labels that it has so far on one criterion.

        `OVERALL` means the first criterion. With `member`, the verdicts are those of that member of a panel.
        """
        criterion = criterion or run.criteria[0]
        rows = self._db.execute(
            "SELECT position, key, id, case_key, category, label, baseline_length, candidate_length, identical"
            " FROM pairs WHERE run = ? ORDER BY position",
            (run.number,),
        )
        pairs = [
            JudgedPair(
                position=position,
                key=key,
                id=row_id,
                case=case,
                category=category and sys.intern(category),
                label=_LABELS.get(label),
                baseline_length=baseline_length,
                candidate_length=candidate_length,
                identical=bool(identical),
            )
            for position, key, row_id, case, category, label, baseline_length, candidate_length, identical in rows
        ]
        self._verdicts.attach(run, pairs, criterion, member)
        if criterion:
            self._attach_source_labels(run, pairs, criterion)
        self._labels.attach(pairs, label_criterion(run, criterion))
        return pairs

    def skipped(self, run: Run) -> Iterator[Skipped]:
        rows = self._db.execute("SELECT output FROM skipped WHERE run = ?", (run.number,))
        return (Skipped(**from_json(output)) for (output,) in rows)

    def copy(self, run: Run, target: "Pairs", copy: Run) -> None:
        """Give `copy`, which may be in another store, the pairs and skipped outputs of `run`."""
        for some in batched(self.texts(run), 1000):
            packed = Packed()
            for position, pair in some:
                packed.add_pair(position, pair)
            target.add(copy, packed)
        target.add(copy, Packed(skipped=list(map(_json, self.skipped(run)))))

    def remove(self, runs: Iterable[Run]) -> None:
        """Remove the pairs of these runs, and the texts that no other pair holds."""
        numbers = [(run.number,) for run in runs]
        with writing(self._db):
            for table in ("skipped", "presentations"):
                self._db.executemany(f"DELETE FROM {table} WHERE run = ?", numbers)
            if self._db.executemany("DELETE FROM pairs WHERE run = ?", numbers).rowcount > 0:
                held = self._db.execute(f"SELECT {', '.join(_TEXTS)}, details FROM pairs")
                self._texts.keep_only(set(chain.from_iterable(held)))

    def _attach_source_labels(self, run: Run, pairs: list[JudgedPair], criterion: str) -> None:
        is_first = criterion == run.criteria[0]
        rows = self._db.execute("SELECT details FROM pairs WHERE run = ? ORDER BY position", (run.number,))
        for pair, (details,) in zip(pairs, rows, strict=True):
            labels = from_json(self._texts.get(details)).get("labels", {}) if details else {}
            pair.label = labels.get(criterion, pair.label if is_first else None)

    def _positions(self, run: Run, given: Iterable[int] | None) -> Iterable[int]:
        if given is not None:
            return given
        return range(
            self._db.execute("SELECT count(*) FROM pairs WHERE run = ?", (run.number,)).fetchone()[0]
        )

    def _pair(self, row: tuple[Any, ...]) -> Pair:
        _, key, row_id, case, category, label, identical, task, baseline, candidate, *optional, details = row
        text = self._texts.get
        more = from_json(text(details)) if details else {}
        if any(optional):
            more |= {
                name: text(text_id) for name, text_id in zip(_TEXTS[3:], optional, strict=True) if text_id
            }
        return Pair(
            key=key,
            id=row_id,
            case=case,
            category=category,
            label=label,
            identical=bool(identical),
            task=text(task),
            baseline=text(baseline),
            candidate=text(candidate),
            **more,
        )


def _details(pair: Pair) -> bytes | None:
    values = _details_of(pair)
    if values == _NO_DETAILS:
        return None
    given = {name: value for name, value in zip(_DETAILS, values, strict=True) if value != _DETAILS[name]}
    return _json(given)


def _json(value: object) -> bytes:
    return to_json(value, inf_nan_mode="null", fallback=dict)
