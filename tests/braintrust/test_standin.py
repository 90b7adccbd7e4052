"""Holds the stand-in, and what the adapter sends it, to the API spec and to recordings of the service."""

import json
import re
from urllib.parse import urlsplit

import jsonschema
import pytest
import requests

import bothways
from bothways.platforms.contract import SAMPLES, abstains_on_some, prefers_longer
from tests.braintrust.harness import live_platform
from tests.braintrust.helpers import adapter, review_of
from tests.braintrust.standin import KEY
from tests.support.openapi import as_json_schema

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Spec:
    def __init__(self, path):
        self.raw = json.loads(path.read_text())
        self.components = as_json_schema(self.raw["components"])

    def operation(self, method, path):
        paths = {re.sub(r"\{\w+\}", "ID", known): item for known, item in self.raw["paths"].items()}
        return paths[UUID.sub("ID", path)][method.lower()]

    def check(self, part, body):
        schema = as_json_schema(part["content"]["application/json"]["schema"])
        jsonschema.Draft7Validator(schema | {"components": self.components}).validate(body)


@pytest.fixture(scope="module")
def spec(shared):
    return Spec(shared / "platforms/braintrust/data/openapi-spec.json")


@pytest.fixture
def recorded(shared):
    return lambda name: json.loads((shared / f"platforms/braintrust/data/recorded/{name}.json").read_text())


def send(standin, request, ids=None, key=KEY):
    text = json.dumps(request)
    for old, new in (ids or {}).items():
        text = text.replace(old, new)
    request = json.loads(text)
    url = urlsplit(request["url"])
    host = standin.server.app_url if url.netloc.startswith("www.") else standin.server.api_url
    headers = {"Authorization": f"Bearer {key}"}
    return requests.request(
        request["method"], f"{host}{url.path}?{url.query}", json=request["body"], headers=headers, timeout=10
    )


def test_every_rest_request_of_the_adapter_fits_the_spec(standin, spec):
    sources = standin.load(SAMPLES)
    standin.server.calls.clear()
    for judge in (prefers_longer, abstains_on_some):
        bothways.compare(*sources, judge=judge, push=True)
    adapter().send_review(review_of(standin))
    writes = [call for call in standin.server.calls if call.is_write]
    assert {call.path.split("/")[2] for call in writes} == {"experiment", "project_logs", "project_score"}
    for call in standin.server.calls:
        if call.path.startswith("/v1/"):
            operation = spec.operation(call.method, call.path)
            if call.body:
                spec.check(operation["requestBody"], call.body)
    known = spec.raw["components"]["schemas"]["InsertExperimentEvent"]["properties"]
    assert {key for call in writes for event in call.body.get("events", []) for key in event} <= set(known)


def test_the_stand_ins_answers_fit_the_spec(standin, spec):
    bothways.compare(*standin.load(SAMPLES), judge=prefers_longer, push=True)
    adapter().send_review(review_of(standin))
    dataset = standin.dataset("cases", [{"input": "Why?", "expected": "Because."}])
    experiment = f"/v1/experiment/{standin.ids['candidate']}"
    tables = (experiment, f"/v1/dataset/{dataset.id}", f"/v1/project_logs/{standin.project_id}")
    calls = [
        *(("GET", f"/v1/{kind}", {}) for kind in ("project", "experiment", "dataset", "project_score")),
        *(("POST", f"{table}/fetch", {"limit": 10}) for table in tables),
        ("GET", experiment, {}),
        ("GET", f"{experiment}/summarize", {}),
        ("PATCH", experiment, {"metadata": {"a": 1}}),
        ("POST", f"{experiment}/insert", {"events": [{"input": "new"}]}),
    ]
    for method, path, body in calls:
        spec.check(spec.operation(method, path)["responses"]["200"], standin.call(method, path, **body))


def test_a_live_test_deletes_its_own_project_and_no_other(standin):
    with live_platform() as live:
        assert live.project_id in standin.server.objects["project"]
    assert list(standin.server.objects["project"]) == [standin.project_id]


def test_it_replays_a_recorded_session(standin, recorded):
    ids = {}
    for exchange in recorded("experiment-create-insert-fetch-open"):
        real, reply = exchange["response"]["body"], send(standin, exchange["request"], ids)
        ours = reply.json()
        assert (reply.status_code, ours.keys()) == (exchange["response"]["status"], real.keys())
        ids |= {real[key]: ours[key] for key in ("id", "cursor") if key in real}
        for key in {"events", "objects"} & real.keys():
            for our_row, real_row in zip(ours[key], real[key], strict=True):
                assert our_row.keys() == real_row.keys()
                for field in {"input", "output", "scores", "is_root", "span_id", "name"} & real_row.keys():
                    assert our_row[field] == real_row[field]


def test_it_pages_a_tree_query_as_recorded(standin, recorded):
    first, last = recorded("btql-dataset-json-pages")
    rows = first["response"]["body"]["data"]
    dataset = standin.dataset("names", [{"input": row["input"]} for row in rows])
    ids = {rows[0]["dataset_id"]: dataset.id}
    page = send(standin, first["request"], ids).json()
    assert [row.keys() for row in page["data"]] == [row.keys() for row in rows]
    end = send(standin, last["request"], ids | {first["response"]["body"]["cursor"]: page["cursor"]}).json()
    assert (end["data"], "cursor" in end) == (last["response"]["body"]["data"], False)


@pytest.mark.parametrize("name", ["login-ok", "login-401", "experiment-get-403", "dataset-list-empty"])
def test_it_answers_as_recorded(standin, recorded, name):
    (exchange,) = recorded(name)
    real = exchange["response"]
    reply = send(standin, exchange["request"], key="wrong" if real["status"] == 401 else KEY)
    assert reply.status_code == real["status"]
    assert reply.headers["content-type"].split(";")[0] == real["headers"]["content-type"].split(";")[0]
    if "body" in real:
        assert reply.json().keys() == real["body"].keys()


def test_an_eval_leaves_the_recorded_trace(standin, recorded):
    def outline(spans):
        fields = ("input", "output", "scores", "span_parents")
        return sorted(
            (
                span["span_attributes"]["type"],
                span["is_root"],
                sorted(span),
                [span[f] is None for f in fields],
            )
            for span in spans
        )

    standin.evaluate(
        "one", [{"input": "q3", "expected": "pear"}], lambda _: "nope", scores=[lambda output: 0]
    )
    real = recorded("experiment-fetch-eval-trace")[0]["response"]["body"]["events"]
    assert outline(standin.spans("one")) == outline(real)


@pytest.mark.parametrize(
    ("event", "metadata", "tags"),
    [
        ({"metadata": {"a": {"y": 2}}}, {"a": {"y": 2}}, None),
        ({"_is_merge": True, "metadata": {"a": {"y": 2}}}, {"a": {"x": 1, "y": 2}, "b": 1}, ["s", "t"]),
        (
            {"_is_merge": True, "metadata": {"a": {"y": 2}}, "_merge_paths": [["metadata", "a"]]},
            {"a": {"y": 2}, "b": 1},
            ["s", "t"],
        ),
        (
            {"_is_merge": True, "_array_delete": [{"path": ["tags"], "delete": ["s"]}]},
            {"a": {"x": 1}, "b": 1},
            ["t"],
        ),
    ],
)
def test_merges_follow_the_spec(platform, event, metadata, tags):
    platform.insert("logs", {"id": "row", "metadata": {"a": {"x": 1}, "b": 1}, "tags": ["s", "t"]})
    platform.insert("logs", {"id": "row", **event}, {"id": "unknown", "_is_merge": True, "input": "stray"})
    rows = {span["id"]: span for span in platform.spans("logs")}
    assert (rows["row"]["metadata"], rows["row"]["tags"]) == (metadata, tags)
    assert rows["unknown"]["input"] == "stray"
