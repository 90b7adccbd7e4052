"""Keeps keys out of messages, reports and the store, since services and libraries echo them."""

import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_ADDRESS_NAME = re.compile(
    r"(^(HTTPS?|ALL)_PROXY|_(BASE|API|APP|PUBLIC|PROXY|GATEWAY)_URL|_API_BASE|_HOST|_ENDPOINT)$",
    re.IGNORECASE,
)
# A shorter value is a placeholder such as "none", and would blank ordinary words.
_SHORTEST_SECRET = 8
# Nothing marks a token in a path, so every segment counts as one but a short word, a version or a known name.
_PLAIN_SEGMENT = re.compile(
    "[a-z]{0,7}|v[0-9]+(alpha|beta)?[0-9]?|anthropic|braintrust|completions|compatible-mode|deployments|inference"
    "|langfuse|locations|messages|observability|openrouter|projects|redacted|responses|serving-endpoints"
)
# A password may hold "/", "#" or "@" unescaped, which a URL parser would take for the end of the host.
_LOGIN = r"[^/:\s\[]*:(?!\d+[/?#])\S*|[^/?#\s]*"
_PARTS = re.compile(rf"(\w[\w+.-]*://)?(?:({_LOGIN})@)?([^/?#]*)([^?#]*)(.*)", re.DOTALL)
_LOGIN_IN_TEXT = re.compile(r"(?<=://)(?:[^/:\s\[]{0,200}:(?!\d+\b)[^\s\"']{0,500}|[^/?#\s\"']{1,500})@")
_KEY_IN_QUERY = re.compile(
    r"([?&#][\w-]{0,40}(?:key|token|secret|password|sig|signature|credential|auth|code)=)[^&#\s\"']+",
    re.IGNORECASE,
)
_URL = re.compile(r"\b(?:https?|wss?)://[^\s\"'<>]+")


class _Url(NamedTuple):
    scheme: str
    login: str
    host: str
    path: str
    query_and_fragment: str

    @classmethod
    def of(cls, url: str) -> "_Url":
        parts = _PARTS.match(url.strip())
        assert parts
        return cls(*parts.groups(""))


def public_url(url: str) -> str:
    """The address without any part that can hold a credential."""
    parts = _Url.of(url)
    path = "/".join(each if _PLAIN_SEGMENT.fullmatch(each) else "redacted" for each in parts.path.split("/"))
    return parts.scheme + parts.host + path


def with_public_urls(text: str) -> str:
    return _URL.sub(lambda found: public_url(found[0]), text)


def credentials_in(url: str) -> list[str]:
    """Each part of an address that may be a credential, in the forms in which a service could echo it."""
    parts = _Url.of(url)
    fields = (field.partition("=") for field in re.split("[?&#]", parts.query_and_fragment))
    found = [value or name for name, _, value in fields if name != "api-version"]
    for before, segment in pairwise(parts.path.split("/")):
        # Azure's deployments are named after models, which ordinary text names too.
        if not _PLAIN_SEGMENT.fullmatch(segment) and before != "deployments":
            # For the same reason, a word or a short token is blanked only as a part of a path.
            could_be_text = len(segment) < (16 if segment.isalpha() else _SHORTEST_SECRET)
            found.append(f"/{segment}" if could_be_text else segment)
    if parts.login:
        user, _, password = parts.login.partition(":")
        basic = b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode()
        found += [parts.login, password or user, basic]
    return [*found, *map(unquote, found)]


def keys_in_environment() -> list[str]:
    """The keys, and the credentials in the addresses of services and proxies."""
    keys = []
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            keys.append(value.strip())
        elif _ADDRESS_NAME.search(name) and not value.startswith(("/", "unix:")):
            keys += credentials_in(value)
    return [key for key in dict.fromkeys(keys) if len(key) >= _SHORTEST_SECRET]


def blank(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "/[redacted]" if secret[0] == "/" else "[redacted]")
    return text


def blank_urls(text: str) -> str:
    """Blank the login of each URL in a text, and the query fields that are named like a key."""
    return _KEY_IN_QUERY.sub(r"\1[redacted]", _LOGIN_IN_TEXT.sub("[redacted]@", text))


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Blank the given secrets, every key in the environment, and credentials in URLs."""
    return blank(blank_urls(text), sorted({*secrets, *keys_in_environment()}, key=len, reverse=True))


def with_each_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with each string changed."""
    if isinstance(value, dict):
        return {key: with_each_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [with_each_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
