"""The read endpoints that differ between the two major versions."""

from tests.langfuse.server.common import (
    Refusal,
    cursor_page,
    equal,
    fields_of,
    filtered,
    find,
    listed,
    maybe_json,
    numbered_page,
    pick,
    within,
)

CORE = ("id", "traceId", "startTime", "endTime")
PLACE = (*CORE, "projectId", "parentObservationId", "type")
ITEM_FIELDS = ("dataset", "io", "metadata", "itemMetadata", "experimentMetadata", "scores")


def _texts(row, *keys):
    return {key: row[key] or "" for key in keys}


def _parsed(row):
    metadata = {key: maybe_json(value) for key, value in row["metadata"].items()}
    return {"input": maybe_json(row["input"]), "output": maybe_json(row["output"]), "metadata": metadata}


def _started(rows, query):
    return within(rows, query, "startTime", "fromStartTime", "toStartTime")


def _experiment_spans(server, query):
    if "fromStartTime" not in query:
        raise Refusal(400, "Invalid input: expected string, received undefined")
    return _started([row for row in _events(server) if row["experimentId"]], query)


def _events(server):
    """The table behind the endpoints of version 4, which the `legacy` write mode leaves empty."""
    return [] if server.write_mode == "legacy" else server.spans


def experiments(server, query):
    fields = fields_of(query, ("metadata", "scores"), "core")
    found = {}
    for row in _experiment_spans(server, query):
        found.setdefault(row["experimentId"], []).append(row)
    rows = [_experiment(spans, fields) for spans in found.values()]
    rows = filtered(listed(rows, query, "id", "name", "datasetId"), query, "id", "name", "datasetId")
    return cursor_page(rows, query, dict, gaps=server.gaps)


def _experiment(spans, fields):
    items = [row for row in spans if row["isExperimentItemRootSpan"]] or spans
    return {
        "id": items[0]["experimentId"],
        "name": items[0]["experimentName"],
        "description": "",
        "startTime": spans[-1]["startTime"],
        "endTime": max(row["endTime"] for row in spans),
        "itemCount": len(items),
        "datasetId": items[0]["datasetId"],
    } | ({"metadata": items[0]["experimentMetadata"]} if "metadata" in fields else {})


def experiment_items(server, query):
    fields = fields_of(query, ITEM_FIELDS, "core,dataset")

    def show(row):
        groups = {
            "dataset": {"experimentDatasetId": row["datasetId"], "experimentItemVersion": None},
            "io": _texts(row, "input", "output", "expectedOutput"),
            "metadata": pick(row, "metadata"),
            "itemMetadata": pick(row, "experimentItemMetadata"),
            "experimentMetadata": pick(row, "experimentMetadata"),
        }
        core = pick(row, *CORE, "level", "environment", "experimentId", "experimentName", "experimentItemId")
        return core | {key: value for name in fields for key, value in groups.get(name, {}).items()}

    rows = [row for row in _experiment_spans(server, query) if row["isExperimentItemRootSpan"]]
    rows = listed(rows, query, "experimentId", "experimentName", "experimentItemId")
    return cursor_page(rows, query, show, gaps=server.gaps)


def observations_v2(server, query):
    """Plain `tags` and `release` parameters are ignored."""
    if query.get("parseIoAsJson") == "true":
        raise Refusal(400, "parseIoAsJson=true is no longer supported")
    fields = query.get("fields", "core,basic").split(",")

    def show(row):
        groups = {
            "basic": pick(row, "name", "level", "environment", "isRootObservation")
            | _texts(row, "version", "sessionId", "statusMessage"),
            "usage": pick(row, "costDetails"),
            "prompt": _texts(row, "promptName") | pick(row, "promptVersion"),
            "io": pick(row, "input", "output"),
            "metadata": pick(_parsed(row), "metadata"),
            "trace_context": pick(row, "tags") | _texts(row, "release", "traceName"),
        }
        prices = dict.fromkeys(("modelId", "inputPrice", "outputPrice", "totalPrice"))
        chosen = {key: value for name in fields for key, value in groups.get(name, {}).items()}
        return pick(row, *PLACE) | prices | chosen

    columns = (
        "traceId",
        "tags",
        "release",
        "name",
        "traceName",
        "isRootObservation",
        "promptName",
        "promptVersion",
    )
    rows = filtered(_events(server), query, *columns, "experimentId", "isExperimentItemRootSpan")
    rows = equal(
        _started(rows, query), query, "name", "type", "version", "environment", "sessionId", "traceId"
    )
    if "isRootObservation" in query:
        rows = [row for row in rows if row["isRootObservation"] == (query["isRootObservation"] == "true")]
    return cursor_page(rows, query, show, most=1000, gaps=server.gaps)


def observations_v1(server, query):
    rows = equal(
        _started(filtered(server.spans, query, "id", "traceId", "promptName", "promptVersion"), query),
        query,
        "level",
    )
    columns = (
        *PLACE,
        "name",
        "level",
        "environment",
        "version",
        "statusMessage",
        "costDetails",
        "promptName",
        "promptVersion",
    )
    return numbered_page(rows, query, lambda row: pick(row, *columns) | _parsed(row))


def traces(server, query):
    rows = [_trace(row) for row in server.spans if not row["parentObservationId"]]
    rows = within(filtered(rows, query, "id"), query, "timestamp", "fromTimestamp", "toTimestamp")
    rows = equal(rows, query, "name", "version", "release", "environment", "sessionId")
    return numbered_page([row for row in rows if set(query.getall("tags", [])) <= set(row["tags"])], query)


def _trace(root):
    io = {"input": root["traceInput"] or root["input"], "output": root["traceOutput"] or root["output"]}
    own = {"id": root["traceId"], "timestamp": root["startTime"], "name": root["traceName"] or root["name"]}
    return own | pick(root, "environment", "tags", "release", "version", "sessionId") | _parsed(root | io)


def runs(server, query, dataset):
    rows = [run for run in reversed(server.project.runs) if run["datasetName"] == dataset]
    return numbered_page(rows, query)


def run(server, query, dataset, name):
    found = find(server.project.runs, "Dataset run", datasetName=dataset, name=name)
    # One item for each dataset item: the newest.
    items = {
        each["datasetItemId"]: each
        for each in server.project.run_items
        if each["datasetRunId"] == found["id"]
    }
    return found | {"datasetRunItems": list(reversed(items.values()))}
