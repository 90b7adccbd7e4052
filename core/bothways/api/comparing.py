"""`compare` and `acompare`."""

import asyncio
from collections.abc import Coroutine, Iterable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeAlias, Unpack

from bothways.api.keywords import Keywords
from bothways.api.report import Report
from bothways.blocking import run_blocking
from bothways.errors import InputError
from bothways.pairs.from_python import variants_from_lists
from bothways.pipeline import JudgeChoice, Wait, started
from bothways.platforms.sources import Source
from bothways.store.records import Result

# With `inputs`, each is a list of outputs.
PairsOrSource: TypeAlias = Source | Iterable[Any]


def compare(
    *sources: PairsOrSource,
    judge: JudgeChoice = None,
    inputs: Iterable[Any] | None = None,
    push: bool = False,
    **settings: Unpack[Keywords],
) -> Report:
    """Judge each pair in both orders, and return the report.

    Give dicts or a DataFrame with the columns of a file of pairs; one SOURCE; the baseline's SOURCE and then the
    candidate's; or two lists of outputs with their `inputs`. `judge` is a JUDGE, a function called as
    `judge(task, a=..., b=...)` that returns "A", "B" or "TIE", or a list of those for a panel. Any setting is a
    keyword argument. Report files are written only where `out` is set.

    A decision other than `pass` raises nothing: check `report.passed`. Bad input raises `InputError`, and an
    incomplete run `ServiceError`.
    """
    return _reports(sources, judge, inputs, push, settings)[0]


async def acompare(
    *sources: PairsOrSource,
    judge: JudgeChoice = None,
    inputs: Iterable[Any] | None = None,
    push: bool = False,
    **settings: Unpack[Keywords],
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
        work = partial(_reports, sources, judge, inputs, push, settings, wait)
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
    inputs: Iterable[Any] | None = None,
    push: bool = False,
    **settings: Unpack[Keywords],
) -> list[Report]:
    """`compare` for several candidates against one baseline, with the release check corrected for their number.

    Give the baseline's SOURCE and one for each candidate, or one SOURCE and the candidates' names.
    """
    return _reports(sources, judge, inputs, push, settings, candidates=candidates)


def _reports(
    sources: Sequence[Any],
    judge: JudgeChoice,
    inputs: Iterable[Any] | None,
    push: bool,
    arguments: Keywords,
    wait: Wait = run_blocking,
    candidates: Sequence[str] | None = None,
) -> list[Report]:
    """Without `candidates`, the caller returns one report, which must not stand for several."""
    # Adapters may ask whether the judge is `recorded`.
    named = judge if isinstance(judge, str) else None
    with started({**arguments, "judge": named}, sources, always_writes=False) as (pipeline, _, out):
        pipeline.chosen_judge, pipeline.wait = judge, wait
        if candidates is None and len(sources) > 2:
            raise InputError(f"compare takes one or two sources, not {len(sources)}. Use compare_candidates.")
        if inputs is not None:
            sources = variants_from_lists(sources, inputs)
        runs = pipeline.prepare(sources, candidates or (), push=push)
        if candidates is None and len(runs) > 1:
            raise InputError(
                f"These sources make {len(runs)} comparisons, and compare returns one report. "
                "Choose one with baseline= and candidate=, or use compare_candidates."
            )
        return [Report.of(view, pipeline.settings.home) for view in pipeline.decide(runs, out, push=push)]
