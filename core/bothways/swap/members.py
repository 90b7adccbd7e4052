"""Asks the members of a judge, in order, under one budget. A plain judge is its own only member."""

from collections.abc import Iterable, Iterator, Sequence

from bothways.judges.base import Judge, Presentation, Reply
from bothways.judges.votes import are_enough
from bothways.store.verdicts import StoredVerdict, Verdicts
from bothways.swap.cache import Request
from bothways.swap.caller import Caller
from bothways.swap.settings import SwapSettings
from bothways.swap.spending import Budget, Tally


class Members:
    def __init__(self, judge: Judge, verdicts: Verdicts, settings: SwapSettings) -> None:
        self.budget = Budget(settings.max_calls, settings.max_cost)
        self.callers = [Caller(member, verdicts, self.budget, settings) for member in judge.members]
        self.concurrency = max(caller.concurrency for caller in self.callers)
        # For a judge that gathers its calls into batches, how many it wants at once.
        self.in_flight = max(member.in_flight or 0 for member in judge.members)

    def new_tallies(self) -> list[Tally]:
        return [Tally() for _ in self.callers]

    async def votes(
        self,
        presentation: Presentation,
        repeat: int,
        tallies: Sequence[Tally],
        *,
        everyone: bool = False,
        first: Request | None = None,
    ) -> list[StoredVerdict]:
        """Each member is asked only while it could change a verdict, unless `everyone` is wanted.

        `first` is the first member's request, if it has been made already.
        """
        votes: list[StoredVerdict] = []
        for caller, tally in zip(self.callers, tallies, strict=True):
            if votes and not everyone and are_enough([vote.reply for vote in votes], len(self.callers)):
                break
            request = first if first and not votes else caller.cache.request(presentation, repeat)
            votes.append(await caller.verdict(request, tally))
        return votes

    def stored_replies(
        self, presentation: Presentation, repeat: int
    ) -> Iterator[tuple[Request, Reply | None]]:
        """Each member's request, and its reply if the store has one."""
        for caller in self.callers:
            request = caller.cache.request(presentation, repeat)
            stored = caller.cache.find(request)
            yield request, stored and stored.reply

    def possible_calls(
        self, presentations: Iterable[tuple[Presentation, int]], *, everyone: bool = False
    ) -> Iterator[tuple[int, Request]]:
        """The member and request of each call that judging these, each with its repeat, may need."""
        seen = set()
        for presentation, repeat in presentations:
            replies: list[Reply] = []
            for member, (request, reply) in enumerate(self.stored_replies(presentation, repeat)):
                if not everyone and len(replies) == member and are_enough(replies, len(self.callers)):
                    break
                if reply:
                    replies.append(reply)
                elif request.key not in seen:
                    seen.add(request.key)
                    yield member, request

    async def refuse_if_all_is_rejected(self, tallies: Sequence[Tally]) -> None:
        """Rejected pairs are invalid only where the judge answers others."""
        for caller, tally in zip(self.callers, tallies, strict=True):
            if caller.rejection and not caller.answered:
                if len(self.callers) == 1:
                    raise caller.every_pair_rejected(caller.rejection)
                # A later member may have been shown nothing but the pairs that its filter rejects.
                await caller.refuse_if_all_is_rejected(tally)
