"""JSON over HTTP, with failures sorted into those worth retrying and the rest."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson
from yarl import URL

from bothways.errors import InputError, ServiceError, TransientError
from bothways.redact import redact

_EXCERPT_CHARACTERS = 500


class RefusedError(ServiceError):
    """A 3xx or 4xx answer, which the same request would get again."""

    def __init__(self, message: str, status: int, body: str) -> None:
        super().__init__(message)
        self.status = status
        self.body = body


class OversizedError(ServiceError):
    """An answer larger than the caller allows."""


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from `retry-after-ms`, or `Retry-After` as seconds or as a date."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def failure(where: str, status: int, headers: Mapping[str, str], body: str) -> ServiceError:
    """The error for an answer outside 2xx. `body` must be free of secrets."""
    message = f"{where} answered {status}: {' '.join(body.split())[:_EXCERPT_CHARACTERS]}"
    if status in (408, 409, 429) or status >= 500:
        return TransientError(message, retry_after=retry_after(headers), rate_limited=status == 429)
    if status < 400:
        target = redact(headers.get("location", "nowhere"))
        message = f"{where} redirects to {target}. Keys follow no redirect: set the base URL to that address."
    return RefusedError(message, status, body)


class JsonClient:
    """One service's connection pool. It makes one attempt; wrap calls in `retry.aretried`."""

    def __init__(
        self,
        base_url: str,
        *,
        headers: Mapping[str, str],
        secrets: Sequence[str],
        timeout: float,
        max_bytes: int,
    ) -> None:
        try:
            self._base = URL(base_url.strip())
        except ValueError:
            self._base = URL()
        if self._base.scheme not in ("http", "https") or not self._base.host:
            raise InputError(f"{redact(base_url)!r} is no base URL. Write it as https://HOST/PATH.")
        self._headers = {"content-type": "application/json", **headers}
        # Some gateways take their key in the query.
        self._secrets = [*secrets, self._base.raw_query_string]
        self._timeout = timeout
        self._max_bytes = max_bytes
        self._urls: dict[str, URL] = {}

    async def __aenter__(self) -> Self:
        # Looked up once: aiohttp's trust_env would do it in a thread for every request.
        proxy = None if proxy_bypass(self._base.host or "") else getproxies().get(self._base.scheme)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=self._headers,
            proxy=proxy,
            timeout=aiohttp.ClientTimeout(total=self._timeout),
        )
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._session.close()

    async def request(
        self, method: str, path: str, *, params: Mapping[str, str | int] | None = None, json: object = None
    ) -> Any:
        """The parsed body of a 2xx answer, or None if it has none. `path` is already percent-encoded."""
        url = self._url(path)
        data = None if json is None else orjson.dumps(json)
        try:
            async with self._session.request(
                method, url, params=params, data=data, allow_redirects=False
            ) as reply:
                body = await self._read(reply)
        except TimeoutError:
            raise TransientError(f"{_shown(url)} gave no answer in {self._timeout:g} s") from None
        except aiohttp.ClientError as error:
            raise TransientError(f"{_shown(url)} failed: {redact(str(error), self._secrets)}") from None
        if reply.status >= 300:
            raise failure(_shown(url), reply.status, reply.headers, self._text(body))
        try:
            return orjson.loads(body) if body else None
        except orjson.JSONDecodeError:
            raise TransientError(f"{_shown(url)} answered with no JSON: {self._text(body)[:200]!r}") from None

    def _url(self, path: str) -> URL:
        if path not in self._urls:
            # Azure carries its api-version in the base URL's query.
            self._urls[path] = self._base.joinpath(path.lstrip("/"), encoded=True).with_query(
                self._base.query
            )
        return self._urls[path]

    async def _read(self, reply: aiohttp.ClientResponse) -> bytearray:
        body = bytearray()
        while chunk := await reply.content.readany():
            body += chunk
            if len(body) > self._max_bytes:
                raise OversizedError(f"{_shown(reply.url)} sent over {self._max_bytes:,} bytes in one answer")
        return body

    def _text(self, body: bytearray) -> str:
        return redact(body.decode(errors="replace"), self._secrets)


def _shown(url: URL) -> str:
    return str(url.with_user(None).with_query(None))
