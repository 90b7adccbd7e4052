"""Gets one judge's verdict: from the store if it is there, otherwise by a call, and then into the store."""

import asyncio
import time

from bothways.errors import InputError, ServiceError, TransientError
from bothways.judges.base import REJECTED, Judge, NotFoundError, Presentation, RejectedError, Reply
from bothways.judges.prices import estimate_tokens
from bothways.limits import MAX_RETRY_AFTER_SECONDS
from bothways.model import Verdict
from bothways.retry import aretried
from bothways.store.verdicts import StoredVerdict, Verdicts
from bothways.swap.cache import Cache, Request
from bothways.swap.settings import SwapSettings
from bothways.swap.spending import Budget, BudgetError, Spending, Tally
from bothways.swap.throttle import Pace, Slots

# No filter objects to this pair, so a provider that rejects it rejects the request itself.
_HARMLESS = Presentation("What is two plus two?", "Four.", "Five.")
_REJECTIONS_BEFORE_TEST = 8


class Caller:
    def __init__(self, judge: Judge, verdicts: Verdicts, budget: Budget, settings: SwapSettings) -> None:
        self.judge = judge
        self.concurrency = judge.in_flight or settings.concurrency
        self.cache = Cache(judge, verdicts, reuse=settings.cache)
        self.spending = Spending(judge.identity, budget, settings)
        # Whether any pair has a reply, fresh or stored, and the last rejection of one.
        self.answered = False
        self.rejection: RejectedError | None = None
        self._rejections_in_a_row = 0
        self._test_at = _REJECTIONS_BEFORE_TEST
        self._budget = budget
        self._retries = settings.retries
        self._slow_seconds = settings.timeout / 2
        # For each request in flight, the equal ones that wait for its verdict.
        self._asking: dict[str, list[asyncio.Event]] = {}
        self._slots = Slots(self.concurrency)
        self._requests = Pace(settings.requests_per_minute) if settings.requests_per_minute else None
        self._tokens = Pace(settings.tokens_per_minute) if settings.tokens_per_minute else None

    async def verdict(self, request: Request, tally: Tally) -> StoredVerdict:
        while request.key in self._asking:
            self._asking[request.key].append(answered := asyncio.Event())
            await answered.wait()
        stored = self.cache.find(request)
        if stored is None:
            self._asking[request.key] = []
            try:
                stored = await self.cache.save(request.key, await self._reply(request, tally))
            finally:
                for answered in self._asking.pop(request.key):
                    answered.set()
            tally.asked += 1
        tally.verdicts += 1
        self.answered |= stored.reply.finish_reason != REJECTED
        return stored

    async def refuse_if_all_is_rejected(self, tally: Tally) -> None:
        """Raises `InputError` if the provider also rejects a harmless pair."""
        try:
            await self._attempt(self.cache.request(_HARMLESS), tally)
        except RejectedError as error:
            raise self.every_pair_rejected(error) from None
        except ServiceError:
            # Another failure shows nothing either way.
            return

    def every_pair_rejected(self, error: RejectedError) -> InputError:
        return InputError(
            f"{self.judge.identity.name} rejects every request: {str(error).rstrip('.')}. "
            "Correct the judge's settings, or choose another judge."
        )

    async def _reply(self, request: Request, tally: Tally) -> Reply:
        """A pair that is rejected twice is invalid, with the provider's message as its reply."""
        for _ in range(2):
            try:
                return await self._ask(request, tally)
            except RejectedError as error:
                rejection = error
        self.rejection = rejection
        self._rejections_in_a_row += 1
        if self._rejections_in_a_row == self._test_at:
            self._test_at *= 2
            await self.refuse_if_all_is_rejected(tally)
        verdicts: dict[str, Verdict] = dict.fromkeys(self.judge.criteria, "INVALID")
        return Reply(verdicts=verdicts, text=str(rejection), finish_reason=REJECTED)

    async def _ask(self, request: Request, tally: Tally) -> Reply:
        while True:
            answered = self.spending.calls
            try:
                return await aretried(lambda: self._attempt(request, tally), self._retries)
            except NotFoundError as error:
                if not self.spending.calls:
                    # With a wrong model or address, this raises too and stops the run.
                    await self._attempt(self.cache.request(_HARMLESS), tally)
                raise RejectedError(str(error)) from None
            except TransientError as error:
                # While others get through the rate limit, this call's turn will come.
                queueing = error.rate_limited and self.spending.calls > answered
                if not queueing or (error.retry_after or 0) > MAX_RETRY_AFTER_SECONDS:
                    raise

    async def _attempt(self, request: Request, tally: Tally) -> Reply:
        is_limited = self._tokens or self._budget.max_cost is not None
        input_tokens = estimate_tokens(request.messages) if is_limited else 0
        async with self._slots:
            held = await self._hold(input_tokens)
            try:
                reply = await self._paced(request, input_tokens, tally)
            finally:
                self._budget.release(held)
            self.spending.charge(reply, tally, held, input_tokens)
            self._rejections_in_a_row = 0
            # More calls in a queue that is already slow would time out.
            if (reply.seconds or 0) < self._slow_seconds:
                self._slots.grow()
            return reply

    async def _hold(self, input_tokens: int) -> float:
        while not self._budget.halted:
            try:
                return self.spending.hold(input_tokens)
            except BudgetError:
                # Calls in flight may fail or cost less than was set aside for them.
                if not self._budget.in_flight:
                    raise
                await asyncio.sleep(0.01)
        raise ServiceError(str(self._budget.halted))

    async def _paced(self, request: Request, input_tokens: int, tally: Tally) -> Reply:
        expected = input_tokens + self.spending.typical_output
        if self._requests:
            await self._requests.take(1)
        if self._tokens:
            await self._tokens.take(expected)
        started = time.monotonic()
        try:
            reply = await self.judge.ask(request.presentation, request.messages)
        except ServiceError as error:
            tally.failed_attempts += 1
            if isinstance(error, TransientError) and (error.rate_limited or error.timed_out):
                self._slots.shrink(started, timed_out=error.timed_out)
            raise
        reply.seconds = time.monotonic() - started
        if self._tokens and reply.input_tokens is not None:
            self._tokens.correct(reply.input_tokens + (reply.output_tokens or 0) - expected)
        return reply
