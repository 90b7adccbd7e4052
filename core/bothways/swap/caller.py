"""Gets one verdict: from the store if it is there, otherwise from the judge, and then into the store."""

import asyncio
import time
from collections.abc import Iterable, Iterator

from bothways.errors import ServiceError, TransientError
from bothways.judges.base import Judge, Messages, Presentation, Reply
from bothways.judges.prices import estimate_tokens
from bothways.limits import MAX_RETRY_AFTER_SECONDS
from bothways.retry import aretried
from bothways.settings import Settings
from bothways.store.verdicts import Showing, StoredVerdict, Verdicts
from bothways.swap.presentations import Job, cache_key
from bothways.swap.saver import Saver
from bothways.swap.spending import BudgetError, Spending
from bothways.swap.throttle import Pace, Slots


class Caller:
    def __init__(
        self, judge: Judge, verdicts: Verdicts, settings: Settings, fresh_after: int | None = None
    ) -> None:
        """Without the cache, `fresh_after` lets an interrupted run keep the verdicts past that number."""
        self.judge = judge
        self.concurrency = judge.in_flight or settings.concurrency
        self.spending = Spending(judge.identity, settings)
        # Set it, and no further call or retry starts.
        self.halted: ServiceError | None = None
        self._verdicts = verdicts
        self._saver = Saver(verdicts)
        self._retries = settings.retries
        # Even without the cache, equal presentations within a run share one call.
        self.reuse_after = 0 if settings.cache else verdicts.newest() if fresh_after is None else fresh_after
        self._fingerprint = judge.identity.fingerprint + judge.reuse_scope
        self._asking: dict[str, asyncio.Event] = {}
        self._slots = Slots(self.concurrency)
        self._requests = Pace(settings.requests_per_minute) if settings.requests_per_minute else None
        self._tokens = Pace(settings.tokens_per_minute) if settings.tokens_per_minute else None

    def uncached(self, jobs: Iterable[Job]) -> Iterator[tuple[str, Showing, Messages]]:
        """The calls that these jobs need, each with its cache key."""
        seen = set()
        for showing, presentation in jobs:
            key, messages = self._prepare(presentation, showing.repeat)
            if key not in seen and not self._verdicts.cached(key, self.reuse_after):
                seen.add(key)
                yield key, showing, messages

    async def verdict(self, presentation: Presentation, repeat: int = 0) -> StoredVerdict:
        key, messages = self._prepare(presentation, repeat)
        while twin := self._asking.get(key):
            await twin.wait()
        if stored := self._verdicts.cached(key, self.reuse_after):
            self.spending.reused += 1
            return stored[0]
        self._asking[key] = done = asyncio.Event()
        try:
            return await self._saver.save(key, await self._ask(presentation, messages))
        finally:
            del self._asking[key]
            done.set()

    def _prepare(self, presentation: Presentation, repeat: int) -> tuple[str, Messages]:
        messages = self.judge.render(presentation)
        return cache_key(self._fingerprint, messages, repeat), messages

    async def _ask(self, presentation: Presentation, messages: Messages) -> Reply:
        while True:
            answered = self.spending.calls
            try:
                return await aretried(lambda: self._attempt(presentation, messages), self._retries)
            except TransientError as error:
                # Losing the race for a rate limit that others are winning is no failure.
                queueing = error.rate_limited and self.spending.calls > answered
                if not queueing or (error.retry_after or 0) > MAX_RETRY_AFTER_SECONDS:
                    raise

    async def _attempt(self, presentation: Presentation, messages: Messages) -> Reply:
        input_tokens = estimate_tokens(messages)
        async with self._slots:
            held = await self._hold(input_tokens)
            try:
                reply = await self._paced(presentation, messages, input_tokens)
            finally:
                self.spending.release(held)
            self.spending.add(reply, held)
            self._slots.grow()
            return reply

    async def _hold(self, input_tokens: int) -> float:
        while not self.halted:
            try:
                return self.spending.hold(input_tokens)
            except BudgetError:
                # Calls in flight may fail or cost less than was set aside for them.
                if not self.spending.in_flight:
                    raise
                await asyncio.sleep(0.01)
        raise ServiceError(str(self.halted))

    async def _paced(self, presentation: Presentation, messages: Messages, input_tokens: int) -> Reply:
        expected = input_tokens + self.spending.typical_output
        if self._requests:
            await self._requests.take(1)
        if self._tokens:
            await self._tokens.take(expected)
        started = time.monotonic()
        try:
            reply = await self.judge.ask(presentation, messages)
        except ServiceError as error:
            self.spending.failed_attempts += 1
            if isinstance(error, TransientError) and error.rate_limited:
                self._slots.shrink(started)
            raise
        reply.seconds = time.monotonic() - started
        if self._tokens and reply.input_tokens is not None:
            self._tokens.correct(reply.input_tokens + (reply.output_tokens or 0) - expected)
        return reply
