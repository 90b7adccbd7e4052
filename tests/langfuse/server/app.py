import asyncio
import json
import time
from base64 import b64encode
from functools import partial

import orjson
from aiohttp import web

from tests.langfuse.server import reads, spans
from tests.langfuse.server.common import PROJECT, Refusal, numbered_page
from tests.langfuse.server.project import Project
from tests.langfuse.server.scores import Scores
from tests.langfuse.server.spec import list_faults, load_spec
from tests.support.faults import Faults

V3, V4 = "3.225.4", "4.16.0"
# Known only from SDK 5's source: it takes a list of scores, and may give empty pages with a cursor.
V4_NEWER = "4.59.0"
PUBLIC_KEY, SECRET_KEY = "pk-lf-stand-in", "sk-lf-stand-in-secret"
AUTHORIZATION = "Basic " + b64encode(f"{PUBLIC_KEY}:{SECRET_KEY}".encode()).decode()
BODY_LIMITS = {"ingestion": 4_500_000, "scores": 1_000_000}
# These have rate limits of their own.
APART = ("ingestion", "otel", "v2/datasets", "dataset", "annotation-queues", "scores/")


class Server:
    def __init__(self, version=V4, *, checked=True, write_mode="events_only"):
        self.version = version
        self.v4 = version != V3
        # A server of version 4 may also fill the tables of version 3 ("dual"), or only those ("legacy").
        self.write_mode = write_mode if self.v4 else "legacy"
        self.takes_ingestion = True
        self.project = Project(v4=self.write_mode != "legacy")
        self.project_id = PROJECT
        self.scores = Scores(self.project)
        # Newest first.
        self.spans = []
        self.faults = Faults()
        # Each request's method and path, and each way in which one departed from the spec.
        self.requests, self.violations = [], []
        self.gaps = version == V4_NEWER
        self.max_reply_bytes = None
        self.seconds_per_row = 0.0
        # After so many requests, all are refused for so many seconds.
        self.rate = None
        self.rate_limited = 0
        # Called with a request's method, path and reply; may give another reply, or raise a Refusal.
        self.after = lambda method, path, reply: reply
        self._used, self._closed_until = 0, 0.0
        self._spec = load_spec(v4=self.v4) if checked else None

    def app(self):
        app = web.Application(middlewares=[self.faults.middleware], client_max_size=2**26)
        for (method, path), handler in (self._shared_routes() | self._versioned_routes()).items():
            app.router.add_route(method, f"/api/public/{path}", partial(self._serve, handler))
        app.router.add_get("/api/public/scores", _gone)
        return app

    def add_spans(self, export, *, protobuf=False):
        self.spans += spans.rows_of(export, protobuf=protobuf)
        self.spans.sort(key=lambda row: (row["order"], row["traceId"]), reverse=True)
        return {}

    def _shared_routes(self):
        project, scores = self.project, self.scores
        queue = "annotation-queues/{queue}/items"
        return {
            ("GET", "health"): lambda query: {"status": "OK", "version": self.version},
            ("GET", "projects"): lambda query: {"data": [self._project_row()]},
            ("POST", "otel/v1/traces"): self._otlp,
            ("POST", "ingestion"): scores.ingest,
            ("POST", "scores"): partial(scores.create, takes_lists=self.version == V4_NEWER),
            ("DELETE", "scores/{id}"): lambda query, id: scores.delete(id),
            ("GET", "v3/scores"): lambda query: scores.read(query, gaps=self.gaps),
            ("POST", "v2/datasets"): project.add_dataset,
            ("GET", "v2/datasets"): lambda query: numbered_page(project.datasets[::-1], query),
            ("GET", "v2/datasets/{name}"): project.dataset,
            ("POST", "dataset-items"): project.add_item,
            ("GET", "dataset-items"): project.list_items,
            ("POST", "dataset-run-items"): project.add_run_item,
            ("POST", "score-configs"): project.add_config,
            ("GET", "score-configs"): lambda query: numbered_page(project.configs[::-1], query),
            ("POST", "annotation-queues"): project.add_queue,
            ("GET", "annotation-queues"): lambda query: numbered_page(project.queues[::-1], query),
            ("POST", queue): project.add_queue_item,
            ("GET", queue): project.list_queue_items,
            ("PATCH", queue + "/{item}"): project.update_queue_item,
        }

    def _versioned_routes(self):
        v4 = {
            "experiments": reads.experiments,
            "experiment-items": reads.experiment_items,
            "v2/observations": reads.observations_v2,
        }
        v3 = {
            "observations": reads.observations_v1,
            "traces": reads.traces,
            "datasets/{dataset}/runs": reads.runs,
            "datasets/{dataset}/runs/{name}": reads.run,
        }
        served = (v4 if self.v4 else {}) | (v3 if self.write_mode != "events_only" else {})
        return {("GET", path): partial(read, self) for path, read in served.items()}

    def _project_row(self):
        organization = {"id": "demo-org", "name": "Provisioned Org"}
        return {"id": self.project_id, "name": "demo", "organization": organization, "metadata": {}}

    def _otlp(self, body):
        if isinstance(body, bytes):
            return self.add_spans(spans.from_protobuf(body), protobuf=True)
        return self.add_spans(body)

    async def _serve(self, handler, request):
        path = request.path.partition("/api/public/")[2]
        self.requests.append((request.method, path))
        raw = await request.read()
        if len(raw) > BODY_LIMITS.get(path, 5_000_000):
            return web.Response(status=413, text="Body exceeded limit")
        try:
            self._admit(request, path)
            given = self._checked(request, raw)
            self.scores.catch_up()
            reply = self.after(request.method, path, handler(given, **request.match_info))
            return await self._answer(request, path, reply, given)
        except Refusal as refusal:
            return _refused(refusal)

    def _admit(self, request, path):
        if path != "health" and request.headers.get("authorization") != AUTHORIZATION:
            raise Refusal(401, "Invalid credentials. Confirm that you've configured the correct host.")
        if path == "ingestion" and not self.takes_ingestion:
            raise Refusal(404, "This endpoint is not available")
        if self.rate and not path.startswith(APART):
            self._count(*self.rate)

    def _count(self, allowed, seconds):
        self._used += 1
        if self._used > allowed:
            self._used, self._closed_until = 0, time.monotonic() + seconds
        if (left := self._closed_until - time.monotonic()) > 0:
            self.rate_limited += 1
            raise Refusal(429, int(left) + 1)

    def _checked(self, request, raw):
        """The body, or else the query."""
        body = json.loads(raw) if raw and request.content_type == "application/json" else None
        # The SDKs' own requests, and the list of scores, follow other versions' specs.
        if isinstance(body, list) and self.version == V4_NEWER:
            self.violations += list_faults(body)
        elif self._spec and "x-langfuse-sdk-name" not in request.headers:
            route = "/api/public/" + request.match_info.route.resource.canonical.partition("/api/public/")[2]
            self.violations += self._spec.faults(request.method, route, request.query, body)
        return body if body is not None else raw or request.query

    async def _answer(self, request, path, reply, given):
        if self.seconds_per_row and isinstance(reply, dict):
            await asyncio.sleep(self.seconds_per_row * len(reply.get("data", [])))
        body = orjson.dumps(reply)
        if self.max_reply_bytes and len(body) > self.max_reply_bytes:
            raise Refusal(413, "Response payload is too large")
        queued = request.method == "DELETE" or isinstance(given, list)
        partly = path == "ingestion" or (isinstance(given, list) and "rejected" in reply)
        status = 207 if partly else 202 if queued else 200
        return web.Response(status=status, body=body, content_type="application/json")


async def _gone(request):
    return _refused(Refusal(404, "This endpoint is not available"))


def _refused(refusal):
    if refusal.status != 429:
        return web.json_response({"message": refusal.message}, status=refusal.status)
    body = {"message": "Rate limit exceeded", "details": {"retryAfterSeconds": refusal.message}}
    return web.json_response(body, status=429, headers={"Retry-After": str(refusal.message)})
