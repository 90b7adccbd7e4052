"""Reads the part of a SOURCE after `braintrust:`."""

import re
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

from bothways.errors import InputError
from bothways.redact import with_public_urls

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
    # A link means that very experiment, where a name means its latest run.
    is_link: bool = False
    # The name of the experiment that the linked page compares it with.
    compared_with: str = ""


def parse(text: str) -> Locator:
    if re.fullmatch(_UUID, text):
        return Locator(id=text.lower())
    if url := _ROW_URL.fullmatch(text):
        return Locator(id=url["id"].lower(), org=unquote(url["org"]))
    if url := _PAGE_URL.fullmatch(text):
        path = "/".join(unquote(part) for part in url.group("project", "datasets", "name") if part)
        compared = parse_qs(text.partition("?")[2].partition("#")[0]).get("c", [""])[0]
        return Locator(path=path, org=unquote(url["org"]), is_link=True, compared_with=compared)
    if "/" not in text.strip("/") or re.match("https?://", text):
        raise InputError(
            f"braintrust:{with_public_urls(text)} is not a file or a Braintrust source. Write {FORMS}."
        )
    return Locator(path=text)
