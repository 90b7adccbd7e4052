"""Writing to the store."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

_ROWS_PER_INSERT = 50


@contextmanager
def writing(db: sqlite3.Connection) -> Iterator[None]:
    """A transaction that takes the write lock at once, so that what it reads stays true until it commits.

    Inside another transaction it joins that one.
    """
    if db.in_transaction:
        yield
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        yield


def insert_rows(
    db: sqlite3.Connection, table: str, rows: Sequence[tuple[object, ...]], *, replace: bool = False
) -> None:
    """Many rows to a statement, which takes half the time of one each. Call it inside `writing`."""
    if not rows:
        return
    # To undo a failed statement alone, SQLite would copy each page that it changes. `writing` undoes it all.
    insert = f"INSERT OR {'REPLACE' if replace else 'FAIL'} INTO {table} VALUES "
    marks = f"({','.join('?' * len(rows[0]))})"
    whole = len(rows) - len(rows) % _ROWS_PER_INSERT
    if whole:
        groups = (rows[start : start + _ROWS_PER_INSERT] for start in range(0, whole, _ROWS_PER_INSERT))
        db.executemany(
            insert + ",".join([marks] * _ROWS_PER_INSERT),
            (list(chain.from_iterable(group)) for group in groups),
        )
    db.executemany(insert + marks, rows[whole:])
