"""Drops old runs and the verdicts that nothing uses. Labels, and the runs that they need, stay."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import comb
from typing import NamedTuple

from bothways.store.records import Run
from bothways.store.runs import Runs
from bothways.store.transactions import writing
from bothways.store.verdicts import today

DEFAULT_DAYS = 30


class Pruned(NamedTuple):
    runs: int
    verdicts: int
    # Whole pages only. Rewriting the file frees some more.
    bytes: int
    runs_kept: int
    # Old runs that stay because labels or a calibration need them.
    runs_needed: int


@dataclass(frozen=True)
class Pruning:
    _db: sqlite3.Connection
    _runs: Runs

    def prune(
        self, *, keep: int | None, days: int | None, calibrated: Collection[str], rehearse: bool
    ) -> Pruned:
        """Keeps the newest `keep` runs, and those of the last `days`. `calibrated` are ids of runs to keep too."""
        with writing(self._db):
            runs = list(self._runs.newest_first())
            old = _old(runs, keep, DEFAULT_DAYS if days is None and keep is None else days)
            labelled = self._labelled_runs()
            dropped = [run for run in old if run.number not in labelled and run.id not in calibrated]
            free_before = self._pragma("freelist_count")
            verdicts = self._drop(dropped, today() - (DEFAULT_DAYS if days is None else days))
            freed = (self._pragma("freelist_count") - free_before) * self._pragma("page_size")
            if rehearse:
                self._db.rollback()
        if not rehearse and (dropped or verdicts):
            self._db.execute("VACUUM")
        return Pruned(
            len(dropped), verdicts, max(freed, 0), len(runs) - len(dropped), len(old) - len(dropped)
        )

    def _labelled_runs(self) -> set[int]:
        """For each labelled pair, the newest reported run that holds its texts, or else the newest of any kind."""
        rows = self._db.execute(
            "SELECT coalesce(max(iif(report IS NULL, NULL, run)), max(run)) FROM pairs JOIN runs ON number = run"
            " WHERE key IN (SELECT key FROM labels) GROUP BY key"
        )
        return {number for (number,) in rows}

    def _drop(self, runs: list[Run], before_day: int) -> int:
        """A recent verdict that no run has shown stays: it may be a control's, a scorer's or an interrupted run's."""
        numbers = ", ".join(str(run.number) for run in runs)
        # The newest verdict stays, so that its number is never given to another.
        verdicts = self._db.execute(
            "DELETE FROM verdicts WHERE number < (SELECT max(number) FROM verdicts)"
            f" AND (day < ? OR number IN (SELECT verdict FROM presentations WHERE run IN ({numbers})))"
            f" AND number NOT IN (SELECT verdict FROM presentations WHERE run NOT IN ({numbers}))",
            (before_day,),
        ).rowcount
        self._runs.discard(*runs)
        return verdicts

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])


def _old(newest_first: list[Run], keep: int | None, days: int | None) -> list[Run]:
    """The run that `latest` means is never old, or an earlier pass could take its place."""
    latest = next((run for run in newest_first if not (run.plan and run.plan.not_latest)), None)
    # A command that was refused leaves an empty run, which must not use up a place.
    planned = [run for run in newest_first if run.plan]
    # The match-ups of the last command stay together. A ranking has one for each two variants.
    candidates = next((run.plan.candidates for run in planned if run.plan), 1)
    kept = {run.number for run in planned[: max(keep, comb(candidates + 1, 2)) if keep else 0]}
    now = datetime.now(UTC)
    return [
        run
        for run in newest_first
        if run is not latest
        and run.number not in kept
        and now - run.created >= timedelta(days=_days_kept(run, days))
    ]


def _days_kept(run: Run, days: int | None) -> int:
    """An unfinished run may still be going or be resumed, and a reviewed one may still get answers."""
    if run.result is not None:
        least = DEFAULT_DAYS if run.plan and run.plan.handed_out else 0
    else:
        least = DEFAULT_DAYS if run.plan and days is None else 1
    return max(least, days or 0)
