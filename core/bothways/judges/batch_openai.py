"""OpenAI's Batch API: a file of requests goes up, and files of answers and errors come down."""

import math
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain, takewhile
from typing import Any

import openai
import orjson
from openai.types import Batch, BatchError
from yarl import URL

from bothways.errors import InputError, ServiceError, TransientError
from bothways.judges.base import Messages
from bothways.judges.batch import BatchApi, BatchFailedError, BatchRefusedError, BatchRequest, Results
from bothways.judges.chat import ChatJudge
from bothways.judges.prices import estimate_tokens
from bothways.redact import redact

_RUNNING = ("validating", "in_progress", "finalizing", "cancelling")
_OVER = ("completed", "failed", "expired", "cancelled")
_QUEUE_FULL = "token_limit_exceeded"
_QUEUE_LIMIT = re.compile(r"Limit: ([\d,]+)")
# Our count of tokens is an estimate.
_SHARE_OF_QUEUE = 0.8
# An account's limit grows with its tier, so an older refusal is forgotten.
_REMEMBERED_SECONDS = 14 * 86_400


class Batches(BatchApi):
    sdk = openai
    max_requests = 50_000
    max_bytes = 200_000_000

    def __init__(self, judge: ChatJudge) -> None:
        super().__init__(judge)
        base_url, key, headers, _ = judge.account
        url = URL(base_url)
        self._client = openai.OpenAI(
            base_url=str(url.with_query(None)),
            api_key=key or "none",
            default_query=dict(url.query),
            default_headers={"api-key": key} if "api-key" in headers else None,
            **self._client_options(),
        )

    def split(self, requests: Iterable[BatchRequest]) -> Iterator[list[BatchRequest]]:
        """Leaves for a later run the requests that the account's queue has no room for."""
        pending = iter(requests)
        if first := next(pending, None):
            yield from super().split(self._fitting(chain([first], pending)))

    def _fitting(self, requests: Iterator[BatchRequest]) -> Iterator[BatchRequest]:
        recent = self._recent()
        room = next(filter(None, map(_room_after, recent)), math.inf)
        used = sum(_tokens(batch) for batch in recent if batch.status in _RUNNING)
        for number, request in enumerate(requests):
            tokens = estimate_tokens(request.messages)
            if used and used + tokens > room:
                if number == 0:
                    raise TransientError("The account's batch queue is full until its running batches end.")
                return
            used += tokens
            yield request

    def _recent(self) -> list[Batch]:
        """Our latest batches for this model, the newest first. No API tells the size of the queue."""
        with suppress(InputError, ServiceError), self._translated():
            return [
                batch
                for batch in self._client.batches.list(limit=100).data
                if _metadata(batch).get("bothways_model") == self.judge.identity.model
                and time.time() - batch.created_at < _REMEMBERED_SECONDS
            ]
        return []

    def _entry(self, request: BatchRequest) -> dict[str, Any]:
        body = self._body(request)
        return {"custom_id": request.custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body}

    def _create(self, entries: list[dict[str, Any]], token: str) -> str:
        lines = b"".join(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE) for entry in entries)
        texts = ("".join(each["content"] for each in entry["body"]["messages"]) for entry in entries)
        tokens = sum(estimate_tokens(Messages("", text)) for text in texts)
        file = self._client.files.create(file=("bothways.jsonl", lines), purpose="batch")
        batch = self._client.with_options(max_retries=0).batches.create(
            input_file_id=file.id,
            endpoint="/v1/chat/completions",
            completion_window="24h",
            metadata={
                "bothways": token,
                "bothways_model": self.judge.identity.model,
                "bothways_tokens": str(tokens),
            },
        )
        return batch.id

    def _matches(self, token: str, since: datetime, count: int) -> Iterator[str]:
        recent = takewhile(
            lambda batch: batch.created_at >= since.timestamp(), self._client.batches.list(limit=100)
        )
        return (batch.id for batch in recent if _metadata(batch).get("bothways") == token)

    def _results(self, batch_id: str) -> Results | None:
        batch = self._client.batches.retrieve(batch_id)
        if batch.status in _RUNNING:
            return None
        if batch.status not in _OVER:
            raise ServiceError(
                f"The batch {batch_id} has the unknown status {batch.status!r}. Try again later."
            )
        return self._lines(batch)

    def _lines(self, batch: Batch) -> Results:
        """An expired or cancelled batch still has files for the requests that it finished."""
        files = [file for file in (batch.output_file_id, batch.error_file_id) if file]
        if not files:
            raise _failure_of(batch)
        gone = 0
        for file in files:
            try:
                content = self._client.files.content(file).content
            except openai.NotFoundError:
                gone += 1
                continue
            # Split as bytes: a reply may hold characters that end a line in Unicode.
            for line in filter(None, content.splitlines()):
                yield self._result(orjson.loads(line))
        if gone == len(files):
            raise BatchFailedError(
                f"The results of the batch {batch.id} have expired or were deleted at the provider. "
                "The next run submits its requests again."
            )

    def _result(self, line: dict[str, Any]) -> tuple[str, object]:
        response = line.get("response") or {"status_code": 500, "body": line.get("error")}
        status, body = response["status_code"], response["body"]
        return line["custom_id"], body if status == 200 else self._failure(status, body)


def _failure_of(batch: Batch) -> BatchFailedError:
    errors = _errors(batch)
    why = redact(" ".join(str(error.message) for error in errors[:3]))
    message = f"The batch {batch.id} gave no verdict. Its status is {batch.status}. {why}"
    if any(error.code == _QUEUE_FULL for error in errors):
        return BatchFailedError(f"{message} Each further run submits only as many requests as fit.")
    if any(error.line for error in errors):
        return BatchRefusedError(f"{message} Correct that, or leave out --batch.")
    return BatchFailedError(message)


def _errors(batch: Batch) -> list[BatchError]:
    return (batch.errors and batch.errors.data) or []


def _metadata(batch: Batch) -> dict[str, str]:
    return batch.metadata or {}


def _tokens(batch: Batch) -> int:
    return int(_metadata(batch).get("bothways_tokens", 0))


def _room_after(batch: Batch) -> float | None:
    """The tokens to queue at once, if this batch was refused for a full queue."""
    for error in _errors(batch):
        if error.code == _QUEUE_FULL:
            stated = _QUEUE_LIMIT.search(error.message or "")
            room = _SHARE_OF_QUEUE * int(stated[1].replace(",", "")) if stated else math.inf
            # A batch that should have fitted shows that the estimate is low, or that others share the queue.
            return room if _tokens(batch) > room else _tokens(batch) / 2
    return None
