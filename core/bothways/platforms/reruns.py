"""Which cases an experiment has run. Platforms add a rerun's rows to the old ones, with no mark."""

from bisect import bisect_right
from collections.abc import Callable, Container, Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

from bothways.pairs.outputs import Output


class Attempt(NamedTuple):
    """One row: which case it answers, and when it ran, in seconds."""

    case: Hashable
    start: float
    end: float
    failed: bool = False


def run_starts(attempts: Sequence[Attempt], least_pause: float = 0) -> list[int]:
    """The position at which each run begins. `attempts` are in order of start.

    An eval starts the trials of a case one after another. So a case that returns after other cases, and after
    a pause in which nothing ran, was run again. The new run begins at the longest such pause.
    """
    starts = [0]
    pause_at: list[int] = []
    pause_lengths: dict[int, float] = {}
    last_seen: dict[Hashable, int] = {}
    busy_until = attempts[0].end if attempts else 0
    for at, attempt in enumerate(attempts):
        if attempt.start - busy_until > least_pause:
            pause_at.append(at)
            pause_lengths[at] = attempt.start - busy_until
        before = last_seen.get(attempt.case, -1)
        if starts[-1] <= before < at - 1 and (between := pause_at[bisect_right(pause_at, before) :]):
            starts.append(max(between, key=pause_lengths.__getitem__))
        last_seen[attempt.case] = at
        busy_until = max(busy_until, attempt.end)
    return starts


def delivered(attempts: Sequence[Attempt], starts: Sequence[int]) -> set[Hashable]:
    """The cases that the last run has answered. `starts` are the positions at which the runs begin.

    While a rerun is under way, old rows still stand for the other cases, and must not earn it a pass.
    A rerun that only retried failed cases completes the run before it, as far as that one had come.
    """
    answered: set[Hashable] = set()
    failed: dict[Hashable, bool] = {}
    for start, end in pairwise([*starts, len(attempts)]):
        run = {attempt.case: attempt.failed for attempt in attempts[start:end]}
        only_retries = all(failed[case] for case in run.keys() & failed.keys())
        answered = answered | run.keys() if only_retries else set(run)
        failed |= run
    return answered


def asked_of(dataset: str, suite: Callable[[], Container[object]]) -> Callable[[Output], bool]:
    """`Variant.was_asked` for a run on a dataset. `suite` gives the ids of its items.

    Only a baseline row whose `ref` names the same dataset can be known to have left it.
    """

    def was_asked(baseline: Output) -> bool:
        same_dataset = isinstance(baseline.ref, dict) and baseline.ref.get("dataset") == dataset
        return not same_dataset or baseline.key in suite()

    return was_asked
