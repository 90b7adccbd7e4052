"""The batch endpoints of the stand-in judge server, as `server.batches`.

A batch runs until you call `server.batches.finish()`. Its results come in reverse order.
    finish(failed=0, expired=0)   end the running batches; so many requests of each get no answer
    finish(rejected="why")        end them as a whole, with no answer
    lose_answers = 1              create the next batch, but drop the connection before answering
    page_size                     most batches on one page of a list
    queue_limit                   most tokens that OpenAI's running batches may hold; more fail at once
    files_deleted = True          OpenAI's result files are gone
    created                       each batch: `.id`, `.requests` as (custom id, body), `.created_at`
"""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import orjson
from aiohttp import web


@dataclass
class Batch:
    id: str
    wire: type
    requests: list
    parameters: dict
    created_at: float = field(default_factory=time.time)
    # (custom id, status, body) for each request once it has ended; a status of None means expired.
    results: list | None = None
    rejected: str | None = None
    code: str | None = None


def _lines(values):
    return web.Response(body=b"".join(orjson.dumps(value) + b"\n" for value in values))


class Batches:
    def __init__(self, server, openai, anthropic):
        self._server, self._openai, self._anthropic = server, openai, anthropic
        self.created, self._files = [], {}
        self.lose_answers = 0
        self.page_size = 100
        self.queue_limit, self.files_deleted = None, False
        for method, path, wire, handler in [
            ("POST", "/v1/files", openai, self._upload),
            ("GET", "/v1/files/{id}.{kind}/content", openai, self._openai_results),
            ("POST", "/v1/batches", openai, self._create),
            ("GET", "/v1/batches", openai, self._list),
            ("GET", "/v1/batches/{id}", openai, self._retrieve),
            ("POST", "/v1/messages/batches", anthropic, self._create),
            ("GET", "/v1/messages/batches", anthropic, self._list),
            ("GET", "/v1/messages/batches/{id}", anthropic, self._retrieve),
            ("GET", "/v1/messages/batches/{id}/results", anthropic, self._anthropic_results),
        ]:
            server.app.router.add_route(method, path, self._guarded(wire, handler))

    def finish(self, failed=0, expired=0, rejected=None):
        for batch in self.created:
            if batch.results is None:
                batch.rejected = rejected
                batch.results = [
                    (custom_id, *self._result(batch, body, index < failed, index - failed < expired))
                    for index, (custom_id, body) in enumerate(batch.requests)
                ][::-1]

    def shown(self, batch):
        """The batch object as its provider sends it."""
        return self._as_openai(batch) if batch.wire is self._openai else self._as_anthropic(batch)

    def _result(self, batch, body, failed, expired):
        if batch.rejected:
            return 400, {
                "type": "error",
                "error": {"type": "invalid_request_error", "message": batch.rejected},
            }
        if failed:
            return 500, {"type": "error", "error": {"type": "api_error", "message": "Internal error."}}
        return (None, None) if expired else self._server.respond(batch.wire, body)

    def _guarded(self, wire, handler):
        async def handle(request):
            if self._server.key not in (None, wire.key(request.headers)):
                status, error = wire.error("key", wire.key(request.headers))
                return web.json_response(error, status=status)
            if "id" in request.match_info and self._named(request) is None:
                return web.json_response({"error": {"message": "No such batch."}}, status=404)
            return await handler(request, wire)

        return handle

    def _named(self, request):
        return next((batch for batch in self.created if batch.id == request.match_info["id"]), None)

    async def _upload(self, request, wire):
        form = await request.post()
        assert form["purpose"] == "batch"
        name = f"file-{len(self._files)}"
        with form["file"].file as file:
            self._files[name] = [orjson.loads(line) for line in file]
        return web.json_response({"id": name, "object": "file", "purpose": "batch", "status": "processed"})

    async def _create(self, request, wire):
        parameters = await request.json()
        if wire is self._openai:
            requests = [
                (line["custom_id"], line["body"]) for line in self._files[parameters["input_file_id"]]
            ]
        else:
            requests = [(entry["custom_id"], entry["params"]) for entry in parameters["requests"]]
        if len(dict(requests)) < len(requests) or any(len(custom_id) > 64 for custom_id, _ in requests):
            return web.json_response({"error": {"message": "Bad or repeated custom_id."}}, status=400)
        self.created.append(Batch(f"batch_{len(self.created)}", wire, requests, parameters))
        if wire is self._openai and self.queue_limit:
            self._hold_to_queue_limit(self.created[-1])
        if self.lose_answers:
            self.lose_answers -= 1
            request.transport.abort()
        return web.json_response(self.shown(self.created[-1]))

    def _hold_to_queue_limit(self, batch):
        bodies = [body for each in self.created if each.results is None for _, body in each.requests]
        if (
            sum(len(message["content"]) for body in bodies for message in body["messages"]) // 4
            > self.queue_limit
        ):
            batch.results, batch.code = [], "token_limit_exceeded"
            batch.rejected = f"Enqueued token limit reached. Limit: {self.queue_limit:,} enqueued tokens."

    async def _retrieve(self, request, wire):
        return web.json_response(self.shown(self._named(request)))

    async def _list(self, request, wire):
        batches = [self.shown(batch) for batch in reversed(self.created) if batch.wire is wire]
        after = request.query.get("after") or request.query.get("after_id")
        rest = batches[[batch["id"] for batch in batches].index(after) + 1 :] if after else batches
        page = rest[: self.page_size]
        ends = {"first_id": page[0]["id"], "last_id": page[-1]["id"]} if page else {}
        return web.json_response({"object": "list", "data": page, "has_more": len(rest) > len(page), **ends})

    def _as_openai(self, batch):
        shown = {"id": batch.id, "object": "batch", "created_at": int(batch.created_at), **batch.parameters}
        if batch.results is None:
            return shown | {"status": "in_progress"}
        if batch.rejected:
            return shown | {
                "status": "failed",
                "errors": {"object": "list", "data": [{"message": batch.rejected, "code": batch.code}]},
            }
        statuses = {status for _, status, _ in batch.results}
        return shown | {
            "status": "expired" if None in statuses else "completed",
            "output_file_id": f"{batch.id}.output" if 200 in statuses else None,
            "error_file_id": f"{batch.id}.errors" if statuses - {200} else None,
        }

    async def _openai_results(self, request, wire):
        if self.files_deleted:
            return web.json_response({"error": {"message": "No such File object."}}, status=404)
        expiry = {"code": "batch_expired", "message": "The completion window expired."}
        return _lines(
            {
                "id": "batch_req_1",
                "custom_id": custom_id,
                "response": status and {"status_code": status, "request_id": "req_1", "body": body},
                "error": None if status else expiry,
            }
            for custom_id, status, body in self._named(request).results
            if (status == 200) == (request.match_info["kind"] == "output")
        )

    def _as_anthropic(self, batch):
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        for _, status, body in batch.results or ():
            counts[_anthropic_result(status, body)["type"]] += 1
        ended = batch.results is not None
        return {
            "id": batch.id,
            "type": "message_batch",
            "created_at": datetime.fromtimestamp(batch.created_at, UTC).isoformat(),
            "expires_at": datetime.fromtimestamp(batch.created_at + 86_400, UTC).isoformat(),
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts if ended else counts | {"processing": len(batch.requests)},
            "results_url": f"{self._server.url}/v1/messages/batches/{batch.id}/results" if ended else None,
        }

    async def _anthropic_results(self, request, wire):
        return _lines(
            {"custom_id": custom_id, "result": _anthropic_result(status, body)}
            for custom_id, status, body in self._named(request).results
        )


def _anthropic_result(status, body):
    if status is None:
        return {"type": "expired"}
    return {"type": "succeeded", "message": body} if status == 200 else {"type": "errored", "error": body}
