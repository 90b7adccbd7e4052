"""Batches that were sent to a provider and not collected yet."""

import secrets
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from bothways.errors import ServiceError

# The token of a batch that belongs to no judge, and holds the keys that providers have rejected.
_REJECTED = "rejected"


class Batch(NamedTuple):
    token: str
    created: datetime
    # The provider's id; None until the provider has answered the submit.
    id: str | None
    size: int


@dataclass(frozen=True)
class Batches:
    _db: sqlite3.Connection

    def announce(self, fingerprint: str, keys: Sequence[str]) -> Batch:
        """Claim these cache keys before the submit, so that neither a crash nor a second process repeats it."""
        batch = Batch(secrets.token_hex(16), datetime.now(UTC), None, len(keys))
        try:
            with self._db:
                self._db.execute(
                    "INSERT INTO batches VALUES (?, ?, ?, NULL)",
                    (batch.token, fingerprint, batch.created.isoformat()),
                )
                self._db.executemany(
                    "INSERT INTO batched VALUES (?, ?)", ((key, batch.token) for key in keys)
                )
        except sqlite3.IntegrityError:
            raise ServiceError(
                "Another process is submitting these pairs. Run again later to collect them."
            ) from None
        return batch

    def confirm(self, batch: Batch, batch_id: str) -> None:
        with self._db:
            self._db.execute("UPDATE batches SET id = ? WHERE token = ?", (batch_id, batch.token))

    def release(self, keys: Iterable[str]) -> None:
        """No answer is awaited for these keys any more."""
        with self._db:
            self._db.executemany("DELETE FROM batched WHERE key = ?", ((key,) for key in keys))

    def mark_rejected(self, keys: Iterable[str]) -> None:
        """These are asked directly from now on, since another batch would only reject them again."""
        with self._db:
            self._db.execute(
                "INSERT OR IGNORE INTO batches VALUES (?, '', ?, NULL)",
                (_REJECTED, datetime.now(UTC).isoformat()),
            )
            self._db.executemany(
                "UPDATE batched SET token = ? WHERE key = ?", ((_REJECTED, key) for key in keys)
            )

    def rejected(self) -> set[str]:
        return {key for (key,) in self._db.execute("SELECT key FROM batched WHERE token = ?", (_REJECTED,))}

    def ids(self) -> set[str]:
        return {batch_id for (batch_id,) in self._db.execute("SELECT id FROM batches WHERE id IS NOT NULL")}

    def open(self, fingerprint: str) -> list[Batch]:
        rows = self._db.execute(
            "SELECT token, created, id, count(*) FROM batches JOIN batched USING (token)"
            " WHERE fingerprint = ? GROUP BY token ORDER BY created",
            (fingerprint,),
        )
        return [Batch(token, datetime.fromisoformat(created), *rest) for token, created, *rest in rows]

    def keys(self, batch: Batch) -> set[str]:
        return {key for (key,) in self._db.execute("SELECT key FROM batched WHERE token = ?", (batch.token,))}
