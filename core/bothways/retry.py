"""The one retry rule, for judges and platforms alike."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import tenacity

from bothways.errors import TransientError
from bothways.limits import MAX_RETRY_AFTER_SECONDS

T = TypeVar("T")

_backoff = tenacity.wait_random_exponential(multiplier=0.5, max=20)


def _retry_after(error: BaseException | None) -> float:
    return (error.retry_after or 0) if isinstance(error, TransientError) else 0


def _wait(state: tenacity.RetryCallState) -> float:
    return max(_retry_after(state.outcome.exception() if state.outcome else None), _backoff(state))


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, TransientError) and _retry_after(error) <= MAX_RETRY_AFTER_SECONDS


def _rule(retries: int) -> dict[str, Any]:
    return {
        "retry": tenacity.retry_if_exception(_worth_retrying),
        "stop": tenacity.stop_after_attempt(retries + 1),
        "wait": _wait,
        "reraise": True,
    }


def retried(call: Callable[[], T], retries: int) -> T:
    """Call again after each `TransientError`, waiting at least its Retry-After."""
    return tenacity.Retrying(**_rule(retries))(call)


async def aretried(call: Callable[[], Awaitable[T]], retries: int) -> T:
    """`retried` for a coroutine."""
    try:
        # tenacity costs 0.1 ms a call, so it joins only after a failure.
        return await call()
    except TransientError as error:
        pending = [error]

    async def attempt() -> T:
        if pending:
            raise pending.pop()
        return await call()

    result: T = await tenacity.AsyncRetrying(**_rule(retries))(attempt)
    return result
