"""The store's format. Its version is the number of migrations applied; a released one never changes."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeAlias

from bothways.errors import InputError
from bothways.store.format2 import to_format_2
from bothways.store.transactions import writing

# SQL statements, or a function that runs them.
Migration: TypeAlias = str | Callable[[sqlite3.Connection], None]

MIGRATIONS: tuple[Migration, ...] = (
    """
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, created TEXT NOT NULL,
        plan TEXT, result TEXT, report TEXT
    );
    CREATE TABLE texts (
        key TEXT NOT NULL UNIQUE, task TEXT NOT NULL, reference TEXT,
        baseline TEXT NOT NULL, candidate TEXT NOT NULL
    );
    CREATE TABLE pairs (
        run INTEGER NOT NULL, position INTEGER NOT NULL, key TEXT NOT NULL, id TEXT NOT NULL,
        case_key TEXT NOT NULL, category TEXT, label TEXT, identical INTEGER NOT NULL,
        baseline_length INTEGER NOT NULL, candidate_length INTEGER NOT NULL, masked INTEGER NOT NULL,
        baseline_ref BLOB, candidate_ref BLOB, url TEXT,
        PRIMARY KEY (run, position)
    ) WITHOUT ROWID;
    CREATE TABLE skipped (
        run INTEGER NOT NULL, reason TEXT NOT NULL, side TEXT NOT NULL, id TEXT NOT NULL,
        case_key TEXT NOT NULL, task TEXT NOT NULL, unanswered INTEGER NOT NULL, ref BLOB, url TEXT
    );
    CREATE INDEX skipped_by_run ON skipped (run);
    CREATE TABLE verdicts (
        number INTEGER PRIMARY KEY, key TEXT, verdict TEXT NOT NULL, served_model TEXT,
        input_tokens INTEGER, cached_tokens INTEGER, output_tokens INTEGER, finish_reason TEXT,
        seconds REAL, reply TEXT NOT NULL
    );
    CREATE INDEX verdicts_by_key ON verdicts (key) WHERE key IS NOT NULL;
    CREATE TABLE presentations (
        run INTEGER NOT NULL, position INTEGER NOT NULL, repeat INTEGER NOT NULL,
        shown TEXT NOT NULL, verdict INTEGER NOT NULL,
        PRIMARY KEY (run, position, repeat, shown)
    ) WITHOUT ROWID;
    CREATE TABLE labels (
        key TEXT PRIMARY KEY, label TEXT NOT NULL, origin TEXT NOT NULL, created TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE batches (
        token TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, created TEXT NOT NULL, id TEXT
    );
    CREATE TABLE batched (key TEXT PRIMARY KEY, token TEXT NOT NULL) WITHOUT ROWID
    """,
    to_format_2,
)


def migrate(db: sqlite3.Connection, place: str, migrations: Sequence[Migration] = MIGRATIONS) -> None:
    """One transaction holds all the steps, so a kill leaves the old format whole."""
    if _version(db) != len(migrations):
        with writing(db):
            _apply(db, place, migrations)
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'needs_rewriting'").fetchone():
        # With no room for the copy, or another process in the way, the next command tries again.
        with suppress(sqlite3.OperationalError):
            _rewrite(db)


def _apply(db: sqlite3.Connection, place: str, migrations: Sequence[Migration]) -> None:
    # Read again under the lock: another process may be migrating too.
    version = _version(db)
    if version > len(migrations):
        raise InputError(
            f"{place} has format {version}, and this bothways reads up to {len(migrations)}. Upgrade bothways."
        )
    for migration in migrations[version:]:
        if callable(migration):
            migration(db)
        else:
            for statement in migration.split(";"):
                db.execute(statement)
    if 0 < version < len(migrations):
        db.execute("CREATE TABLE IF NOT EXISTS needs_rewriting (unused)")
    db.execute(f"PRAGMA user_version = {len(migrations)}")


def _rewrite(db: sqlite3.Connection) -> None:
    """Leaves no bytes of the old format, which could hold credentials, in the file or in its log."""
    db.execute("PRAGMA auto_vacuum = FULL")
    db.execute("VACUUM")
    busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if not busy:
        db.execute("DROP TABLE IF EXISTS needs_rewriting")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
