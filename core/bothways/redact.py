"""Keeps keys out of messages, since services and libraries echo them in errors."""

import os
import re
from collections.abc import Iterable

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")
# A shorter value is a placeholder such as "none", and would blank ordinary words.
_SHORTEST_SECRET = 8


def keys_in_environment() -> list[str]:
    return [value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)]


def blank(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[redacted]")
    return text


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Blank the given secrets, every key in the environment, and credentials in URLs."""
    return _URL_CREDENTIALS.sub("[redacted]@", blank(text, (*secrets, *keys_in_environment())))
