"""OpenAI's Batch API: a file of requests goes up, and files of answers and errors come down."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile
from typing import Any

import openai
import orjson
from openai.types import Batch
from yarl import URL

from bothways.errors import ServiceError
from bothways.judges.batch import BatchApi, BatchFailedError, BatchRequest, Results
from bothways.judges.chat import ChatJudge
from bothways.redact import redact

_RUNNING = ("validating", "in_progress", "finalizing", "cancelling")
_OVER = ("completed", "failed", "expired", "cancelled")


class Batches(BatchApi):
    sdk = openai
    max_requests = 50_000
    max_bytes = 200_000_000

    def __init__(self, judge: ChatJudge) -> None:
        super().__init__(judge)
        base_url, key, headers = judge.account
        url = URL(base_url)
        self._client = openai.OpenAI(
            base_url=str(url.with_query(None)),
            api_key=key or "none",
            default_query=dict(url.query),
            default_headers={"api-key": key} if "api-key" in headers else None,
            **self._client_options(),
        )

    def _entry(self, request: BatchRequest) -> dict[str, Any]:
        body = self._body(request)
        return {"custom_id": request.custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body}

    def _create(self, entries: list[dict[str, Any]], token: str) -> str:
        lines = b"".join(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE) for entry in entries)
        file = self._client.files.create(file=("bothways.jsonl", lines), purpose="batch")
        batch = self._client.with_options(max_retries=0).batches.create(
            input_file_id=file.id,
            endpoint="/v1/chat/completions",
            completion_window="24h",
            metadata={"bothways": token},
        )
        return batch.id

    def _matches(self, token: str, since: datetime, count: int) -> Iterator[str]:
        recent = takewhile(
            lambda batch: batch.created_at >= since.timestamp(), self._client.batches.list(limit=100)
        )
        return (batch.id for batch in recent if (batch.metadata or {}).get("bothways") == token)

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
            errors = (batch.errors and batch.errors.data) or []
            why = redact(" ".join(str(error.message) for error in errors[:3]))
            raise BatchFailedError(
                f"The batch {batch.id} gave no verdict. Its status is {batch.status}. {why}"
            )
        for file in files:
            # Split as bytes: a reply may hold characters that end a line in Unicode.
            for line in filter(None, self._client.files.content(file).content.splitlines()):
                yield self._result(orjson.loads(line))

    def _result(self, line: dict[str, Any]) -> tuple[str, object]:
        response = line.get("response") or {"status_code": 500, "body": line.get("error")}
        status, body = response["status_code"], response["body"]
        return line["custom_id"], body if status == 200 else self._failure(status, body)
