"""OTLP in, and the rows that the read endpoints share."""

from base64 import b64decode
from datetime import UTC, datetime

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.langfuse.server.common import PROJECT, iso, maybe_json


def from_protobuf(body):
    return MessageToDict(ExportTraceServiceRequest.FromString(body))


def rows_of(export, *, protobuf):
    """Ids are hex in OTLP's JSON, and base64 in protobuf's."""
    as_id = (lambda text: b64decode(text).hex()) if protobuf else str
    for resource in export["resourceSpans"]:
        shared = _attributes(resource.get("resource", {}))
        for scope in resource["scopeSpans"]:
            for span in scope["spans"]:
                yield _row(span, shared | _attributes(span), as_id)


def _row(span, attributes, as_id):
    def get(name, default=None):
        return attributes.get(f"langfuse.{name}", default)

    span_id = as_id(span["spanId"])
    parent = as_id(span["parentSpanId"]) if span.get("parentSpanId") else None
    return {
        "id": span_id,
        "traceId": as_id(span["traceId"]),
        "projectId": PROJECT,
        "parentObservationId": parent,
        "isRootObservation": parent is None or bool(get("internal.is_app_root")),
        "startTime": _time(span["startTimeUnixNano"]),
        "endTime": _time(span["endTimeUnixNano"]),
        "order": int(span["startTimeUnixNano"]),
        "type": get("observation.type", "span").upper(),
        "name": span["name"],
        "level": get("observation.level", "DEFAULT"),
        "environment": get("environment", "default"),
        "version": get("version"),
        "release": get("release"),
        "sessionId": attributes.get("session.id"),
        "traceName": get("trace.name"),
        "tags": get("trace.tags", []),
        "input": get("observation.input"),
        "output": get("observation.output"),
        # Only the tables of version 3 keep these two.
        "traceInput": get("trace.input"),
        "traceOutput": get("trace.output"),
        "statusMessage": get("observation.status_message"),
        "promptName": get("observation.prompt.name"),
        "promptVersion": int(get("observation.prompt.version", 0)) or None,
        "costDetails": maybe_json(get("observation.cost_details", "{}")),
        "metadata": _under(attributes, "trace.metadata") | _under(attributes, "observation.metadata"),
        "experimentId": get("experiment.id"),
        "experimentName": get("experiment.name"),
        "experimentItemId": get("experiment.item.id"),
        "datasetId": get("experiment.dataset.id"),
        "isExperimentItemRootSpan": get("experiment.item.root_observation_id") == span_id,
        "expectedOutput": get("experiment.item.expected_output"),
        "experimentMetadata": _under(attributes, "experiment.metadata"),
        "experimentItemMetadata": _under(attributes, "experiment.item.metadata"),
    }


def _time(nanoseconds):
    return iso(datetime.fromtimestamp(int(nanoseconds) // 10**6 / 1000, UTC))


def _attributes(holder):
    return {each["key"]: _value(each["value"]) for each in holder.get("attributes", [])}


def _value(value):
    if "arrayValue" in value:
        return [_value(each) for each in value["arrayValue"].get("values", [])]
    return next(iter(value.values()), "")


def _under(attributes, name):
    """Metadata comes as one JSON attribute or as many, and is kept as dotted keys with text values."""
    prefix = f"langfuse.{name}"
    whole = maybe_json(attributes.get(prefix))
    single = {
        key[len(prefix) + 1 :]: value for key, value in attributes.items() if key.startswith(f"{prefix}.")
    }
    return dict(_flat((whole if isinstance(whole, dict) else {}) | single))


def _flat(values, prefix=""):
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", str(value)
