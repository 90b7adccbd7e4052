"""Judges through the providers' batch APIs: collect what has finished, submit what is missing, and leave."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bothways.errors import InputError, ServiceError, TransientError
from bothways.judges.base import NEVER_CACHED, Presentation, Reply
from bothways.judges.batch import BatchFailedError, BatchRequest, batch_api
from bothways.judges.prices import estimate_tokens
from bothways.judges.votes import are_enough
from bothways.model import VERDICTS, Order
from bothways.store.batches import Batch
from bothways.swap.members import Members
from bothways.swap.presentations import present
from bothways.swap.spending import BudgetError
from bothways.swap.work import Work


class _Missing(NamedTuple):
    position: int
    order: Order


def advance_batches(members: Members, work: Work, positions: Sequence[int], timeout: float) -> None:
    """Returns once the store holds every verdict. Until then it raises `TransientError` with the state.

    A panel may need a round for each member, since only the earlier votes tell whom else to ask.
    """
    batches = [_MemberBatches(members, at, work, timeout) for at in range(len(members.callers))]
    unbatched = dict.fromkeys(work.store.batches.rejected(), Reply(verdict="INVALID"))
    while True:
        _find_missing(members, work, positions, batches, unbatched)
        if not sum(each.collect(unbatched) for each in batches):
            break
    waiting = sum(len(each.waiting) for each in batches)
    submitted = sum(each.submit() for each in batches)
    if waiting or submitted:
        raise TransientError(
            f"{submitted:,} presentations were submitted now and {waiting:,} earlier, "
            "and the provider may take 24 hours over them"
        )
    if any(each.missing for each in batches):
        raise BudgetError("--max-calls or --max-cost leaves no room for a batch")


def _find_missing(
    members: Members,
    work: Work,
    positions: Sequence[int],
    batches: Sequence["_MemberBatches"],
    unbatched: dict[str, Reply],
) -> None:
    """Gives each member the calls that are needed whatever the replies still to come will say."""
    for each in batches:
        each.missing = {}
    guesses = [
        Reply(verdict=each, verdicts=dict.fromkeys(work.plan.rules.criteria, each)) for each in VERDICTS
    ]
    for job in work.jobs(work.pairs[position] for position in positions):
        replies: list[Reply | None] = []
        for each, ((key, _, _), stored) in zip(
            batches, members.stored_replies(job.presentation, job.repeat), strict=True
        ):
            if any(are_enough([reply or guess for reply in replies], len(batches)) for guess in guesses):
                break
            replies.append(stored or unbatched.get(key))
            if replies[-1] is None:
                each.missing[key] = _Missing(job.position, job.order)


class _MemberBatches:
    def __init__(self, members: Members, member: int, work: Work, timeout: float) -> None:
        self.missing: dict[str, _Missing] = {}
        # The missing keys that are in a batch which is still running.
        self.waiting: set[str] = set()
        self._caller = members.callers[member]
        self._tally = work.tallies[member]
        self._work = work
        self._batches = work.store.batches
        self._api = batch_api(self._caller.judge)
        self._fingerprint = self._caller.judge.identity.fingerprint
        # Within this time, a submit that has no answer may still be on its way.
        self._grace = timedelta(seconds=timeout)

    def collect(self, unbatched: dict[str, Reply]) -> int:
        """How many replies it found. Those that the cache will not keep go into `unbatched`, to be asked directly."""
        before = len(self.missing)
        self.waiting = set()
        for batch in self._batches.open(self._fingerprint):
            keys = self._batches.keys(batch)
            if (ours := keys & self.missing.keys()) and not self._collect(batch, keys, unbatched):
                self.waiting |= ours
        return before - len(self.missing)

    def submit(self) -> int:
        return sum(map(self._submit, self._api.split(self._requests())))

    def _presentation(self, key: str) -> Presentation | None:
        at = self.missing.get(key)
        return at and present(self._work.store.pairs.get(self._work.run, at.position), at.order)

    def _collect(self, batch: Batch, keys: set[str], unbatched: dict[str, Reply]) -> bool:
        """Whether the batch is over."""
        batch_id = batch.id or self._recover(batch)
        if batch_id is None:
            if datetime.now(UTC) - batch.created < self._grace:
                return False
            self._batches.release(keys)
            return True
        # Keys of other runs stay claimed until those runs collect them.
        ours = keys & self.missing.keys()
        try:
            replies = self._api.collect(
                batch_id, self._presentation, others_answered=self._caller.cache.found_any
            )
            if replies is None:
                return False
            for key, reply in replies:
                del self.missing[key]
                if reply.finish_reason in NEVER_CACHED:
                    unbatched[key] = reply
                else:
                    self._caller.cache.add(key, reply)
                    self._caller.spending.charge(reply, self._tally)
                    self._tally.asked += 1
        except BatchFailedError:
            self._batches.release(ours)
            raise
        if rejected := ours & unbatched.keys():
            self._batches.mark_rejected(rejected)
        self._batches.release(ours - rejected)
        return True

    def _recover(self, batch: Batch) -> str | None:
        batch_id = self._api.find(batch.token, batch.created, batch.size, self._batches.ids())
        if batch_id:
            self._batches.confirm(batch, batch_id)
        return batch_id

    def _requests(self) -> Iterator[BatchRequest]:
        for key in self.missing:
            if key not in self.waiting and (presentation := self._presentation(key)):
                messages = self._caller.judge.render(presentation)
                try:
                    self._caller.spending.hold(estimate_tokens(messages))
                except BudgetError:
                    return
                yield BatchRequest(key, presentation, messages)

    def _submit(self, requests: list[BatchRequest]) -> int:
        keys = [request.custom_id for request in requests]
        batch = self._batches.announce(self._fingerprint, keys)
        try:
            self._batches.confirm(batch, self._api.submit(requests, batch.token))
        except TransientError:
            if not self._recover(batch):
                raise
        except (InputError, ServiceError):
            # Refused outright, so no batch exists.
            self._batches.release(keys)
            raise
        return len(requests)
