"""Lets the second order of a pair read its long task from Anthropic's prompt cache.

Writing a prefix costs 1.25 times the input price and reading it a tenth at most, so a prefix that both
orders send costs 1.35 in place of 2. An entry can be read only once the first request has been answered.
"""

import asyncio
from collections.abc import Awaitable, Callable

from bothways.judges.base import Reply

# About 512 tokens. No model caches less.
CACHEABLE_CHARACTERS = 2000
# A prefix that is sent once loses 0.25 and one that is sent twice gains 0.65.
_SHARE_THAT_PAYS = 0.25 / (0.25 + 0.65)
# This many prefixes are marked before it is known how often they repeat.
_PREFIXES_ON_TRUST = 8
_REMEMBERED = 10_000


class PrefixCache:
    def __init__(self) -> None:
        # For each prefix, the end of its first request; None if that request did not mark it.
        self._first_requests: dict[int, asyncio.Event | None] = {}
        self._prefixes = self._repeats = 0
        self._longest_ignored = 0

    async def send(self, prefix: str, request: Callable[[bool], Awaitable[Reply]]) -> Reply:
        """`request` is told whether to mark the prefix. Both orders of a pair are told the same."""
        key = hash(prefix)
        if key in self._first_requests:
            self._repeats += 1
            if first := self._first_requests[key]:
                await first.wait()
            return await request(first is not None)
        answered = self._first_requests[key] = asyncio.Event() if self._pays(prefix) else None
        self._prefixes += 1
        if len(self._first_requests) > _REMEMBERED:
            del self._first_requests[next(iter(self._first_requests))]
        if answered is None:
            return await request(False)
        try:
            reply = await request(True)
        finally:
            answered.set()
        if not (reply.cache_write_tokens or reply.cached_tokens):
            # Each model has its own least length, and some gateways cache nothing.
            self._longest_ignored = max(self._longest_ignored, len(prefix))
        return reply

    def _pays(self, prefix: str) -> bool:
        """A sampled swap, or a later member of a panel, often sees only one order of a pair."""
        repeated = self._repeats >= _SHARE_THAT_PAYS * self._prefixes
        return len(prefix) > self._longest_ignored and (repeated or self._prefixes < _PREFIXES_ON_TRUST)
