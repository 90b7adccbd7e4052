import sqlite3
from contextlib import closing

import pytest

from bothways.platforms.contract import AdapterContract


class Database:
    def __init__(self, db):
        self.db = db
        db.execute("CREATE TABLE answers (id INTEGER PRIMARY KEY, variant, input, output)")
        db.execute("CREATE TABLE scores (answer, name, value)")

    def load(self, samples):
        answers = [
            (side, sample.input, getattr(sample, side))
            for side in ("baseline", "candidate")
            for sample in samples
        ]
        with self.db:
            self.db.executemany("INSERT INTO answers VALUES (NULL, ?, ?, ?)", answers)
        return ["sqlite:evals.db"]

    def scores(self, prefix):
        query = "SELECT value FROM scores WHERE name = ?"
        return {
            name: [value for (value,) in self.db.execute(query, (f"{prefix}_{name}",))]
            for name in ("win", "flip")
        }

    def users_data(self):
        return self.db.execute("SELECT * FROM answers").fetchall()


@pytest.fixture
def platform(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("evals.db")) as db:
        yield Database(db)


class TestSqlite(AdapterContract):
    pass
