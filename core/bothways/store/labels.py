"""Labels from review. They belong to a pair's texts, and so carry over to later runs."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from bothways.terms import Label


@dataclass(frozen=True)
class Labels:
    _db: sqlite3.Connection

    def save(self, labels: Mapping[str, Label], origin: str) -> None:
        """Labels by `Pair.key`. A new label replaces the earlier one."""
        now = datetime.now(UTC).isoformat()
        with self._db:
            self._db.executemany(
                "INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?)",
                ((key, label, origin, now) for key, label in labels.items()),
            )

    def origins(self) -> dict[str, str]:
        """Where each labelled pair's label came from, by `Pair.key`."""
        return dict(self._db.execute("SELECT key, origin FROM labels").fetchall())
