"""Queries as trees, so that no value is ever spliced into query text."""

from collections.abc import Iterable
from typing import Any, TypeAlias

Node: TypeAlias = dict[str, Any]

# Braintrust computes this column from a span's logged cost, or else from its tokens and its model's price.
COST = "estimated_cost"


def field(*path: str) -> Node:
    return {"op": "ident", "name": list(path)}


def literal(value: object) -> Node:
    return {"op": "literal", "value": value}


def compare(left: Node, op: str, value: object) -> Node:
    return {"op": op, "left": left, "right": literal(value)}


def all_of(*children: Node) -> Node:
    return {"op": "and", "children": list(children)}


def any_of(*children: Node) -> Node:
    return {"op": "or", "children": list(children)}


def has_tag(tag: str) -> Node:
    return {"op": "includes", "haystack": field("tags"), "needle": literal(tag)}


def has_score(name: str) -> Node:
    return {"op": "isnotnull", "expr": field("scores", name)}


def _call(name: str, *arguments: Node) -> Node:
    return {"op": "function", "name": field(name), "args": list(arguments)}


def query(kind: str, object_id: str, columns: Iterable[str], where: Node | None) -> Node:
    """In the default `spans` shape. The `summary` shape cuts each text to a preview."""
    return {
        "from": _call(kind, literal(object_id)),
        "select": [{"alias": name, "expr": _call(name) if name == COST else field(name)} for name in columns],
        "filter": where,
    }


IS_ROOT = compare(field("is_root"), "eq", True)
_PURPOSE = field("span_attributes", "purpose")
NOT_FROM_SCORER = any_of({"op": "isnull", "expr": _PURPOSE}, compare(_PURPOSE, "ne", "scorer"))
