"""`compare` and `acompare`."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from os import PathLike
from typing import Any, TypeAlias, Unpack

from bothways.api.keywords import Keywords
from bothways.api.report import Report
from bothways.blocking import run_blocking
from bothways.errors import InputError
from bothways.pairs.outputs import Rows, Variant
from bothways.pipeline import JudgeChoice, Wait, started
from bothways.platforms.sources import Source
from bothways.settings import Settings
from bothways.store.records import Result
from bothways.tables.pairs import rows_from_dicts

PairsOrSource: TypeAlias = Source | Iterable[Mapping[str, Any]]


def compare(
    *sources: PairsOrSource, judge: JudgeChoice = None, push: bool = False, **settings: Unpack[Keywords]
) -> Report:
    """Judge each pair in both orders, and return the report.

    Give dicts with the columns of a file of pairs, one SOURCE, or the baseline's SOURCE and then the
    candidate's. `judge` is a JUDGE, or a function called as `judge(task, a=..., b=...)` that returns "A", "B" or
    "TIE". Any setting is a keyword argument. Report files are written only where `out` is set.

    A decision other than `pass` raises nothing: check `report.passed`. Bad input raises `InputError`, and an
    incomplete run `ServiceError`.
    """
    return _reports(_at_most_two(sources), judge, push, (), settings, run_blocking)[0]


async def acompare(
    *sources: PairsOrSource, judge: JudgeChoice = None, push: bool = False, **settings: Unpack[Keywords]
) -> Report:
    """`compare` for async code. An async judge runs in the caller's event loop."""
    loop = asyncio.get_running_loop()
    judging: list[Future[Result]] = []
    abandoned = False

    def wait(work: Coroutine[Any, Any, Result]) -> Result:
        if abandoned:
            work.close()
            raise CancelledError
        judging.append(asyncio.run_coroutine_threadsafe(work, loop))
        return judging[-1].result()

    # Not the loop's own pool: it is small, and the judge's calls need it to look up hosts.
    thread = ThreadPoolExecutor(1)
    try:
        work = partial(_reports, _at_most_two(sources), judge, push, (), settings, wait)
        return (await loop.run_in_executor(thread, copy_context().run, work))[0]
    finally:
        thread.shutdown(wait=False)
        abandoned = True
        for future in judging:
            future.cancel()


def compare_candidates(
    *sources: PairsOrSource,
    judge: JudgeChoice = None,
    candidates: Sequence[str] = (),
    push: bool = False,
    **settings: Unpack[Keywords],
) -> list[Report]:
    """`compare` for several candidates against one baseline, with the release check corrected for their number.

    Give the baseline's SOURCE and one for each candidate, or one SOURCE and the candidates' names.
    """
    return _reports(sources, judge, push, candidates, settings, run_blocking)


def _at_most_two(sources: Sequence[PairsOrSource]) -> Sequence[PairsOrSource]:
    if len(sources) > 2:
        raise InputError(f"compare takes one or two sources, not {len(sources)}. Use compare_candidates.")
    return sources


def _reports(
    sources: Sequence[PairsOrSource],
    judge: JudgeChoice,
    push: bool,
    candidates: Sequence[str],
    arguments: Keywords,
    wait: Wait,
) -> list[Report]:
    # Adapters may ask whether the judge is `recorded`.
    named = judge if isinstance(judge, str) else None
    with started({**arguments, "judge": named}, sources, always_writes=False) as (pipeline, _, out):
        pipeline.chosen_judge, pipeline.wait = judge, wait
        pulled = [_source(source, pipeline.settings) for source in sources]
        return [
            Report.of(view, pipeline.settings.home)
            for view in pipeline.compare(pulled, candidates, out=out, push=push)
        ]


def _source(source: PairsOrSource, settings: Settings) -> Source:
    return (
        source if isinstance(source, str | PathLike | Variant | Rows) else rows_from_dicts(source, settings)
    )
