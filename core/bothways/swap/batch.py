"""Judges through a provider's batch API: collect what has finished, submit what is missing, and leave."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from bothways.errors import InputError, ServiceError, TransientError
from bothways.judges.base import TOO_LONG, Presentation
from bothways.judges.batch import BatchFailedError, BatchRequest, batch_api
from bothways.judges.prices import estimate_tokens
from bothways.settings import Settings
from bothways.store.batches import Batch
from bothways.store.database import Store
from bothways.store.records import Run
from bothways.store.verdicts import Answer, Showing
from bothways.swap.caller import Caller
from bothways.swap.presentations import Job, present
from bothways.swap.spending import BudgetError


class BatchRun:
    def __init__(self, caller: Caller, store: Store, run: Run, settings: Settings) -> None:
        self._caller = caller
        self._store = store
        self._run = run
        self._api = batch_api(caller.judge)
        self._fingerprint = caller.judge.identity.fingerprint
        # Within this time, a submit that has no answer may still be on its way.
        self._grace = timedelta(seconds=settings.timeout)
        self._missing: dict[str, Showing] = {}

    def advance(self, jobs: Iterable[Job]) -> None:
        """Returns once the store holds every verdict; until then raises `ServiceError` with the state."""
        self._missing = {key: showing for key, showing, _ in self._caller.uncached(jobs)}
        waiting: set[str] = set()
        for batch in self._store.batches.open(self._fingerprint):
            keys = self._store.batches.keys(batch)
            if keys & self._missing.keys() and not self._collect(batch, keys):
                waiting |= keys & self._missing.keys()
        submitted = sum(map(self._submit, self._api.split(self._requests(waiting))))
        if waiting or submitted:
            raise ServiceError(
                f"{submitted:,} presentations were submitted now and {len(waiting):,} earlier, "
                "and the provider may take 24 hours over them"
            )
        if self._missing:
            raise BudgetError("--max-calls or --max-cost leaves no room for a batch")

    def _presentation(self, key: str) -> Presentation | None:
        showing = self._missing.get(key)
        return present(self._store.pairs.get(self._run, showing.position), showing.order) if showing else None

    def _collect(self, batch: Batch, keys: set[str]) -> bool:
        """Whether the batch is over."""
        batch_id = batch.id or self._recover(batch)
        if batch_id is None:
            if datetime.now(UTC) - batch.created < self._grace:
                return False
            self._store.batches.release(keys)
            return True
        # Keys of other runs stay claimed until those runs collect them.
        ours = keys & self._missing.keys()
        try:
            replies = self._api.collect(batch_id, self._presentation)
            if replies is None:
                return False
            for key, reply in replies:
                self._store.verdicts.add([Answer(key, reply, True)])
                del self._missing[key]
                # A pair that is too long is asked again directly, which costs nothing.
                if reply.finish_reason != TOO_LONG:
                    self._caller.spending.add(reply)
                    self._caller.spending.reused -= 1
        except BatchFailedError:
            self._store.batches.release(ours)
            raise
        self._store.batches.release(ours)
        return True

    def _recover(self, batch: Batch) -> str | None:
        batch_id = self._api.find(batch.token, batch.created, batch.size, self._store.batches.ids())
        if batch_id:
            self._store.batches.confirm(batch, batch_id)
        return batch_id

    def _requests(self, waiting: set[str]) -> Iterator[BatchRequest]:
        for key in self._missing:
            if key not in waiting and (presentation := self._presentation(key)):
                messages = self._caller.judge.render(presentation)
                try:
                    self._caller.spending.hold(estimate_tokens(messages))
                except BudgetError:
                    return
                yield BatchRequest(key, presentation, messages)

    def _submit(self, requests: list[BatchRequest]) -> int:
        keys = [request.custom_id for request in requests]
        batch = self._store.batches.announce(self._fingerprint, keys)
        try:
            self._store.batches.confirm(batch, self._api.submit(requests, batch.token))
        except TransientError:
            if not self._recover(batch):
                raise
        except (InputError, ServiceError):
            # Refused outright, so no batch exists.
            self._store.batches.release(keys)
            raise
        return len(requests)
