"""Removes the credentials that format 1 of the store kept inside URLs."""

import re
from contextlib import suppress
from typing import Any

import orjson

from bothways.judges.base import JudgeIdentity
from bothways.redact import blank, credentials_in, public_url, with_each_text

# The base URLs that bothways wrote itself. An address that a judge or a user quoted stays as it is.
_BASE_URL = re.compile(
    r"https?://[^\s\"']{1,2000}?(?="
    r"(?:/chat/completions|/v1/messages|, inside a 200,) answered \d{3}"
    r"|/project/[\w-]+/(?:traces|datasets|experiments|annotation-queues)"
    r"|/app/[^/\s]+/(?:p/|object\?))"
)


def scrub_stored(text: str) -> str:
    """A stored plan, result, report, reply or link, without credentials. Its judge keeps its fingerprint."""
    if "://" not in text:
        return text
    with suppress(ValueError):
        if isinstance(document := orjson.loads(text), dict) and isinstance(document.get("judge"), dict):
            scrubbed = _scrubbed_document(document)
            return text if scrubbed == document else orjson.dumps(scrubbed).decode()
    return _scrubbed_text(text, [])


def _scrubbed_document(document: dict[str, Any]) -> Any:
    judge = JudgeIdentity.model_validate(document["judge"])
    addresses = re.findall(r"\w+://[^\s\"]+", orjson.dumps(document["judge"]).decode())
    secrets = [secret for address in addresses for secret in credentials_in(address)]
    scrubbed = with_each_text(document, lambda text: _scrubbed_text(text, secrets))
    return scrubbed | {
        "judge": judge.model_dump(mode="json") if judge.pinned_fingerprint else document["judge"]
    }


def _scrubbed_text(text: str, secrets: list[str]) -> str:
    secrets = [*secrets, *(secret for url in _BASE_URL.findall(text) for secret in credentials_in(url))]
    return blank(_BASE_URL.sub(lambda found: public_url(found[0]), text), secrets)
