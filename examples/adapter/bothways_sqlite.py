"""`sqlite:FILE`: a home-made eval database with answers(id, variant, input, output) and scores(answer, name, value)."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from bothways import InputError, ServiceError
from bothways.pairs.outputs import Output, Variant
from bothways.platforms.adapter import Adapter, Push, Receipt


@contextmanager
def opened(file: str) -> Iterator[sqlite3.Connection]:
    if not Path(file).is_file():
        raise InputError(f"{file} does not exist. Name your eval database, as in sqlite:evals.db.")
    try:
        with closing(sqlite3.connect(file)) as db, db:
            yield db
    except sqlite3.Error as error:
        raise ServiceError(f"{file} failed: {error}.") from None


def outputs(file: str, variant: str) -> Iterator[Output]:
    with opened(file) as db:
        for row, task, answer in db.execute(
            "SELECT id, input, output FROM answers WHERE variant = ?", (variant,)
        ):
            yield Output(input=task, value=answer, id=str(row), trial=row, ref=row)


class SqliteAdapter(Adapter):
    def pull(self, locator: str, *, alone: bool) -> list[Variant]:
        file = str(Path(locator).resolve())
        with opened(file) as db:
            names = [
                name for (name,) in db.execute("SELECT variant FROM answers GROUP BY 1 ORDER BY min(id)")
            ]
        return [
            Variant(name=name, outputs=partial(outputs, file, name), identity=f"{file}#{name}", ref=file)
            for name in names
        ]

    def push(self, push: Push) -> Receipt:
        scores = {
            (row.candidate, f"{push.prefix}_{name}"): value
            for row in push.rows
            if row.candidate is not None
            for name, value in (("win", row.win), ("flip", row.flip))
        }
        wanted = {(*key, value) for key, value in scores.items() if value is not None}
        if push.dry_run:
            return Receipt(lines=[f"Would write {len(wanted)} scores."])
        with opened(push.candidate) as db:
            db.executemany("DELETE FROM scores WHERE answer = ? AND name = ?", scores)
            db.executemany("INSERT INTO scores VALUES (?, ?, ?)", wanted)
        with opened(push.candidate) as db:
            stored = len(wanted & set(db.execute("SELECT answer, name, value FROM scores")))
        return Receipt(confirmed=stored, pending=len(wanted) - stored, lines=[f"Wrote {stored} scores."])
