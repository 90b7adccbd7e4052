"""Scores as a server stores them: a log of events, merged after a delay into rows by date, name and id."""

import re
import time
from collections import defaultdict
from uuid import uuid4

from tests.langfuse.server.common import PROJECT, Refusal, cursor_page, fields_of, moment, now, within

KEPT_FROM_FIRST = ("timestamp", "traceId", "environment")
TARGETS = ("traceId", "sessionId", "datasetRunId")


class Scores:
    def __init__(self, project):
        self._project = project
        self.rows = {}
        self.log = defaultdict(dict)
        self._jobs = []
        self._seen = set()
        self.delay = self.deletion_delay = 0.0
        self.deletions_left = 50
        # The worker runs one deletion in so many seconds: 120 on a default server. Each request joins its queue.
        self.deletion_pace = 0.0
        self.deletions = []
        self._worker_free = 0.0
        self.written = 0
        # Server options: a deletion leaves the event log, and an event id is processed only once.
        self.log_outlives_deletion = self.skips_seen_events = False
        # Hooks on a score's body: the status of its error in a 207, and whether it is accepted but lost.
        self.refuses = self.drops = lambda body: None

    def catch_up(self, *, everything=False):
        clock = float("inf") if everything else time.monotonic()
        due = [job for job in self._jobs if job[0] <= clock]
        self._jobs = [job for job in self._jobs if job[0] > clock]
        for _, work, score_id in sorted(due, key=lambda job: job[0]):
            work(score_id)

    def all(self):
        """What Langfuse's averages see: an id may have a row for each date."""
        return [row for rows in self.rows.values() for row in rows.values()]

    def ingest(self, body):
        reply = {"successes": [], "errors": []}
        for event in body["batch"]:
            invalid = event["type"] != "score-create" or not _valid(event["body"])
            if status := 400 if invalid else self.refuses(event["body"]):
                reply["errors"].append(
                    {"id": event["id"], "status": status, "message": "Invalid request data"}
                )
            else:
                self._accept(event["id"], event["timestamp"], event["body"])
                reply["successes"].append({"id": event["id"], "status": 201})
        return reply

    def create(self, body, *, takes_lists):
        if isinstance(body, dict):
            body = {"id": str(uuid4())} | body
            self._accept(str(uuid4()), now(), body)
            return {"id": body["id"]}
        if not takes_lists:
            raise Refusal(400, "Invalid input: expected object, received array")
        accepted = [score for score in body if _valid(score) and not self.refuses(score)]
        for score in accepted:
            self._accept(str(uuid4()), score.get("timestamp") or now(), score)
        if rejected := len(body) - len(accepted):
            errors = [{"message": "Invalid request data"}] * rejected
            return {"accepted": len(accepted), "rejected": rejected, "errors": errors}
        return {"message": "Accepted"}

    def _accept(self, event_id, timestamp, body):
        self.written += 1
        if not body.get("id") or self.drops(body) or (self.skips_seen_events and event_id in self._seen):
            return
        self._seen.add(event_id)
        given = {key: value for key, value in body.items() if value is not None}
        if given := self._configured(given):
            self.log[body["id"]][event_id] = given | {"timestamp": moment(timestamp)}
            self._jobs.append((time.monotonic() + self.delay, self._merge, body["id"]))

    def _configured(self, body):
        """A score that does not fit its config is lost without a word."""
        if "configId" not in body:
            return body
        for config in self._project.configs:
            labels = [category["label"] for category in config["categories"] or []]
            if config["id"] == body["configId"] and (not labels or body["value"] in labels):
                return body | {"name": config["name"]}
        return None

    def _merge(self, score_id):
        # The latest timestamp wins, and among equal ones the first event.
        events = sorted(self.log[score_id].values(), key=lambda event: event["timestamp"], reverse=True)[::-1]
        if not events:
            return
        rows = self.rows.setdefault(score_id, {})
        stored = [row for row in rows.values() if row["timestamp"] >= events[0]["timestamp"]]
        merged = {"environment": "default", "source": "API", "metadata": {}}
        for record in (records := stored[-1:] + events):
            merged |= record | {"metadata": merged["metadata"] | record.get("metadata", {})}
        merged |= {key: records[0][key] for key in KEPT_FROM_FIRST if key in records[0]}
        merged["environment"] = re.sub(r"^(langfuse[-_]?)+", "", merged["environment"])
        if not re.fullmatch(r"[a-z0-9_-]+", merged["environment"]):
            merged["environment"] = "default"
        key = merged["timestamp"][:10], merged["name"]
        rows.pop(key, None)
        rows[key] = merged

    def delete(self, score_id):
        if not self.deletions_left:
            raise Refusal(429, 80_000)
        self.deletions_left -= 1
        self.deletions.append(score_id)
        due = max(time.monotonic() + self.deletion_delay, self._worker_free)
        self._worker_free = due + self.deletion_pace if self.deletion_pace else 0.0
        self._jobs.append((due, self._remove, score_id))
        return {"message": "Score deletion queued successfully"}

    def _remove(self, score_id):
        self.rows.pop(score_id, None)
        if not self.log_outlives_deletion:
            self.log.pop(score_id, None)

    def read(self, query, *, gaps):
        if "observationId" in query and "traceId" not in query:
            raise Refusal(400, "observationId filter requires traceId")
        if len({"traceId", "sessionId", "experimentId"} & set(query)) > 1:
            raise Refusal(400, "At most one of traceId, sessionId, experimentId may be specified")
        fields = fields_of(query, ("details", "subject", "annotation"), "core")
        rows = self.all()
        for name in ("traceId", "experimentId", "id", "name", "source", "queueId"):
            if name in query:
                column, values = name.replace("experiment", "datasetRun"), set(query[name].split(","))
                rows = [row for row in rows if row.get(column) in values]
        # The list shows one row for each id, which hides an older one.
        rows = {row["id"]: row for row in within(rows, query, "timestamp", "fromTimestamp", "toTimestamp")}
        newest = sorted(rows.values(), key=lambda row: (row["timestamp"], row["id"]), reverse=True)
        page = cursor_page(newest, query, lambda row: _shown(row, fields), gaps=gaps)
        page["meta"]["limit"] = int(query.get("limit", 50))
        return page


def _valid(body):
    value, kind = body.get("value"), body.get("dataType")
    return (
        sum(bool(body.get(key)) for key in TARGETS) == 1
        and type(value) in (int, float, str)
        and (kind != "BOOLEAN" or value in (0, 1))
        and (kind != "TEXT" or len(value) <= 500)
        and (kind != "NUMERIC" or not isinstance(value, str))
    )


def _shown(row, fields):
    kind = row.get("dataType") or ("CATEGORICAL" if isinstance(row["value"], str) else "NUMERIC")
    shown = {key: row[key] for key in ("id", "name", "source", "timestamp", "environment")}
    shown |= {"projectId": PROJECT, "createdAt": row["timestamp"], "updatedAt": row["timestamp"]}
    shown |= {"dataType": kind, "value": bool(row["value"]) if kind == "BOOLEAN" else row["value"]}
    if "details" in fields:
        shown |= {key: row.get(key) for key in ("comment", "configId", "metadata")}
    if "annotation" in fields:
        shown |= {key: row.get(key) for key in ("authorUserId", "queueId")}
    return shown | ({"subject": _subject(row)} if "subject" in fields else {})


def _subject(row):
    if "observationId" in row:
        return {"kind": "observation", "id": row["observationId"], "traceId": row["traceId"]}
    kinds = zip(("trace", "session", "experiment"), TARGETS, strict=True)
    return next({"kind": kind, "id": row[key]} for kind, key in kinds if key in row)
