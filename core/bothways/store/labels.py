"""Labels from review. They belong to a pair's texts, and so carry over to later runs."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from bothways.model import Label
from bothways.resolve.outcomes import JudgedPair

# Why a person was shown the pair: its case was drawn at random, or the judge could not settle it.
Origin: TypeAlias = Literal["sample", "inconsistent"]


@dataclass(frozen=True)
class Labels:
    _db: sqlite3.Connection

    def save(self, labels: Mapping[str, Label], origin: Origin) -> None:
        """Labels by `Pair.key`. A new label replaces the earlier one, and a sampled pair stays sampled."""
        now = datetime.now(UTC).isoformat()
        with self._db:
            self._db.executemany(
                "INSERT INTO labels VALUES (?, '', '', ?, ?, ?) ON CONFLICT DO UPDATE SET choice = excluded.choice,"
                " origin = iif(origin = 'sample', origin, excluded.origin), created = excluded.created",
                ((key, label, origin, now) for key, label in labels.items()),
            )

    def remove(self, keys: Iterable[str]) -> None:
        with self._db:
            self._db.executemany("DELETE FROM labels WHERE key = ?", zip(keys))

    def add_to_sample(self, keys: Iterable[str]) -> None:
        """Those of the pairs that have a label keep it."""
        with self._db:
            self._db.executemany(
                "UPDATE labels SET origin = 'sample' WHERE key = ? AND origin != 'sample'", zip(keys)
            )

    def origins(self) -> dict[str, Origin]:
        """Where each labelled pair's label came from, by `Pair.key`."""
        return dict(self._db.execute("SELECT key, origin FROM labels").fetchall())

    def attach(self, pairs: Sequence[JudgedPair], criterion: str) -> None:
        """Give each pair its label from review."""
        if labels := dict(
            self._db.execute("SELECT key, choice FROM labels WHERE criterion = ?", (criterion,))
        ):
            origins = self.origins()
            for pair in pairs:
                pair.drawn = origins.get(pair.key) == "sample"
                pair.review_label = labels.get(pair.key)
