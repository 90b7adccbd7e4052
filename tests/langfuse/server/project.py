"""What a server keeps in Postgres: datasets, runs, score configs and annotation queues."""

import json
import re
from hashlib import sha256
from uuid import uuid4

from tests.langfuse.server.common import PROJECT, Refusal, equal, find, maybe_json, moment, now, numbered_page


def _added(rows, **fields):
    rows.append({"id": str(uuid4()), "createdAt": now(), "updatedAt": now()} | fields)
    return rows[-1]


class Project:
    def __init__(self, *, v4):
        self.v4 = v4
        self.datasets, self.runs, self.run_items = [], [], []
        # Each item as it is now, and every version of every item with the time from which it holds.
        self.items, self._versions = {}, []
        self.clock = now
        self.configs, self.queues, self.queue_items = [], [], []
        self.most_queues = 3

    def add_dataset(self, body):
        extra = {
            key: body.get(key) for key in ("description", "metadata", "inputSchema", "expectedOutputSchema")
        }
        return _added(self.datasets, name=body["name"], projectId=PROJECT, **extra)

    def dataset(self, query, name):
        return find(self.datasets, "Dataset", name=name)

    def add_item(self, body):
        dataset = self.dataset({}, body["datasetName"])
        keys = ("input", "expectedOutput", "metadata", "sourceTraceId", "sourceObservationId", "datasetName")
        fixed = {"datasetId": dataset["id"], "status": body.get("status") or "ACTIVE", "mediaReferences": []}
        item = _added([], id=body.get("id") or str(uuid4()), **{key: body.get(key) for key in keys}, **fixed)
        item["expectedOutput"] = maybe_json(item["expectedOutput"])
        self.items[item["id"]] = item
        self._versions.append((self.clock(), item))
        return item

    def list_items(self, query):
        if "datasetName" in query:
            self.dataset({}, query["datasetName"])
        until = moment(query["version"]) if "version" in query else "~"
        items = {item["id"]: item for since, item in self._versions if since <= until}
        active = [item for item in reversed(items.values()) if item["status"] == "ACTIVE"]
        return numbered_page(equal(active, query, "datasetName"), query)

    def add_run_item(self, body):
        run = self._run(self.items[body["datasetItemId"]], body)
        links = {key: body.get(key) for key in ("datasetItemId", "traceId", "observationId")}
        return _added(
            self.run_items,
            createdAt=self.clock(),
            datasetRunId=run["id"],
            datasetRunName=run["name"],
            **links,
        )

    def _run(self, item, body):
        name = body["runName"]
        for run in self.runs:
            if (run["datasetId"], run["name"]) == (item["datasetId"], name):
                return run
        seed = json.dumps(["langfuse-experiment-v1", PROJECT, item["datasetId"], name], separators=(",", ":"))
        return _added(
            self.runs,
            id=sha256(seed.encode()).hexdigest()[:16] if self.v4 else str(uuid4()),
            name=name,
            createdAt=self.clock(),
            description=body.get("runDescription"),
            metadata=body.get("metadata"),
            datasetId=item["datasetId"],
            datasetName=item["datasetName"],
        )

    def add_config(self, body):
        if not re.fullmatch(r"[\w .()-]{1,35}", body["name"]):
            raise Refusal(400, "Invalid request data")
        return _added(
            self.configs, **({"projectId": PROJECT, "isArchived": False, "categories": None} | body)
        )

    def add_queue(self, body):
        if any(queue["name"] == body["name"] for queue in self.queues):
            raise Refusal(400, "A queue with this name already exists.")
        if not body["scoreConfigIds"]:
            raise Refusal(400, "Invalid request data")
        if len(self.queues) >= self.most_queues:
            raise Refusal(405, "Maximum number of annotation queues reached")
        return _added(self.queues, description=None, **body)

    def add_queue_item(self, body, queue):
        """Checks neither for a duplicate nor that the object exists."""
        return _added(self.queue_items, queueId=queue, status="PENDING", completedAt=None, **body)

    def update_queue_item(self, body, queue, item):
        found = find(self.queue_items, "Item", id=item)
        found.update(body)
        return {key: value for key, value in found.items() if key != "completedAt"}

    def list_queue_items(self, query, queue):
        rows = [item for item in reversed(self.queue_items) if item["queueId"] == queue]
        return numbered_page(equal(rows, query, "status"), query)
