"""Sends scores and deletions, each once, by whichever route the server offers."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import quote
from uuid import uuid4

from bothways.errors import TransientError
from bothways.http import RefusedError
from bothways_langfuse.api import Api, batches
from bothways_langfuse.plan import Write
from bothways_langfuse.shapes import Shape, parsed

_NO_SUCH_ROUTE = (400, 404, 405, 410)


class _Refusal(Shape):
    id: str = ""
    status: int = 400
    message: str | None = None


class _Ingested(Shape):
    errors: list[_Refusal]


class _Listed(Shape):
    errors: Sequence[_Refusal] = ()


class Sender:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._as_list = False
        self._sent: set[tuple[str, int | None]] = set()
        # Why a score was refused, by its id. The list form does not say which score it refused.
        self.refusals: dict[str, str] = {}
        self.unnamed_refusals: list[str] = []
        self.deletions: set[str] = set()
        self.out_of_deletions = False

    async def write(self, writes: Iterable[Write]) -> None:
        # The server may skip an event id that it has seen, so each is new.
        due = {str(uuid4()): write for write in writes if write.change not in self._sent}
        self._sent.update(write.change for write in due.values())
        events = (
            {"id": event_id, "type": "score-create", "timestamp": write.timestamp, "body": write.body}
            for event_id, write in due.items()
        )
        for batch in batches(events):
            chosen = {str(event["id"]): due[str(event["id"])] for event in batch}
            await (self._post_list(chosen.values()) if self._as_list else self._ingest(batch, chosen))

    async def _ingest(self, events: Sequence[object], writes: dict[str, Write]) -> None:
        """Servers up to 4.16 take a batch only here, and newer ones may take only the list."""
        try:
            reply = await self._api.send("POST", "ingestion", {"batch": events})
        except RefusedError as error:
            if error.status not in _NO_SUCH_ROUTE or not await self._try_list(writes.values()):
                raise
            return
        refusals = [each for each in parsed(_Ingested, reply, "ingestion").errors if each.id in writes]
        all_refused = sum(each.status in _NO_SUCH_ROUTE for each in refusals) == len(writes)
        if all_refused and await self._try_list(writes.values()):
            return
        for refusal in refusals:
            write = writes[refusal.id]
            self.refusals[write.body["id"]] = f"{refusal.status} {refusal.message}"
            if refusal.status >= 500 or refusal.status == 429:
                self._sent.discard(write.change)

    async def _try_list(self, writes: Iterable[Write]) -> bool:
        with suppress(RefusedError):
            await self._post_list(writes)
            self._as_list = True
        return self._as_list

    async def _post_list(self, writes: Iterable[Write]) -> None:
        reply = await self._api.send("POST", "scores", [{**w.body, "timestamp": w.timestamp} for w in writes])
        self.unnamed_refusals += [str(each.message) for each in parsed(_Listed, reply, "scores").errors]

    async def delete(self, score_ids: Iterable[str]) -> None:
        for score_id in score_ids:
            if self.out_of_deletions:
                return
            try:
                await self._api.once("DELETE", f"scores/{quote(score_id, safe='')}")
            except TransientError as error:
                # After any other failure the deletion may be in the queue, so it is not asked for again.
                self.out_of_deletions = error.rate_limited
            if not self.out_of_deletions:
                self.deletions.add(score_id)
