"""Chooses a variant's logs: `tag=v2&metadata.model=small`, within `since` and `until`."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import unquote

import orjson

from bothways.errors import InputError, nearest
from bothways_braintrust import btql, catalog
from bothways_braintrust.spans import Span
from bothways_braintrust.table import Table

_PROMPT_KEYS = ("prompt", "prompt_version")


def log_reader(logs: Table, conditions: str) -> Callable[[Sequence[str]], list[Span]]:
    """Checks the conditions, and returns a function that reads some columns of the roots that meet them all."""
    settings = logs.account.settings
    if settings.since is None:
        raise InputError("Braintrust logs need a time window. Give --since, such as --since 2027-01-01.")
    since = btql.compare(btql.field("created"), "ge", settings.since.isoformat())
    until = [btql.compare(btql.field("created"), "lt", settings.until.isoformat())] if settings.until else []
    terms = [
        (unquote(key), unquote(value)) for key, _, value in (t.partition("=") for t in conditions.split("&"))
    ]
    prompt = {key: value for key, value in terms if key in _PROMPT_KEYS and value}
    roots = btql.all_of(btql.IS_ROOT, since, *until, *(_condition(*t) for t in terms if t[0] not in prompt))
    if not prompt:
        return lambda columns: logs.read(columns, roots)
    used = btql.all_of(since, *_prompt_conditions(logs, prompt))

    def read(columns: Sequence[str]) -> list[Span]:
        traces = {span.root_span_id for span in logs.read(["root_span_id"], used)}
        return logs.read_traces(sorted(filter(None, traces)), columns, roots)

    return read


def _condition(key: str, value: str) -> btql.Node:
    if key == "tag" and value:
        return btql.has_tag(value)
    if key == "session" and value:
        return btql.any_of(*(_condition(f"metadata.{name}", value) for name in ("session_id", "sessionId")))
    if re.fullmatch(r"metadata(\.[^.]+)+", key) and value:
        field = btql.field(*key.split("."))
        return btql.any_of(*(btql.compare(field, "eq", reading) for reading in _readings(value)))
    raise InputError(
        f"'{key}={value}' does not select Braintrust logs. Write tag=TAG, metadata.KEY=VALUE, session=ID, "
        "prompt=SLUG or prompt_version=VERSION."
    )


def _readings(value: str) -> list[object]:
    """`version=2` means the text "2" and the number 2 alike."""
    with suppress(ValueError):
        # "1.10" is not the number 1.1: they are different versions.
        if isinstance(typed := orjson.loads(value), int | float) and orjson.dumps(typed).decode() == value:
            return [value, typed]
    return [value]


def _prompt_conditions(logs: Table, terms: dict[str, str]) -> list[btql.Node]:
    """The SDK logs a prompt's id and version on the span of the model call."""
    from bothways_braintrust.sdk import load_pretty_xact

    prompts = list(catalog.listed(logs.account, "prompt", project_id=logs.address.project_id))
    name = terms.get("prompt", "")
    found = [each for each in prompts if each.slug == name] or [each for each in prompts if each.name == name]
    if not found:
        known = nearest(name, (each.slug for each in prompts))
        raise InputError(
            f"The Braintrust project has no prompt {name!r}. Write prompt=SLUG. Nearest: {known}."
        )
    conditions = [btql.compare(btql.field("metadata", "prompt", "id"), "eq", found[0].id)]
    if version := terms.get("prompt_version"):
        # The web app shows a version as 16 hex digits, and the span holds it as a decimal number.
        logged = load_pretty_xact(version) if re.fullmatch(r"[0-9a-f]{16}", version) else version
        conditions.append(btql.compare(btql.field("metadata", "prompt", "version"), "eq", logged))
    return conditions
