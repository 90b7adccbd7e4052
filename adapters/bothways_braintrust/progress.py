"""Which rows of an experiment stand, and how much of its suite they cover. Braintrust marks neither."""

import time
from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bothways.errors import InputError
from bothways.pairs.settings import SourceSettings
from bothways.platforms.reruns import Attempt, delivered, run_starts
from bothways_braintrust.catalog import Entry
from bothways_braintrust.spans import Span, digest
from bothways_braintrust.table import Address, Table

if TYPE_CHECKING:
    from bothways_braintrust.account import Account

# An experiment that has been silent for longer is not waited for.
_RECENT_SECONDS = 900


@dataclass(frozen=True, slots=True)
class Progress:
    # The rows that have ended, in order of start.
    roots: list[Span]
    # The ids of those that a rerun has replaced.
    superseded: Set[str] = frozenset()
    # The ids of the dataset's rows when the last run began, if they are known.
    suite: Set[Hashable] | None = None
    pending: int = 0


def progress_of(
    roots: Sequence[Span], settings: SourceSettings, suite_at: Callable[[float], Set[Hashable] | None]
) -> Progress:
    """`Eval(update=True)` adds a rerun's rows to the old ones, beside which they would pass for trials."""
    attempts = [Attempt(_case(root), root.start, root.end, bool(root.error)) for root in roots]
    starts = [0] if settings.reruns == "trials" else run_starts(attempts)
    # For each row, the number of its run.
    runs = [bisect_right(starts, at) for at in range(len(roots))]
    newest = {attempt.case: run for attempt, run in zip(attempts, runs, strict=True)}
    suite = suite_at(attempts[starts[-1]].start)
    expected = newest.keys() if suite is None else suite
    superseded = {
        root.id
        for root, attempt, run in zip(roots, attempts, runs, strict=True)
        if run < newest[attempt.case] or (run < runs[-1] and attempt.case not in expected)
    }
    ended = [root for root in roots if not root.is_running]
    running = sum(root.is_running and root.id not in superseded for root in roots)
    return Progress(ended, superseded, suite, running + len(expected - delivered(attempts, starts)))


def settled(account: "Account", experiment: Entry, read: Callable[[], list[Span]]) -> Progress:
    """Waits while rows still arrive."""
    deadline = time.monotonic() + account.options.wait
    roots = read()
    dataset = dataset_rows(account, experiment.dataset_id) if experiment.dataset_id else None

    def suite_at(start: float) -> Set[Hashable] | None:
        if dataset is None:
            return None
        # The recorded version vouches for a row whatever the clocks say, but an edit gives the row a later one.
        recorded = experiment.dataset_version or ""
        version = int(recorded) if recorded.isdecimal() else 0
        return {row.id for row in dataset if row.version <= version or row.start <= start}

    while True:
        progress = progress_of(roots, account.settings, suite_at)
        recent = time.time() - max(root.end for root in roots) < _RECENT_SECONDS
        if not progress.pending or not recent or (left := deadline - time.monotonic()) <= 0:
            return progress
        time.sleep(min(left, account.options.delay + max(root.end - root.start for root in roots)))
        roots, before = read(), roots
        if roots == before:
            return progress


def dataset_rows(account: "Account", dataset_id: str) -> list[Span] | None:
    """The rows, with only their ids and times. None if the dataset is deleted, or closed to this key."""
    with suppress(InputError):
        return Table(account, Address(account.org, "", "dataset", dataset_id, "its dataset")).read(
            ["created"], None
        )
    return None


def _case(root: Span) -> str:
    if root.dataset and root.origin.get("id"):
        return str(root.origin["id"])
    # Rows with no input of their own cannot be told to be of one case.
    return root.id if root.input is None else digest(root.input)
