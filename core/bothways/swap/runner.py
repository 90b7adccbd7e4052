"""Judges many presentations at once. A failed call costs only its own verdict."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from typing import Any

from bothways.errors import ServiceError
from bothways.judges.base import Presentation
from bothways.model import ORDERS, Order
from bothways.resolve.outcomes import JudgedPair
from bothways.store.database import Store
from bothways.store.records import Run
from bothways.store.verdicts import Showing, StoredVerdict
from bothways.swap.caller import Caller
from bothways.swap.presentations import Job, jobs_of
from bothways.swap.spending import BudgetError

_SAVE_EVERY = 500
# Failures in a row that end the run: fewer while the judge has never answered.
_PATIENCE_AT_START, _PATIENCE = 8, 64
# An early stop wastes the cases in flight, so they stay a small share of those judged.
_FIRST_WINDOW, _WINDOW_SHARE = 3, 0.1


class Runner:
    def __init__(
        self, caller: Caller, store: Store, run: Run, repeats: int, advance: Callable[[], None]
    ) -> None:
        self._caller = caller
        self._store = store
        self._run = run
        self._repeats = repeats
        self._advance = advance
        self._unsaved: list[tuple[Showing, int]] = []
        self._failure: ServiceError | None = None
        self._failures_in_a_row = 0

    def jobs(
        self, pairs: Iterable[JudgedPair], order_of: Callable[[JudgedPair], Order] | None = None
    ) -> Iterator[Job]:
        """Both orders of each pair that differs; with `order_of`, that order alone."""
        for pair in pairs:
            if not pair.identical:
                texts = self._store.pairs.get(self._run, pair.position)
                if order_of:
                    yield from jobs_of(pair.position, texts, [order_of(pair)])
                else:
                    yield from jobs_of(pair.position, texts, ORDERS, self._repeats)

    async def judge(self, jobs: Iterable[Job]) -> None:
        queue = iter(jobs)

        async def work() -> None:
            for job in queue:
                await self._judge(job)
                if self._caller.halted:
                    return

        await _together(work() for _ in range(self._caller.concurrency))
        self._finish()

    async def judge_until(
        self, cases: Sequence[Sequence[JudgedPair]], settles: Callable[[Sequence[JudgedPair]], object]
    ) -> int:
        """Show `settles` each case in the given order, whichever finishes first. Returns how many it saw."""
        flying: deque[asyncio.Task[None]] = deque()
        seen = 0
        try:
            while seen < len(cases):
                ahead = cases[seen + len(flying) : seen + self._window(seen, cases[seen], bool(flying))]
                flying.extend(asyncio.create_task(self._judge_case(case)) for case in ahead)
                await flying.popleft()
                if not all(pair.identical or pair.outcome for pair in cases[seen]):
                    break
                seen += 1
                if settles(cases[seen - 1]):
                    # The calls in flight are paid for, so their verdicts are kept; their failures do not matter.
                    self._caller.halted = self._caller.halted or ServiceError("the decision is settled")
                    await asyncio.gather(*flying)
                    self._caller.halted = self._failure = None
                    break
            await asyncio.gather(*flying)
        finally:
            await _cancel(flying)
        self._finish()
        return seen

    async def ask(self, presentations: Sequence[Presentation]) -> list[StoredVerdict]:
        """Verdicts that are no part of the run's pairs."""
        return await _together(self._caller.verdict(presentation) for presentation in presentations)

    def _window(self, seen: int, head: Sequence[JudgedPair], calling: bool) -> int:
        """How many cases may be under way. None runs ahead of stored verdicts, which may settle it for free."""
        if not calling and not any(self._caller.uncached(self.jobs(head))):
            return 1
        wanted = self._caller.judge.in_flight or max(_FIRST_WINDOW, int(seen * _WINDOW_SHARE))
        return min(wanted, self._caller.concurrency)

    async def _judge_case(self, case: Sequence[JudgedPair]) -> None:
        jobs = list(self.jobs(case))
        by_position = {pair.position: pair for pair in case}
        verdicts = await _together(map(self._judge, jobs))
        for (showing, _), stored in zip(jobs, verdicts, strict=True):
            if all(verdicts) and stored and showing.repeat == 0:
                setattr(by_position[showing.position], showing.order, stored.verdict)

    async def _judge(self, job: Job) -> StoredVerdict | None:
        showing, presentation = job
        try:
            stored = await self._caller.verdict(presentation, showing.repeat)
        except ServiceError as error:
            self._note(error)
            return None
        self._failures_in_a_row = 0
        self._unsaved.append((showing, stored.number))
        self._advance()
        if len(self._unsaved) >= _SAVE_EVERY:
            self._save()
            # A long stretch of cached verdicts would otherwise starve the calls in flight, and Ctrl-C.
            await asyncio.sleep(0)
        return stored

    def _note(self, error: ServiceError) -> None:
        self._failure = self._caller.halted or error
        self._failures_in_a_row += 1
        patience = _PATIENCE if self._caller.spending.calls else _PATIENCE_AT_START
        if isinstance(error, BudgetError) or self._failures_in_a_row >= patience:
            self._caller.halted = self._failure

    def _save(self) -> None:
        self._store.verdicts.show(self._run, self._unsaved)
        self._unsaved = []

    def _finish(self) -> None:
        self._save()
        if self._failure:
            raise self._failure


async def _together(work: Iterable[Coroutine[Any, Any, Any]]) -> list[Any]:
    """`gather` that leaves nothing running after an error, and raises that error bare."""
    tasks = [asyncio.create_task(item) for item in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await _cancel(tasks)


async def _cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    running = [task for task in tasks if task.cancel()]
    if running:
        await asyncio.gather(*running, return_exceptions=True)
