"""Reads the part of a SOURCE after `braintrust:`."""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

import orjson

from bothways.errors import InputError
from bothways.settings import Settings
from bothways_braintrust import btql

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
# Only names are taken from a URL. Requests never go to its host.
_APP = r"https?://[^?#]+?/app/(?P<org>[^/?#]+)"
_PAGE_URL = re.compile(
    rf"{_APP}/p/(?P<project>[^/?#]+)/(?:experiments|(?P<datasets>datasets))/(?P<name>[^?#]+?)/?(?:[?#].*)?"
)
_ROW_URL = re.compile(rf"{_APP}/object\?(?=.*\bobject_type=experiment\b).*\bobject_id=(?P<id>{_UUID}).*")
FORMS = (
    "PROJECT/EXPERIMENT, an experiment's id or URL, PROJECT/datasets/NAME, PROJECT/logs?tag=TAG, "
    "or the path of an export"
)


class Locator(NamedTuple):
    """Either an experiment's `id`, or a `path` that starts with a project's name."""

    id: str = ""
    path: str = ""
    org: str | None = None


def parse(text: str) -> Locator:
    if re.fullmatch(_UUID, text):
        return Locator(id=text.lower())
    if url := _ROW_URL.fullmatch(text):
        return Locator(id=url["id"].lower(), org=unquote(url["org"]))
    if url := _PAGE_URL.fullmatch(text):
        path = "/".join(unquote(part) for part in url.group("project", "datasets", "name") if part)
        return Locator(path=path, org=unquote(url["org"]))
    if "/" not in text.strip("/") or re.match("https?://", text):
        raise InputError(f"braintrust:{text} is no file and no Braintrust source. Write {FORMS}.")
    return Locator(path=text)


def log_filter(conditions: str, settings: Settings) -> btql.Node:
    """Root spans in the window that meet every condition of `tag=v2&metadata.model=small`."""
    if settings.since is None:
        raise InputError("Braintrust logs need a time window. Give --since, such as --since 2027-01-01.")
    window = (("ge", settings.since), ("lt", settings.until))
    return btql.all_of(
        btql.IS_ROOT,
        *(btql.compare(btql.field("created"), op, moment.isoformat()) for op, moment in window if moment),
        *map(_condition, conditions.split("&")),
    )


def _condition(text: str) -> btql.Node:
    key, _, value = map(unquote, text.partition("="))
    if key == "tag" and value:
        return btql.has_tag(value)
    if re.fullmatch(r"metadata(\.[^.]+)+", key) and value:
        field = btql.field(*key.split("."))
        return btql.any_of(*(btql.compare(field, "eq", reading) for reading in _readings(value)))
    raise InputError(f"{text!r} selects no Braintrust logs. Write tag=TAG or metadata.KEY=VALUE.")


def _readings(value: str) -> list[object]:
    """`version=2` means the text "2" and the number 2 alike."""
    with suppress(ValueError):
        # "1.10" is not the number 1.1: they are different versions.
        if isinstance(typed := orjson.loads(value), int | float) and orjson.dumps(typed).decode() == value:
            return [value, typed]
    return [value]
