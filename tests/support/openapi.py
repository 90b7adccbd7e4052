"""Turns an OpenAPI 3.0 schema into one that a JSON Schema validator reads."""


def as_json_schema(node):
    """OpenAPI 3.0 spells a null type as `nullable`."""
    if isinstance(node, list):
        return [as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {key: as_json_schema(value) for key, value in node.items()}
    return {"anyOf": [schema, {"type": "null"}]} if schema.get("nullable") is True else schema
