"""The list of runs."""

import secrets
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bothways.errors import InputError, nearest
from bothways.store.pairs import Pairs
from bothways.store.records import Plan, Result, Run
from bothways.store.transactions import writing

LATEST = "latest"
_SELECT = "SELECT number, id, created, plan, result, report, parser, themes FROM runs"


@dataclass(frozen=True)
class Runs:
    _db: sqlite3.Connection
    _pairs: Pairs

    def start(self) -> Run:
        """Comes before anything that can fail, so that `latest` never means an older run that passed."""
        created = datetime.now(UTC).replace(microsecond=0)
        while True:
            run_id = f"{created:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
            with writing(self._db):
                cursor = self._db.execute(
                    "INSERT OR IGNORE INTO runs (id, created) VALUES (?, ?)", (run_id, created.isoformat())
                )
            # A ranking starts hundreds of runs in a second, so an id can be taken.
            if cursor.rowcount:
                return Run(cursor.lastrowid or 0, run_id, created)

    def save(self, run: Run) -> None:
        plan, result = (part and part.model_dump_json() for part in (run.plan, run.result))
        with writing(self._db):
            self._db.execute(
                "UPDATE runs SET plan = ?, result = ?, report = ?, parser = ?, themes = ? WHERE number = ?",
                (plan, result, run.report, run.parser, run.themes, run.number),
            )

    def clear(self, *runs: Run) -> None:
        """Remove what their pulls stored. They stay, as incomplete runs. Each call reads the whole store."""
        numbers = ", ".join(str(run.number) for run in runs)
        with writing(self._db):
            if self._db.execute(f"SELECT 1 FROM presentations WHERE run IN ({numbers})").fetchone():
                self._db.execute(
                    "DELETE FROM verdicts WHERE key IS NULL AND number IN ("
                    f" SELECT verdict FROM presentations WHERE run IN ({numbers})"
                    f" EXCEPT SELECT verdict FROM presentations WHERE run NOT IN ({numbers}))"
                )
            self._pairs.remove(runs)

    def discard(self, *runs: Run) -> None:
        with writing(self._db):
            self.clear(*runs)
            self._db.executemany("DELETE FROM runs WHERE number = ?", ((run.number,) for run in runs))

    def newest_first(self, limit: int = -1) -> Iterator[Run]:
        return map(_run, self._db.execute(f"{_SELECT} ORDER BY number DESC LIMIT ?", (limit,)).fetchall())

    def reported(self, fingerprint: str, pairs_digest: str | None = None) -> Iterator[Run]:
        """One judge's runs that ended in a report, newest first; if a digest is given, on those pairs."""
        on_pairs = "json_extract(plan, '$.pairs_digest') = ?2" if pairs_digest else "?2 IS NULL"
        rows = self._db.execute(
            f"{_SELECT} WHERE {on_pairs} AND json_extract(report, '$.judge_fingerprint') = ?1 ORDER BY number DESC",
            (fingerprint, pairs_digest),
        )
        return map(_run, rows.fetchall())

    def earlier(self, run: Run) -> Iterator[Run]:
        """The runs before it with the same judge and pairs, newest first."""
        assert run.plan
        rows = self._db.execute(
            f"{_SELECT} WHERE number < ? AND json_extract(plan, '$.pairs_digest') = ? ORDER BY number DESC",
            (run.number, run.plan.pairs_digest),
        )
        return (
            each for each in map(_run, rows.fetchall()) if each.plan and each.plan.judge == run.plan.judge
        )

    def find(self, name: str = LATEST) -> Run:
        """By id, by the start or end of one, or `latest`."""
        order = "coalesce(json_extract(plan, '$.aside'), 0), number DESC"
        ids = [run_id for (run_id,) in self._db.execute(f"SELECT id FROM runs ORDER BY {order}")]
        if not ids:
            raise InputError("The store holds no run. Start one with `bothways run`, or check BOTHWAYS_HOME.")
        found = ids[:1] if name == LATEST else [i for i in ids if i.startswith(name) or i.endswith(name)]
        if len(found) != 1:
            problem = "Several runs match" if found else "The store has no run"
            raise InputError(
                f"{problem} {name!r}. Nearest: {nearest(name, found or ids)}. `bothways runs` lists them."
            )
        run = _run(self._db.execute(f"{_SELECT} WHERE id = ?", found).fetchone())
        if name == LATEST and run.plan and run.plan.candidates > 1:
            # The last candidate's pass must not stand for the others.
            raise InputError(
                "The last command compared several candidates. Name one run; `bothways runs` lists them."
            )
        return run


def _run(row: tuple[Any, ...]) -> Run:
    number, run_id, created, plan, result, *rest = row
    return Run(
        number,
        run_id,
        datetime.fromisoformat(created),
        plan and Plan.model_validate_json(plan),
        result and Result.model_validate_json(result),
        *rest,
    )
