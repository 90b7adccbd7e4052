"""Which of a run's pairs its figures count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from bothways.errors import InputError, ServiceError
from bothways.measure.sampling import rank, shuffled_cases
from bothways.resolve.outcomes import JudgedPair
from bothways.store.database import Store
from bothways.store.records import Plan, Result, Run


@dataclass(frozen=True)
class Scope:
    every: Sequence[JudgedPair]
    # Identical, or judged in both orders; in the order of the source.
    counted: Sequence[JudgedPair]
    # The case of each output that the baseline gave and the candidate did not.
    unanswered: Sequence[str]
    # After an early stop: the counted cases in the sampled order, and the size of the run's largest case.
    sampled: Sequence[Sequence[JudgedPair]] = ()
    largest_case: int | None = None
    # Outside the swap sample.
    single_order: Sequence[JudgedPair] = field(default=())


def finished(run: Run) -> tuple[Plan, Result]:
    """Refuses a run that has no decision to give."""
    if run.plan is None or run.result is None:
        raise ServiceError(
            f"Run {run.id} is incomplete. Repeat its `bothways run` command, or name another run."
        )
    if run.result.shard:
        raise InputError(f"Run {run.id} is one shard. `bothways merge` joins the shards into a report.")
    return run.plan, run.result


def scope_of(store: Store, run: Run, result: Result, seed: int) -> Scope:
    pairs = store.pairs.judged(run)
    unanswered = [skipped.case for skipped in store.pairs.skipped(run) if skipped.unanswered]
    size = result.stopped_after or result.swap_sample
    if not size:
        return Scope(pairs, pairs, unanswered)
    cases = shuffled_cases(pairs, seed)
    counted = sorted(chain.from_iterable(cases[:size]), key=lambda pair: pair.position)
    if result.stopped_after:
        largest = max(Counter(pair.case for pair in pairs).values())
        return Scope(pairs, counted, unanswered, sampled=cases[:size], largest_case=largest)
    # The sample takes its fair share of the unanswered cases.
    last = rank(cases[size - 1][0].case, seed)
    share = [case for case in unanswered if rank(case, seed) <= last]
    return Scope(pairs, counted, share, single_order=list(chain.from_iterable(cases[size:])))
