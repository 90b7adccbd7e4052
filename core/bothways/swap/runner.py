"""Judges many presentations at once. A failed call costs only its own verdict."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from bothways.errors import ServiceError
from bothways.resolve.outcomes import JudgedPair
from bothways.swap.cache import Request
from bothways.swap.members import Members
from bothways.swap.spending import BudgetError
from bothways.swap.work import Job, Work
from bothways.tables.chunks import batched

T = TypeVar("T")
R = TypeVar("R")

_SAVE_EVERY = 500
# More at once would pause the event loop for long enough to bunch the calls in flight.
_REQUESTS_AHEAD = 16
# Calls that start together are answered together, and then queue for the CPU in every round.
_STARTED_AT_ONCE, _SECONDS_BETWEEN_STARTS = 16, 0.00075
# Time for the first calls to leave.
_SECONDS_TO_SEND = 0.01
# Failures in a row that end the run: fewer while the judge has never answered.
_PATIENCE_AT_START, _PATIENCE = 8, 64
# An early stop wastes the cases in flight, so they stay a small share of those judged.
_FIRST_WINDOW, _WINDOW_SHARE = 3, 0.1


class Runner:
    def __init__(self, members: Members) -> None:
        # Called after each presentation.
        self.advance: Callable[[], None] = lambda: None
        # Other work, for the wait until the first replies come.
        self.meanwhile: Callable[[], None] = lambda: None
        self._members = members
        self._budget = members.budget
        self._unsaved: set[Work] = set()
        self._judged = self._failures_in_a_row = 0
        self._failure: ServiceError | None = None

    async def judge(self, jobs: Iterable[Job]) -> None:
        asyncio.get_running_loop().call_later(_SECONDS_TO_SEND, self._use_the_wait)
        await self.each(self._with_requests(jobs), lambda each: self._judge(*each))

    async def each(self, items: Iterable[T], ask: Callable[[T], Awaitable[object]]) -> None:
        """Asks about all of them, as many at once as the judge allows, and then raises the last failure."""
        queue = iter(items)
        emptied = asyncio.Event()

        async def work(delay: float) -> None:
            if delay and not self._members.in_flight:
                with suppress(TimeoutError):
                    await asyncio.wait_for(emptied.wait(), delay)
            for item in queue:
                await self._tried(ask, item)
                if self._budget.halted:
                    break
            emptied.set()

        turns = (max(0, number + 1 - _STARTED_AT_ONCE) for number in range(self._members.concurrency))
        await together(work(turn * _SECONDS_BETWEEN_STARTS) for turn in turns)
        self._finish()

    async def judge_until(
        self,
        work: Work,
        cases: Sequence[Sequence[JudgedPair]],
        settles: Callable[[Sequence[JudgedPair]], object],
    ) -> int:
        """Show `settles` each case in the given order, whichever finishes first. Returns how many it saw."""
        flying: deque[asyncio.Task[bool]] = deque()
        seen = 0
        try:
            while seen < len(cases):
                window = self._window(seen, None if flying else work.jobs(cases[seen]))
                ahead = cases[seen + len(flying) : seen + window]
                flying.extend(asyncio.create_task(self._judge_all(work.jobs(case))) for case in ahead)
                if not await flying.popleft():
                    break
                seen += 1
                if settles(cases[seen - 1]):
                    # The calls in flight are paid for, so their verdicts are kept; their failures do not matter.
                    self._budget.halted = self._budget.halted or ServiceError("the decision is settled")
                    await asyncio.gather(*flying)
                    self._budget.halted = self._failure = None
                    self._failures_in_a_row = 0
                    break
            await asyncio.gather(*flying)
        finally:
            await _cancel(flying)
        self._finish()
        return seen

    def _use_the_wait(self) -> None:
        """Prices are slow to load. At the first reply, that pause would bunch all calls in flight for good."""
        if self._budget.in_flight:
            for caller in self._members.callers:
                _ = caller.spending.price
            self.meanwhile()

    def _window(self, seen: int, head: Iterable[Job] | None) -> int:
        """How many cases may be under way. None runs ahead of stored verdicts, which may settle it for free."""
        if head and not any(self._members.possible_calls((job.presentation, job.repeat) for job in head)):
            return 1
        wanted = self._members.in_flight or max(_FIRST_WINDOW, int(seen * _WINDOW_SHARE))
        return min(wanted, self._members.concurrency)

    async def _judge_all(self, jobs: Iterable[Job]) -> bool:
        return all(await together(self._tried(self._judge, job) for job in jobs))

    def _with_requests(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Request]]:
        """The first member's requests are quicker if they are made many at a time."""
        cache = self._members.callers[0].cache
        for some in batched(jobs, _REQUESTS_AHEAD):
            requests = cache.next_requests((job.presentation, job.repeat) for job in some)
            yield from zip(some, requests, strict=True)

    async def _judge(self, job: Job, first: Request | None = None) -> None:
        votes = await self._members.votes(job.presentation, job.repeat, job.work.tallies, first=first)
        job.work.note(job, votes)
        self._unsaved.add(job.work)
        self.advance()
        self._judged += 1
        if self._judged % _SAVE_EVERY == 0:
            self._save()
            # A long stretch of cached verdicts would otherwise starve the calls in flight, and Ctrl-C.
            await asyncio.sleep(0)

    async def _tried(self, ask: Callable[[T], Awaitable[object]], item: T) -> bool:
        try:
            await ask(item)
        except ServiceError as error:
            self._failure = self._budget.halted or error
            self._failures_in_a_row += 1
            all_answered = all(caller.spending.calls for caller in self._members.callers)
            patience = _PATIENCE if all_answered else _PATIENCE_AT_START
            if isinstance(error, BudgetError) or self._failures_in_a_row >= patience:
                self._budget.halted = self._failure
            return False
        self._failures_in_a_row = 0
        return True

    def _save(self) -> None:
        while self._unsaved:
            self._unsaved.pop().save()

    def _finish(self) -> None:
        self._save()
        if self._failure:
            raise self._failure


async def together(work: Iterable[Coroutine[Any, Any, R]]) -> list[R]:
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
