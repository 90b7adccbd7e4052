"""Judges one run by the schedule that the settings choose."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

from bothways.errors import InputError
from bothways.judges.base import Judge
from bothways.measure.sampling import in_shard
from bothways.pairs.render import digest
from bothways.store.database import Store
from bothways.store.locks import exclusive
from bothways.store.records import Result, Run
from bothways.swap.rereading import parser_version
from bothways.swap.sampled import SampledSwap
from bothways.swap.schedules import EarlyStop, Full, Replay, Schedule, Shard
from bothways.swap.session import Session
from bothways.swap.settings import SwapSettings
from bothways.swap.work import Work

# Given the number of presentations, it yields the function to call after each.
Progress: TypeAlias = Callable[[int], AbstractContextManager[Callable[[], None]]]


def schedule_for(settings: SwapSettings, shard: tuple[int, int] | None, *, recorded: bool) -> Schedule:
    """Raises `InputError` for settings that cannot go together."""
    adaptive = {"--early-stop": settings.early_stop, "--swap-sample": settings.swap_sample}
    chosen = [name for name, on in adaptive.items() if on]
    chosen += [name for name, on in (("--batch", settings.batch), ("--shard", shard)) if on][:1]
    if len(chosen) > 1:
        raise InputError(
            f"{chosen[0]} chooses cases as verdicts arrive, so it cannot go with {chosen[1]}. Use one."
        )
    if settings.batch and not settings.cache:
        raise InputError("--batch collects its verdicts through the store, so it cannot go with --no-cache.")
    if recorded and (settings.repeats > 1 or settings.swap_sample or settings.batch):
        raise InputError("--repeats, --swap-sample and --batch need a judge to call, not `recorded`.")
    if shard:
        return Shard(shard)
    if settings.swap_sample:
        return SampledSwap(settings.swap_sample)
    return EarlyStop() if settings.early_stop else Full()


async def judge_run(
    judge: Judge | None,
    store: Store,
    run: Run,
    settings: SwapSettings,
    shard: tuple[int, int] | None = None,
    progress: Progress = lambda _: nullcontext(lambda: None),
    meanwhile: Callable[[], None] = lambda: None,
) -> Result:
    """Without a judge, the run's recorded verdicts are replayed. `meanwhile` runs while the first calls are in flight."""
    schedule = schedule_for(settings, shard, recorded=judge is None)
    if judge is None:
        run.parser = parser_version()
        # Reading every pair only to judge none would take a tenth of a large run's time.
        return Result() if isinstance(schedule, Full) else await schedule.run(Replay(), Work(store, run))
    session = Session(judge, store, settings)
    session.runner.meanwhile = meanwhile
    work = session.work(run)
    differing = sum(not pair.identical and (not shard or in_shard(pair.case, shard)) for pair in work.pairs)
    name = digest(work.plan.judge.fingerprint, work.plan.pairs_digest, str(shard))
    async with exclusive(store.path.parent, name), session:
        with progress(2 * work.plan.repeats * differing) as session.runner.advance:
            result = await session.complete(lambda: schedule.run(session, work))
    return session.with_usage(work, result)
