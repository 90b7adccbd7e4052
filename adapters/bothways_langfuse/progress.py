"""How much of its suite an experiment has delivered. Langfuse does not mark one as finished."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from bothways.pairs.settings import SourceSettings
from bothways.platforms.reruns import Attempt, delivered, run_starts
from bothways_langfuse.api import Api
from bothways_langfuse.datasets import suite_of
from bothways_langfuse.shapes import Observation

# Cloud can take ten minutes to show a row. An experiment that has been silent for longer is not waited for.
_RECENT_SECONDS = 900
# Synchronous tasks run one at a time, so a single run has many short pauses too.
_LEAST_PAUSE_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Progress:
    # In order of start.
    rows: list[Observation]
    # The ids of the dataset's items when the last run began, if they are known.
    suite: Set[Any] | None = None
    pending: int = 0


class Runs:
    """An experiment's rows. Running a run name again adds rows to the same experiment."""

    def __init__(self, rows: Sequence[Observation], settings: SourceSettings) -> None:
        self.rows = in_order(rows)
        self._as_trials = settings.reruns == "trials"
        attempts = [_attempt(row) for row in self.rows]
        starts = [0] if self._as_trials else run_starts(attempts, _LEAST_PAUSE_SECONDS)
        self._last_run = starts[-1]
        lost = {row.experiment_item_id for row in self.rows if not row.arrived}
        self.answered = delivered(attempts, starts) - lost

    @property
    def first_of_last_run(self) -> Observation:
        return self.rows[self._last_run]

    def progress(self, suite: Set[Any] | None, *, on_dataset: bool) -> Progress:
        """Leaves the newest row of each item standing, as Langfuse's compare view does."""
        newest = {row.experiment_item_id: row for row in self.rows}
        # Each run on local data is an experiment of its own, and equal inputs in it share an item id.
        may_be_rerun = on_dataset and not self._as_trials
        for at, row in enumerate(self.rows):
            item = row.experiment_item_id
            removed = at < self._last_run and suite is not None and item not in suite
            row.superseded = may_be_rerun and bool(item) and (removed or row is not newest[item])
        expected = newest.keys() if suite is None else suite
        # Nothing records the size of local data.
        return Progress(self.rows, suite, len(expected - self.answered) if on_dataset else 0)


async def settled(
    api: Api,
    dataset_id: str | None,
    read: Callable[[Api], Awaitable[list[Observation]]],
    count: Callable[[Api], Awaitable[int]] | None,
) -> Progress:
    """Waits while rows still arrive."""
    deadline = time.monotonic() + api.options.wait
    while True:
        progress = await _progress(api, dataset_id, await read(api))
        if not _may_grow(progress):
            return progress
        # A row arrives only when its task ends.
        quiet = api.options.delay + max(row.seconds for row in progress.rows)
        await asyncio.sleep(max(0, min(quiet, deadline - time.monotonic())))
        now = await count(api) if count else _arrived(await read(api))
        if (more := now - _arrived(progress.rows)) <= 0:
            return progress
        if time.monotonic() >= deadline:
            return replace(progress, pending=max(progress.pending, more))


async def _progress(api: Api, dataset_id: str | None, rows: list[Observation]) -> Progress:
    runs = Runs(rows, api.settings)
    suite = None
    if dataset_id and rows:
        first = runs.first_of_last_run
        suite = await suite_of(
            api, dataset_id, runs.answered, first.experiment_item_version or first.start_time
        )
    return runs.progress(suite, on_dataset=bool(dataset_id))


def _may_grow(progress: Progress) -> bool:
    one_each = progress.suite is not None and len(progress.suite) == len(progress.rows)
    last_end = max((_attempt(row).end for row in progress.rows), default=0)
    return (bool(progress.pending) or not one_each) and time.time() - last_end < _RECENT_SECONDS


def _arrived(rows: Sequence[Observation]) -> int:
    return sum(row.arrived for row in rows)


def in_order(rows: Sequence[Observation]) -> list[Observation]:
    return sorted(rows, key=lambda row: (row.start_time, row.trace_id))


def _attempt(row: Observation) -> Attempt:
    start = row.start_time.timestamp()
    return Attempt(row.experiment_item_id, start, start + row.seconds, failed=row.level == "ERROR")
