"""Checks requests against a server's OpenAPI spec, where the reference data is at hand."""

import re
from functools import cache

import yaml
from jsonschema import Draft4Validator
from pydantic.alias_generators import to_camel

from tests.langfuse.server.common import maybe_json
from tests.support.openapi import as_json_schema
from tests.support.paths import SHARED

FOLDER = SHARED / "platforms" / "langfuse" / "data"


@cache
def load_spec(*, v4):
    path = FOLDER / f"openapi-server-{'4.16.0' if v4 else '3.225.4'}.yml"
    return Spec(yaml.load(path.read_bytes(), yaml.CSafeLoader)) if path.exists() else None


class Spec:
    def __init__(self, document):
        self._components = as_json_schema(document["components"])
        self._paths = {re.sub(r"\{\w+\}", "{}", path): each for path, each in document["paths"].items()}
        # The spec tells events apart only by a oneOf over every kind; the stand-in takes scores alone.
        self._components["schemas"]["IngestionEvent"] = {"$ref": "#/components/schemas/ScoreEvent"}

    def faults(self, method, route, query, body):
        operation = self._paths.get(re.sub(r"\{[^/]+\}", "{}", route), {}).get(method.lower())
        if operation is None:
            return [f"{method} {route} is not in the spec"]
        faults = list(self._query_faults(operation, query))
        if body is not None:
            faults += self._against(operation["requestBody"]["content"]["application/json"]["schema"], body)
        return [f"{method} {route}: {fault}" for fault in faults]

    def _query_faults(self, operation, query):
        known = {each["name"]: each for each in operation.get("parameters", []) if each["in"] == "query"}
        for name, parameter in known.items():
            if parameter.get("required") and name not in query:
                yield f"{name} is missing"
        for name, text in query.items():
            if name not in known:
                yield f"{name} is not a parameter"
            else:
                schema = known[name]["schema"]
                readers = {"integer": maybe_json, "boolean": maybe_json, "array": lambda text: [text]}
                yield from self._against(schema, readers.get(schema.get("type"), str)(text))

    def _against(self, schema, value):
        validator = Draft4Validator({"allOf": [as_json_schema(schema)], "components": self._components})
        return [error.message[:300] for error in validator.iter_errors(value)]


def list_faults(scores):
    """No spec at hand has the list form of a score, so it is held to SDK 5's model of it."""
    from langfuse.api.scores.types.create_score_request import CreateScoreRequest

    known = {to_camel(name) for name in CreateScoreRequest.model_fields}
    return [f"POST /scores: {key} is not a field" for score in scores for key in score.keys() - known]
