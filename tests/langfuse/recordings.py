"""Replays traffic recorded on real servers against the stand-in."""

import json
import os

import httpx
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.langfuse.server.app import PUBLIC_KEY, SECRET_KEY

# The server chooses the ids in the answers to these.
CREATED_IDS = {
    "v2/datasets": "id",
    "dataset-run-items": "datasetRunId",
    "score-configs": "id",
    "annotation-queues": "id",
    "items": "id",
}


class Replay:
    def __init__(self, shared, platform):
        self._folder = shared / "platforms/langfuse/captures" / ("v4.16" if platform.v4 else "v3.225")
        self._server = platform.server
        self._client = httpx.Client(base_url=os.environ["LANGFUSE_BASE_URL"], auth=(PUBLIC_KEY, SECRET_KEY))
        self._ids = {}

    def seed(self):
        """The SDKs' own traffic: a dataset, two experiments on it and one on local data, for each SDK."""
        return [pair for path in sorted(self._folder.glob("sdk*")) for pair in self.play(path.stem)]

    def play(self, name):
        """Each recorded request and response, with the stand-in's answer."""
        played = []
        for exchange in json.loads((self._folder / f"{name}.json").read_bytes())["exchanges"]:
            request = self._translated(exchange["request"])
            answer = self._send(request)
            self._learn(request, exchange["response"], answer)
            played.append((request, self._translated(exchange["response"]), answer))
        # Some recordings are of bad requests.
        self._server.violations.clear()
        return played

    def _translated(self, value):
        text = json.dumps(value)
        for recorded, ours in self._ids.items():
            text = text.replace(recorded, ours)
        return json.loads(text)

    def _learn(self, request, recorded, answer):
        for ending, key in CREATED_IDS.items():
            if request["method"] == "POST" and request["path"].endswith(f"/{ending}") and answer.is_success:
                self._ids[recorded["body"][key]] = answer.json()[key]

    def _send(self, request):
        body, options = request["body"], {"params": [tuple(pair) for pair in request["query"]]}
        if isinstance(body, dict) and "_protobuf_as_json" in body:
            message = ParseDict(body["_protobuf_as_json"], ExportTraceServiceRequest())
            options |= {
                "content": message.SerializeToString(),
                "headers": {"content-type": "application/x-protobuf"},
            }
        elif body is not None:
            options["json"] = body
        return self._client.request(request["method"], request["path"], **options)

    def close(self):
        self._client.close()
