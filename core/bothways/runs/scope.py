"""Which of a run's pairs its figures count."""

from bothways.errors import InputError, ServiceError
from bothways.gate.scope import Scope as Scope
from bothways.store.database import Store
from bothways.store.records import Plan, Result, Run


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
    skipped = list(store.pairs.skipped(run))
    return Scope(store.pairs.judged(run), skipped, seed, result.stopped_after, result.swap_sample)
