"""Finds a field in a structured value by its dotted path."""

from collections.abc import Mapping
from typing import Any

from bothways.pairs.render import as_data, plain

# Names under which a harness numbers its rows. An app's own `order_id` is part of its task.
ID_NAMES = frozenset({"id", "uid", "uuid", "qid", "question_id", "test_id", "case_id", "item_id", "row_id"})


def field_at(holder: Any, path: str) -> Any:
    """None if there is nothing at the path. A number steps into a list, from its end if it is negative."""
    if type(holder) is dict and path in holder:
        return holder[path]
    holder = _structured(holder)
    head, dot, rest = path.partition(".")
    if isinstance(holder, Mapping):
        if path in holder:
            return holder[path]
        inner = holder.get(head)
    elif isinstance(holder, list | tuple) and head.removeprefix("-").isdecimal():
        inner = holder[int(head)] if -len(holder) <= int(head) < len(holder) else None
    else:
        return None
    return field_at(inner, rest) if dot else inner


def without_field(holder: Any, path: str) -> Any:
    holder = _structured(holder)
    if not isinstance(holder, Mapping):
        return holder
    head, _, rest = path.partition(".")
    if path in holder:
        return {key: value for key, value in holder.items() if key != path}
    return {key: without_field(value, rest) if key == head else value for key, value in holder.items()}


def is_text(value: Any) -> bool:
    """True for a text that spells no JSON object or list."""
    return isinstance(as_data(value), str)


def _structured(value: Any) -> Any:
    if value is None or isinstance(value, str | dict | list):
        return as_data(value)
    return plain(value)
