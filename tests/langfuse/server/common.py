import json
import operator
from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import UTC, datetime
from math import ceil

PROJECT = "demo-project"


class Refusal(Exception):
    def __init__(self, status, message):
        self.status = status
        self.message = message


def iso(moment):
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now():
    return iso(datetime.now(UTC))


def moment(text):
    """In the one spelling that sorts as text."""
    if "T" not in text:
        raise Refusal(400, "Invalid ISO datetime")
    return iso(datetime.fromisoformat(text))


def maybe_json(text):
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return text


def pick(row, *keys):
    return {key: row[key] for key in keys}


def find(rows, what, **wanted):
    for row in rows:
        if all(row[key] == value for key, value in wanted.items()):
            return row
    raise Refusal(404, f"{what} not found")


def within(rows, query, column, start, end):
    low, high = (
        moment(query[name]) if name in query else default for name, default in ((start, ""), (end, "~"))
    )
    return [row for row in rows if low <= row[column] < high]


def equal(rows, query, *columns):
    for column in filter(query.__contains__, columns):
        rows = [row for row in rows if row[column] == query[column]]
    return rows


def listed(rows, query, *columns):
    """Parameters that are split on commas."""
    for column in filter(query.__contains__, columns):
        values = set(query[column].split(","))
        rows = [row for row in rows if row[column] in values]
    return rows


TESTS = {
    ("string", "="): operator.eq,
    ("string", "starts with"): lambda held, given: held.startswith(given),
    ("number", "="): operator.eq,
    ("boolean", "="): operator.eq,
    ("stringOptions", "any of"): lambda held, given: held in given,
    ("arrayOptions", "any of"): lambda held, given: not given.isdisjoint(held),
}


def filtered(rows, query, *columns):
    for condition in json.loads(query.get("filter", "[]")):
        column, value = condition["column"], condition["value"]
        if column not in columns:
            raise Refusal(400, f"Column {column} does not match a UI / CH table mapping.")
        test = TESTS[condition["type"], condition["operator"]]
        value = set(value) if isinstance(value, list) else value
        rows = [row for row in rows if test(row[column], value)]
    return rows


def limit_of(query, most=100):
    limit = int(query.get("limit", 50))
    if not 1 <= limit <= most:
        raise Refusal(400, f"Too big: expected number to be <={most}")
    return limit


def fields_of(query, known, default):
    fields = set(query.get("fields", default).split(","))
    if not fields <= {"core", *known}:
        raise Refusal(400, "Invalid option")
    return fields


def numbered_page(rows, query, show=dict):
    limit, page = limit_of(query), int(query.get("page", 1))
    meta = {"page": page, "limit": limit, "totalItems": len(rows), "totalPages": ceil(len(rows) / limit)}
    return {"data": [show(row) for row in rows[(page - 1) * limit : page * limit]], "meta": meta}


def cursor_page(rows, query, show, *, most=100, gaps=False):
    """With `gaps`, every other page is empty but carries a cursor, as on newer servers."""
    limit = limit_of(query, most)
    try:
        start, rested = json.loads(urlsafe_b64decode(query["cursor"])) if "cursor" in query else (0, False)
    except ValueError:
        raise Refusal(400, "Invalid cursor format") from None
    if gaps and not rested:
        return {"data": [], "meta": _cursor(start, True)}
    meta = _cursor(start + limit, False) if start + limit < len(rows) else {}
    return {"data": [show(row) for row in rows[start : start + limit]], "meta": meta}


def _cursor(*position):
    return {"cursor": urlsafe_b64encode(json.dumps(position).encode()).decode()}
