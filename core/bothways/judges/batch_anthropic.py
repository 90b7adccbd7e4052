"""Anthropic's Message Batches API."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile
from typing import Any, cast

import anthropic
from anthropic.types.messages import MessageBatch, MessageBatchResult

from bothways.errors import ServiceError
from bothways.judges.batch import BatchApi, BatchFailedError, BatchRequest, Results
from bothways.judges.chat import ChatJudge


class Batches(BatchApi):
    sdk = anthropic
    max_requests = 100_000
    # The limit is 256 MB; the rest is room for the SDK's own JSON layout.
    max_bytes = 240_000_000

    def __init__(self, judge: ChatJudge) -> None:
        super().__init__(judge)
        base_url, key, headers, _ = judge.account
        self._client = anthropic.Anthropic(
            base_url=base_url, api_key=key or "none", default_headers=headers, **self._client_options()
        )

    def _entry(self, request: BatchRequest) -> dict[str, Any]:
        return {"custom_id": request.custom_id, "params": self._body(request)}

    def _create(self, entries: list[dict[str, Any]], token: str) -> str:
        return (
            self._client.with_options(max_retries=0).messages.batches.create(requests=cast(Any, entries)).id
        )

    def _matches(self, token: str, since: datetime, count: int) -> Iterator[str]:
        """A batch carries no label, so its time and size must identify it."""
        recent = takewhile(
            lambda batch: batch.created_at >= since, self._client.messages.batches.list(limit=100)
        )
        return (batch.id for batch in recent if _size(batch) == count)

    def _results(self, batch_id: str) -> Results | None:
        batch = self._client.messages.batches.retrieve(batch_id)
        return self._lines(batch) if batch.processing_status == "ended" else None

    def _lines(self, batch: MessageBatch) -> Results:
        if batch.archived_at:
            raise BatchFailedError(f"The batch {batch.id} was archived, and its results are gone.")
        for line in self._client.messages.batches.results(batch.id):
            yield line.custom_id, self._result(line.result)

    def _result(self, result: MessageBatchResult) -> object:
        if result.type == "succeeded":
            return result.message.to_dict(warnings=False)
        if result.type == "errored":
            error = result.error.error
            return self._failure(400 if error.type == "invalid_request_error" else 500, error.to_dict())
        return ServiceError(f"Its requests are {result.type}.")


def _size(batch: MessageBatch) -> int:
    counts = batch.request_counts
    return counts.processing + counts.succeeded + counts.errored + counts.canceled + counts.expired
