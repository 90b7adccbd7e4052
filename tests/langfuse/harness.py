"""A handle on a Langfuse project, real or stand-in. It loads and reads through the public API alone."""

import json
import os
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from secrets import token_hex

import httpx

from tests.langfuse.server import V4, Server
from tests.langfuse.server.app import PUBLIC_KEY, SECRET_KEY
from tests.langfuse.server.common import iso, pick
from tests.support.loopback import serving

ALL_TIME = {"fromStartTime": "2020-01-01T00:00:00Z"}
# Langfuse keeps times to the millisecond, so each span gets one of its own.
_clock = count(time.time_ns() - 600 * 10**9, 10**6)


@contextmanager
def langfuse_platform(monkeypatch, version=V4, *, checked=True, write_mode="events_only"):
    """A stand-in, named by the usual variables. `checked` holds each request to the API spec."""
    server = Server(version, checked=checked, write_mode=write_mode)
    server.project.clock = lambda: iso(datetime.fromtimestamp(next(_clock) / 1e9, UTC))
    with serving(server.app()) as url:
        monkeypatch.setenv("LANGFUSE_BASE_URL", url)
        monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", PUBLIC_KEY)
        monkeypatch.setenv("LANGFUSE_SECRET_KEY", SECRET_KEY)
        monkeypatch.setenv("BOTHWAYS_PLATFORMS__LANGFUSE__DELAY", "0.01")
        monkeypatch.setenv("BOTHWAYS_PLATFORMS__LANGFUSE__WAIT", "2")
        with connected(server) as platform:
            yield platform
    assert server.violations == []


@contextmanager
def connected(server=None):
    """The project that the usual variables name."""
    base = os.getenv("LANGFUSE_BASE_URL") or os.environ["LANGFUSE_HOST"]
    keys = os.environ["LANGFUSE_PUBLIC_KEY"], os.environ["LANGFUSE_SECRET_KEY"]
    with httpx.Client(base_url=f"{base.rstrip('/')}/api/public/", auth=keys, timeout=60) as client:
        yield LangfusePlatform(client, server)


def pause(seconds):
    """Lets time pass on the clock of the spans."""
    for _ in range(seconds * 1000):
        next(_clock)


def span(name, *, under=None, at=None, **attributes):
    """An OTLP span. `observation_input=` stands for the attribute langfuse.observation.input, and `__` for `_`."""
    start = int(at.timestamp() * 1e9) if at else next(_clock)
    made = {
        "traceId": under["traceId"] if under else token_hex(16),
        "spanId": token_hex(8),
        **({"parentSpanId": under["spanId"]} if under else {}),
        "name": name,
        "kind": 1,
        "startTimeUnixNano": start,
        "endTimeUnixNano": start,
        "attributes": [],
    }
    if session := attributes.pop("session", None):
        made["attributes"].append({"key": "session.id", "value": {"stringValue": session}})
    dotted = {key.replace("__", "-").replace("_", ".").replace("-", "_"): v for key, v in attributes.items()}
    return with_attributes(made, dotted)


def with_attributes(made, attributes):
    made["attributes"] += [
        {"key": f"langfuse.{key}", "value": _otlp_value(key, value)}
        for key, value in attributes.items()
        if value is not None
    ]
    return made


def _otlp_value(key, value):
    if key == "trace.tags":
        return {"arrayValue": {"values": [{"stringValue": tag} for tag in value]}}
    return {"stringValue": value if isinstance(value, str) else json.dumps(value)}


def answer(value):
    """The attributes of a task that returned this, or that raised if it is None."""
    failed = {"observation_output": "Error: model timed out", "observation_level": "ERROR"}
    return failed if value is None else {"observation_output": value}


class LangfusePlatform:
    def __init__(self, client, server):
        self._client = client
        # None on a real server.
        self.server = server
        self.v4 = (
            server.write_mode != "legacy"
            if server
            else self._request("GET", "experiments", params=ALL_TIME).status_code != 404
        )
        # Each experiment's id and item spans, by its name.
        self.ids, self.rows = {}, {}
        self.candidate = None

    def load(self, samples, *, at=None):
        dataset = self.dataset([{"input": sample.input} for sample in samples])
        suffix = token_hex(4)
        baseline, self.candidate = f"baseline-{suffix}", f"candidate-{suffix}"
        sources = [
            self.experiment(baseline, dataset, [sample.baseline for sample in samples], at=at),
            self.experiment(self.candidate, dataset, [sample.candidate for sample in samples], at=at),
        ]
        # A score of the user's own, which a push must leave alone.
        self.score(self.rows[self.candidate][0], "length", 7)
        self._until(lambda: self._scores({"name": "length"}))
        return sources

    def dataset(self, items):
        name = f"bothways-test/{token_hex(4)}"
        self.call("POST", "v2/datasets", {"name": name})
        return [self.call("POST", "dataset-items", {"datasetName": name, **item}) for item in items]

    def archive(self, item):
        self.call("POST", "dataset-items", pick(item, "id", "datasetName", "input") | {"status": "ARCHIVED"})

    def experiment(self, name, items, outputs, *, at=None, metadata=None):
        self.send(self.start(name, items, outputs, at=at, metadata=metadata))
        self._until(lambda: self._stored_rows(name) >= len(items))
        return f"langfuse:{name}"

    def start(self, name, items, outputs, *, at=None, metadata=None):
        """Links each item to the run as SDK 4 does, and returns the spans that it would then send."""
        spans = []
        for item, output in zip(items, outputs, strict=True):
            root = span("experiment-item-run", at=at, environment="sdk-experiment")
            task = span(
                "experiment-item-task", under=root, at=at, observation_input=item["input"], **answer(output)
            )
            link = {"runName": name, "datasetItemId": item["id"], "metadata": metadata, **_target(task)}
            self.ids[name] = self.call("POST", "dataset-run-items", link)["datasetRunId"]
            spans += [root, with_attributes(task, self._item_attributes(name, item, task, metadata))]
            self.rows.setdefault(name, []).append(task)
        return spans

    def _item_attributes(self, name, item, task, metadata):
        return {
            "environment": "sdk-experiment",
            "experiment.id": self.ids[name],
            "experiment.name": name,
            "experiment.metadata": metadata,
            "experiment.dataset.id": item["datasetId"],
            "experiment.item.id": item["id"],
            "experiment.item.metadata": item["metadata"],
            "experiment.item.expected_output": item["expectedOutput"],
            "experiment.item.root_observation_id": task["spanId"],
        }

    def _stored_rows(self, name):
        if self.v4:
            found = self.pages("experiments", ALL_TIME | {"id": self.ids[name]})
            return sum(experiment["itemCount"] for experiment in found)
        ids = [row["spanId"] for row in self.rows[name]]
        return sum(len(self._with_ids(ids[at : at + 100])) for at in range(0, len(ids), 100))

    def _with_ids(self, ids):
        condition = {"type": "stringOptions", "column": "id", "operator": "any of", "value": ids}
        return self.pages("observations", {"filter": json.dumps([condition])})

    def send(self, spans):
        for at in range(0, len(spans), 500):
            scope = {"scope": {"name": "bothways-test"}, "spans": spans[at : at + 500]}
            export = {"resourceSpans": [{"resource": {"attributes": []}, "scopeSpans": [scope]}]}
            self.call("POST", "otel/v1/traces", export, headers={"x-langfuse-ingestion-version": "4"})

    def score(self, row, name, value, **fields):
        self.call("POST", "scores", {"name": name, "value": value, **_target(row), **fields})

    def scores(self, prefix):
        return {name: [row["value"] for row in self.stored(f"{prefix}_{name}")] for name in ("win", "flip")}

    def stored(self, name):
        """On the stand-in, also the older rows that Langfuse's list hides and its averages count."""
        if not self.server:
            return self._scores({"name": name})
        traces = {row["traceId"] for row in self.rows[self.candidate]}
        return [
            row for row in self.server.scores.all() if row["name"] == name and row.get("traceId") in traces
        ]

    def figures(self, name=None):
        scores = self.pages("v3/scores", {"experimentId": self.ids[name or self.candidate]})
        return {score["name"]: score["value"] for score in scores}

    def users_data(self):
        scores = [score for score in self._scores({}) if not score["name"].startswith("bothways")]
        datasets = [dataset["id"] for dataset in self.pages("v2/datasets", {})]
        held = (self.server.spans, self.server.project.runs) if self.server else None
        return json.dumps([scores, datasets, held])

    def _scores(self, query):
        traces = [row["traceId"] for row in self.rows[self.candidate]]
        chunks = (",".join(traces[at : at + 100]) for at in range(0, len(traces), 100))
        return [score for chunk in chunks for score in self.pages("v3/scores", query | {"traceId": chunk})]

    def pages(self, path, query):
        rows, position = [], {}
        for page in count(1):
            reply = self.call("GET", path, params=query | position | {"limit": 100})
            rows += reply["data"]
            if cursor := reply["meta"].get("cursor"):
                position = {"cursor": cursor}
            elif page < reply["meta"].get("totalPages", 0):
                position = {"page": page + 1}
            else:
                break
        return rows

    def call(self, method, path, body=None, **options):
        return self._request(method, path, json=body, **options).raise_for_status().json()

    def _request(self, method, path, **options):
        while (reply := self._client.request(method, path, **options)).status_code == 429:
            time.sleep(float(reply.headers["retry-after"]))
        return reply

    def _until(self, ready):
        deadline = time.monotonic() + 660
        while not ready():
            assert time.monotonic() < deadline, "the server does not show what was loaded"
            time.sleep(0.02 if self.server else 3)


def _target(row):
    return {"traceId": row["traceId"], "observationId": row["spanId"]}
