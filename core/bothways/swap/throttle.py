"""Holds calls to a rate, and to a concurrency that backs off on 429s and timeouts."""

import asyncio
import time
from collections import deque

_BACK_OFF = 0.7
# Each round of timeouts takes minutes, so there must be few of them.
_BACK_OFF_ON_TIMEOUT = 0.4
# Just under the stated rate, since the server's clock and token count differ from ours.
_HEADROOM = 0.98


class Pace:
    """Spreads units evenly over each minute."""

    def __init__(self, per_minute: float) -> None:
        self._seconds_each = 60 / (per_minute * _HEADROOM)
        self._free_at = 0.0

    async def take(self, units: float) -> None:
        now = time.monotonic()
        start = max(self._free_at, now)
        self._free_at = start + units * self._seconds_each
        await asyncio.sleep(start - now)

    def correct(self, units: float) -> None:
        """Charge what a call used beyond its estimate."""
        self._free_at += units * self._seconds_each


class Slots:
    """A semaphore that shrinks when the server is overloaded and grows back by one for each round of calls."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._size = float(most)
        self._taken = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._shrunk_at = 0.0

    async def __aenter__(self) -> None:
        while self._taken >= int(self._size):
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            await turn
        self._taken += 1

    async def __aexit__(self, *error: object) -> None:
        self._taken -= 1
        free = int(self._size) - self._taken
        while free > 0 and self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                free -= 1

    def grow(self) -> None:
        self._size = min(self._most, self._size + 1 / self._size)

    def shrink(self, call_started: float, *, timed_out: bool) -> None:
        # Calls that were already in flight at the last shrink report the same overload.
        if call_started > self._shrunk_at:
            self._size = max(1, self._size * (_BACK_OFF_ON_TIMEOUT if timed_out else _BACK_OFF))
            self._shrunk_at = time.monotonic()
