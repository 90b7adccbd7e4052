"""The stand-in's rows: versions, merges and tree queries, as the API spec and the SDKs describe them."""

import copy
import operator
import uuid
from datetime import UTC, datetime

SHARED_COLUMNS = (
    *("id", "_xact_id", "_pagination_key", "created", "project_id", "input", "expected", "metadata", "tags"),
    *("span_id", "root_span_id", "is_root", "origin"),
)
SPAN_COLUMNS = (
    *SHARED_COLUMNS,
    *("output", "error", "scores", "metrics", "context", "span_parents", "span_attributes"),
    *("audit_data", "classifications", "comments", "facets"),
)
COLUMNS = {
    "experiment": (*SPAN_COLUMNS, "experiment_id"),
    "project_logs": (*SPAN_COLUMNS, "log_id", "org_id"),
    "dataset": (*SHARED_COLUMNS, "dataset_id"),
}
TOKEN_PRICE = 1e-6
KEPT_ON_MERGE = ("created", "span_id", "root_span_id", "span_parents")
CONTROLS = ("_is_merge", "_merge_paths", "_array_delete", "_object_delete")
ORDERINGS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def deep_merged(old, new, stops=(), path=()):
    if not (isinstance(old, dict) and isinstance(new, dict)) or list(path) in stops:
        return new
    return old | {key: deep_merged(old.get(key), value, stops, (*path, key)) for key, value in new.items()}


class Rows:
    """One experiment's, dataset's or project's rows, each with all its versions."""

    def __init__(self, kind, owner):
        self.blank = dict.fromkeys(COLUMNS[kind]) | owner
        self.versions = {}
        self._created = 0

    def current(self):
        return [versions[-1] for versions in self.versions.values()]

    def write(self, event, xact_id, *, join_tags):
        row_id = event.get("id") or str(uuid.uuid4())
        if event.get("_object_delete"):
            self.versions.pop(row_id, None)
            return row_id
        fields = {key: value for key, value in event.items() if key not in CONTROLS}
        versions = self.versions.setdefault(row_id, [])
        if versions and event.get("_is_merge"):
            row = _merged(versions[-1], fields, event, join_tags)
        else:
            row = self._new(row_id, fields)
        versions.append(row | {"_xact_id": str(xact_id), "is_root": not row.get("span_parents")})
        return row_id

    def _new(self, row_id, fields):
        self._created += 1
        span_id = str(uuid.uuid4())
        made = {"id": row_id, "created": now(), "span_id": span_id, "root_span_id": span_id}
        given = {key: value for key, value in fields.items() if value is not None}
        return self.blank | made | given | {"_pagination_key": f"p{self._created:020}"}

    def select(self, query, *, stale):
        """Newest first. With `stale`, each row's earlier versions follow on later pages."""
        where = query.get("filter")
        kept = [
            versions
            for versions in reversed(self.versions.values())
            if not where or self._value(where, versions[-1])
        ]
        older = [row for versions in kept for row in versions[:-1]] if stale else []
        return [versions[-1] for versions in kept] + [r for r in older if not where or self._value(where, r)]

    def projected(self, query, row):
        if query["select"] == [{"op": "star"}]:
            return row
        return {column["alias"]: self._value(column["expr"], row) for column in query["select"]}

    def _value(self, node, row):
        match node:
            case {"op": "literal", "value": value}:
                return value
            case {"op": "ident", "name": [column, *path]} if column in self.blank:
                value = row[column]
                for key in path:
                    value = value.get(key) if isinstance(value, dict) else None
                return value
            case {"op": "function", "name": {"name": ["estimated_cost"]}, "args": []}:
                metrics = row["metrics"] or {}
                return metrics.get("estimated_cost", metrics.get("tokens", 0) * TOKEN_PRICE or None)
            case {"op": "and" | "or" as op, "children": [_, *_] as children}:
                return (all if op == "and" else any)(self._value(child, row) for child in children)
            case {"op": "isnull" | "isnotnull" as op, "expr": inner}:
                return (self._value(inner, row) is None) == (op == "isnull")
            case {"op": "includes", "haystack": haystack, "needle": needle}:
                return self._value(needle, row) in (self._value(haystack, row) or [])
            case {"op": op, "left": left, "right": right}:
                return _compared(op, self._value(left, row), self._value(right, row))
        raise ValueError(f"Unknown field or operator in {node}")


def _compared(op, left, right):
    if op == "in" and not right:
        raise ValueError("IN needs at least one value")
    if left is None:
        return False
    if op in ORDERINGS:
        return ORDERINGS[op](datetime.fromisoformat(left), datetime.fromisoformat(right))
    return left in right if op == "in" else {"eq": operator.eq, "ne": operator.ne}[op](left, right)


def _merged(old, fields, event, join_tags):
    fields = {key: value for key, value in fields.items() if key not in KEPT_ON_MERGE}
    if join_tags and fields.get("tags"):
        fields["tags"] = list(dict.fromkeys([*(old["tags"] or []), *fields["tags"]]))
    row = deep_merged(old, fields, event.get("_merge_paths") or ())
    for removal in event.get("_array_delete") or ():
        holder = row = copy.deepcopy(row)
        *parents, last = removal["path"]
        for key in parents:
            holder = holder[key]
        holder[last] = [value for value in holder[last] or [] if value not in removal["delete"]]
    return row
