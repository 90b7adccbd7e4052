"""A stateful Braintrust on loopback: an app host for login, a data host, and storage for large pages.

test_standin.py holds it to the API spec and to recordings of the real service.
"""

import itertools
import uuid
from contextlib import ExitStack, contextmanager
from statistics import fmean
from typing import Any, NamedTuple

import orjson
from aiohttp import web

from tests.braintrust.rows import Rows, deep_merged, now
from tests.support.faults import Faults
from tests.support.loopback import serving

KEY = "sk-standin-4f9a1c7e2b"
ORG = "example-org"
ORG_ID = "00000000-0000-4000-8000-000000000002"
USER_ID = "00000000-0000-4000-8000-000000000001"
OWNER = "key.owner@example.com"
SIGNATURE = "X-Amz-Signature=c0ffee"
PAYLOAD_BYTES = 5 * 2**20
KINDS = "{kind:project|experiment|dataset|project_score|prompt}"
TABLES = "{kind:experiment|dataset|project_logs}"
DEFAULTS = {
    "project": {"org_id": ORG_ID, "settings": None},
    "dataset": {"metadata": None, "url_slug": "dataset"},
    "project_score": {},
    "prompt": {},
    "experiment": {
        **dict.fromkeys(("repo_info", "commit", "base_exp_id", "dataset_id", "dataset_version", "metadata")),
        **dict.fromkeys(("tags", "internal_metadata", "parameters_id", "parameters_version")),
        "public": False,
    },
}


class Call(NamedTuple):
    method: str
    path: str
    body: Any
    size: int

    @property
    def is_read(self):
        """The calls that count against the limit of about 20 a minute."""
        return self.path.endswith(("/btql", "/fetch"))

    @property
    def is_write(self):
        return self.method != "GET" and not self.is_read and not self.path.endswith("/login")


def _json(value):
    return web.Response(body=orjson.dumps(value), content_type="application/json")


def _forbidden(kind, object_id):
    message = (
        f"Missing read access to {kind} id {object_id}, or the {kind} does not exist "
        f"[user_email={OWNER}] [user_org={ORG}] [timestamp=1798798789.1]"
    )
    body = {
        "Code": "ForbiddenError",
        "Message": message,
        "InternalTraceId": "0",
        "Path": "",
        "Service": "api",
    }
    return web.HTTPForbidden(text=orjson.dumps(body).decode(), content_type="application/json")


class StandIn:
    def __init__(self):
        self.objects = {kind: {} for kind in DEFAULTS}
        self.tables = {}
        self.calls = []
        self.faults = Faults()
        # Scores received. Braintrust bills each.
        self.billed = 0
        self.page_cap = 1000
        self.stale_versions = False
        # Whether a merge joins tag lists or replaces them is not documented, so tests try both.
        self.join_tags = False
        self.redirect_over_bytes = 4_000_000
        # The Authorization header of each download from storage.
        self.storage_keys = []
        # Called with each `Call`. A response that it returns is sent instead of the usual one.
        self.intercept = lambda call: None
        self._stored_pages = {}
        self._xact_ids = itertools.count(1000197715900000000)

    def create(self, kind, **fields):
        """An object of this name is returned as it is, unless `ensure_new` asks for another."""
        fields.pop("org_name", None)
        ensure_new = fields.pop("ensure_new", False)
        for known in self.objects[kind].values():
            if (known["name"], known.get("project_id")) == (fields["name"], fields.get("project_id")):
                if not ensure_new:
                    return known
                fields["name"] += f"-{uuid.uuid4().hex[:8]}"
        object_id = str(uuid.uuid4())
        made = {
            "id": object_id,
            "created": now(),
            "user_id": USER_ID,
            "description": None,
            "deleted_at": None,
        }
        self.objects[kind][object_id] = made = made | DEFAULTS[kind] | fields
        if kind == "project":
            owner = {"project_id": object_id, "org_id": ORG_ID, "log_id": "g"}
            self.tables["project_logs", object_id] = Rows("project_logs", owner)
        elif kind in ("experiment", "dataset"):
            owner = {"project_id": fields["project_id"], f"{kind}_id": object_id}
            self.tables[kind, object_id] = Rows(kind, owner)
        return made

    def insert(self, kind, object_id, events):
        rows, xact_id = self._rows(kind, object_id), next(self._xact_ids)
        for event in events:
            scores = [score for score in (event.get("scores") or {}).values() if score is not None]
            if not all(0 <= score <= 1 for score in scores) or None in (event.get("metrics") or {}).values():
                raise web.HTTPBadRequest(text="Scores are from 0 to 1, and metrics are numbers")
            self.billed += len(scores)
        return [rows.write(event, xact_id, join_tags=self.join_tags) for event in events]

    def _rows(self, kind, object_id):
        if (kind, object_id) not in self.tables:
            raise _forbidden(kind, object_id)
        return self.tables[kind, object_id]

    def _object(self, kind, id):
        if id not in self.objects[kind]:
            raise _forbidden(kind, id)
        return self.objects[kind][id]

    def _page(self, kind, object_id, query, field):
        """The last page of data still has a cursor. The end is an empty page without one."""
        rows, start = self._rows(kind, object_id), int(query.get("cursor") or 0)
        end = start + min(query.get("limit") or 100, self.page_cap)
        try:
            page = [
                rows.projected(query, r) for r in rows.select(query, stale=self.stale_versions)[start:end]
            ]
        except (ValueError, KeyError) as error:
            raise web.HTTPBadRequest(text=f"{error!r} [user_email={OWNER}]") from None
        reply = _json({field: page} | ({"cursor": str(start + len(page))} if page else {}))
        if len(reply.body) <= self.redirect_over_bytes:
            return reply
        self._stored_pages[name := uuid.uuid4().hex] = reply
        raise web.HTTPSeeOther(f"{self.storage_url}/{name}?{SIGNATURE}")

    def _login(self, request, body):
        return {"org_info": [{"id": ORG_ID, "name": ORG, "api_url": self.api_url, "proxy_url": self.api_url}]}

    def _list(self, request, body, kind):
        wanted = {"name": request.query.get(f"{kind}_name"), "project_id": request.query.get("project_id")}
        found = [
            known
            for known in reversed(self.objects[kind].values())
            if all(value in (None, known.get(key)) for key, value in wanted.items())
        ]
        if after := request.query.get("starting_after"):
            found = found[[known["id"] for known in found].index(after) + 1 :]
        return {"objects": found[: int(request.query.get("limit", 1000))]}

    def _patch(self, request, body, id):
        changes = {key: _without_nulls(value) for key, value in body.items()}
        self.objects["experiment"][id] = deep_merged(self._object("experiment", id), changes)
        return self.objects["experiment"][id]

    def _btql(self, request, body):
        query = body["query"]
        source = query["from"]
        return self._page(source["name"]["name"][0], source["args"][0]["value"], query, "data")

    def _fetch(self, request, body, kind, id):
        return self._page(kind, id, {"select": [{"op": "star"}], **body}, "events")

    def _logs3(self, request, body):
        for row in body["rows"]:
            kind = next((k for k in ("experiment", "dataset") if row.get(f"{k}_id")), "project_logs")
            self.insert(kind, row.get(f"{kind}_id") or row["project_id"], [row])
        return {"ids": [row["id"] for row in body["rows"]], "xact_id": str(next(self._xact_ids))}

    def _summarize(self, request, body, id):
        experiment = self._object("experiment", id)
        scores = trace_scores(self._rows("experiment", id).current())
        return {
            "project_name": self._object("project", experiment["project_id"])["name"],
            "experiment_name": experiment["name"],
            **dict.fromkeys(("project_url", "experiment_url"), self.app_url),
            "metrics": {},
            "scores": {
                name: {"name": name, "score": fmean(values), "improvements": 0, "regressions": 0}
                for name, values in scores.items()
            },
        }

    def _application(self, routes):
        app = web.Application(middlewares=[self.faults.middleware], client_max_size=PAYLOAD_BYTES)
        for (method, path), answer in routes.items():
            app.router.add_route(method, path, self._handler(answer))
        return app

    def _handler(self, answer):
        async def handle(request):
            raw = await request.read()
            call = Call(request.method, request.path, orjson.loads(raw) if raw else None, len(raw))
            self.calls.append(call)
            if (key := request.headers.get("Authorization")) != f"Bearer {KEY}":
                return web.Response(status=401, text=f"Failed to validate {key} [timestamp=1798798789.1]")
            if (reply := self.intercept(call)) is None:
                reply = answer(request, call.body, **request.match_info)
            return reply if isinstance(reply, web.Response) else _json(reply)

        return handle

    def app_host(self):
        return self._application({("POST", "/api/apikey/login"): self._login})

    def data_host(self):
        return self._application(
            {
                ("GET", "/version"): lambda *_: {"logs3_payload_max_bytes": PAYLOAD_BYTES},
                ("POST", "/btql"): self._btql,
                ("POST", "/logs3"): self._logs3,
                ("GET", f"/v1/{KINDS}"): self._list,
                ("POST", f"/v1/{KINDS}"): lambda _, body, kind: self.create(kind, **body),
                ("GET", f"/v1/{KINDS}/{{id}}"): lambda *_, kind, id: self._object(kind, id),
                ("DELETE", "/v1/project/{id}"): lambda *_, id: self.objects["project"].pop(id),
                ("PATCH", "/v1/experiment/{id}"): self._patch,
                ("GET", "/v1/experiment/{id}/summarize"): self._summarize,
                ("POST", f"/v1/{TABLES}/{{id}}/fetch"): self._fetch,
                ("POST", f"/v1/{TABLES}/{{id}}/insert"): lambda _, body, kind, id: {
                    "row_ids": self.insert(kind, id, body["events"])
                },
            }
        )

    def storage_host(self):
        async def download(request):
            self.storage_keys.append(request.headers.get("Authorization"))
            if (page := self._stored_pages.pop(request.match_info["name"], None)) is None:
                return web.Response(status=403, text=f"<Error>AccessDenied {request.query_string}</Error>")
            page.enable_compression(web.ContentCoding.gzip)
            return page

        app = web.Application()
        app.router.add_route("*", "/{name}", download)
        return app


def _without_nulls(value):
    """A PATCH cannot set a field to null."""
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}


def trace_scores(spans):
    """Each score's values, one a trace: the mean over the spans that hold it."""
    held = {}
    for span in spans:
        for name, score in (span.get("scores") or {}).items():
            if score is not None:
                held.setdefault(name, {}).setdefault(span["root_span_id"], []).append(score)
    return {name: [fmean(scores) for scores in traces.values()] for name, traces in held.items()}


@contextmanager
def standing_in(setenv):
    """Serves a stand-in, and points Braintrust's variables at it through `setenv(name, value)`."""
    server = StandIn()
    with ExitStack() as hosts:
        server.app_url = hosts.enter_context(serving(server.app_host()))
        server.api_url = hosts.enter_context(serving(server.data_host()))
        server.storage_url = hosts.enter_context(serving(server.storage_host()))
        setenv("BRAINTRUST_API_KEY", KEY)
        setenv("BRAINTRUST_APP_URL", server.app_url)
        setenv("BRAINTRUST_AI_GATEWAY_URL", server.api_url)
        setenv("BOTHWAYS_PLATFORMS__BRAINTRUST__DELAY", "0.01")
        setenv("BOTHWAYS_PLATFORMS__BRAINTRUST__WAIT", "0.5")
        # Left over from a real account, these would lead past the stand-in.
        setenv("BRAINTRUST_API_URL", "")
        setenv("BRAINTRUST_PROXY_URL", "")
        setenv("BRAINTRUST_ORG_NAME", ORG)
        yield server
