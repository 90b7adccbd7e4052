"""Opens a store."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import tenacity

from bothways.errors import InputError, ServiceError
from bothways.store.batches import Batches
from bothways.store.labels import Labels
from bothways.store.pairs import Pairs
from bothways.store.pruning import Pruning
from bothways.store.runs import Runs
from bothways.store.schema import migrate
from bothways.store.texts import Texts
from bothways.store.verdicts import Verdicts

FILE_NAME = "store.db"
_LOCK_SECONDS = 60


@dataclass(frozen=True)
class Store:
    # Absolute, since a user's judge may change the working directory.
    path: Path
    runs: Runs
    pairs: Pairs
    verdicts: Verdicts
    labels: Labels
    batches: Batches
    pruning: Pruning


@contextmanager
def open_store(home: Path) -> Iterator[Store]:
    """The store in the folder `home`, made if it is new. Use it from one thread at a time."""
    try:
        home.mkdir(parents=True, exist_ok=True)
        ignore = home / ".gitignore"
        if not ignore.exists():
            # Only the store's own files: `home` may be a folder that holds other things.
            ignore.write_text(f"/.gitignore\n/{FILE_NAME}*\n/locks/\n")
    except OSError as error:
        raise ServiceError(
            f"Cannot make the store in {home}: {error.strerror}. Fix that or set BOTHWAYS_HOME."
        ) from None
    with open_file(home / FILE_NAME) as store:
        yield store


@contextmanager
def open_file(path: Path) -> Iterator[Store]:
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS, check_same_thread=False)) as connection:
            connection.execute("PRAGMA cache_size = -16000")
            _use_write_ahead_log(connection)
            migrate(connection, str(path))
            texts = Texts(connection)
            verdicts, labels = Verdicts(connection, texts), Labels(connection)
            pairs = Pairs(connection, texts, verdicts, labels)
            runs = Runs(connection, pairs)
            batches, pruning = Batches(connection), Pruning(connection, runs)
            yield Store(path.absolute(), runs, pairs, verdicts, labels, batches, pruning)
    except sqlite3.OperationalError as error:
        raise ServiceError(
            f"The store {path} failed: {error}. Fix that and run again; stored verdicts are kept."
        ) from None
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise
        raise InputError(f"{path} cannot be read as a store: {error}. Restore it, or move it away.") from None


# SQLite does not wait for the lock when it changes the journal mode of a new file.
@tenacity.retry(
    retry=tenacity.retry_if_exception_message(match="database is locked"),
    wait=tenacity.wait_random(0, 0.1),
    stop=tenacity.stop_after_delay(_LOCK_SECONDS),
    reraise=True,
)
def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        # The file then shrinks when rows are deleted. Only an empty file can be given this mode.
        connection.execute("PRAGMA auto_vacuum = FULL")
    # A commit then survives a killed process without waiting for the disk.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    # Each checkpoint waits for the disk twice, while no reply is read. This is one in 32 MB.
    connection.execute("PRAGMA wal_autocheckpoint = 8000")
