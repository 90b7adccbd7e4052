"""A test's handle on Braintrust, real or stand-in. The SDK's own `Eval()` loads it."""

import uuid
from contextlib import contextmanager

from braintrust import Eval, Reporter, init_dataset
from braintrust.api import BraintrustClient, RequestTarget
from braintrust.logger import BraintrustState

from tests.braintrust.standin import standing_in, trace_scores

SILENT = Reporter("silent", report_eval=lambda *_, **__: True, report_run=lambda *_, **__: True)
SERVER_FIELDS = ("_xact_id", "_pagination_key", "audit_data")


def brevity(output):
    return 1 / (1 + len(str(output)))


def exact(output, expected):
    return float(output == expected)


class BraintrustPlatform:
    """Reads through the REST API, as a user's script would. `server` is None on a real account."""

    def __init__(self, server=None):
        self.server = server
        self.project = f"bothways-test-{uuid.uuid4().hex[:8]}"
        # A state of its own, since the SDK's global one stays logged in to the first host it met.
        self.state = BraintrustState()
        self.client = BraintrustClient()
        self.client.auth.login()
        self.project_id = self.call("POST", "/v1/project", name=self.project)["id"]
        self.ids = {}

    def call(self, method, path, **body):
        url = self.client.router.resolve(RequestTarget.API, path)
        headers = {"Authorization": f"Bearer {self.client.api_key}"}
        return self.client.transport.request_json(method, url, headers=headers, json=body or None)

    def evaluate(self, name, data, task, *, scores=(brevity, exact), **options):
        result = Eval(
            self.project,
            data=data,
            task=task,
            scores=list(scores),
            experiment_name=name,
            reporter=SILENT,
            state=self.state,
            **options,
        )
        self.ids[name] = result.summary.experiment_id
        return result

    def dataset(self, name, cases):
        dataset = init_dataset(self.project, name, state=self.state)
        for case in cases:
            dataset.insert(**case)
        dataset.flush()
        return dataset

    def source(self, name):
        return f"braintrust:{self.project}/{name}"

    def spans(self, name="candidate"):
        path = f"/v1/project_logs/{self.project_id}" if name == "logs" else f"/v1/experiment/{self.ids[name]}"
        events, page = [], {"cursor": None}
        while "cursor" in page:
            page = self.call("POST", f"{path}/fetch", limit=1000, cursor=page["cursor"])
            events += page["events"]
        events.sort(key=lambda event: int(event["_xact_id"]))
        return list({event["id"]: event for event in events}.values())

    def roots(self, name="candidate"):
        return [span for span in self.spans(name) if span["is_root"]]

    def insert(self, name, *events):
        path = f"/v1/project_logs/{self.project_id}" if name == "logs" else f"/v1/experiment/{self.ids[name]}"
        self.call("POST", f"{path}/insert", events=list(events))

    def metadata(self, name="candidate"):
        return self.call("GET", f"/v1/experiment/{self.ids[name]}")["metadata"]

    def load(self, samples):
        data = [
            {"input": sample.input, "metadata": {"team": "help"}, "tags": ["smoke"]} for sample in samples
        ]
        for side in ("baseline", "candidate"):
            base = {"base_experiment_name": "baseline"} if side == "candidate" else {}
            self.evaluate(side, data, answering(samples, side), metadata={"owner": {"team": "help"}}, **base)
        return [self.source("baseline"), self.source("candidate")]

    def scores(self, prefix, name="candidate"):
        spans = self.spans(name)
        scores = trace_scores(spans)
        flips = [1 - score for score in scores.get(f"{prefix}_no_flip", [])]
        return {"win": scores.get(f"{prefix}_win", []), "flip": flips}

    def users_data(self):
        return {
            name: (
                _users(self.metadata(name)),
                {span["id"]: _users_span(span) for span in self.spans(name)},
            )
            for name in self.ids
        }


def answering(samples, side):
    """A task that gives each input's answers in turn, and raises where a sample has none."""
    answers = {s.input: [getattr(each, side) for each in samples if each.input == s.input] for s in samples}

    async def task(input):
        if (answer := answers[input].pop(0)) is None:
            raise TimeoutError("model timed out")
        return answer

    return task


def _users(held):
    if isinstance(held, list):
        return sorted(name for name in held if not name.startswith("bothways")) or None
    return {name: value for name, value in (held or {}).items() if not name.startswith("bothways")} or None


def _users_span(span):
    ours = {name: _users(span[name]) for name in ("scores", "metrics", "metadata", "tags")}
    return {name: value for name, value in span.items() if name not in SERVER_FIELDS} | ours


@contextmanager
def braintrust_platform(monkeypatch):
    with standing_in(monkeypatch.setenv) as server:
        yield BraintrustPlatform(server)


@contextmanager
def live_platform():
    """A new project in the account that BRAINTRUST_API_KEY names. It is deleted afterwards."""
    platform = BraintrustPlatform()
    try:
        yield platform
    finally:
        platform.call("DELETE", f"/v1/project/{platform.project_id}")
