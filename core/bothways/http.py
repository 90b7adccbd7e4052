"""JSON over HTTP, with failures sorted into those worth retrying and the rest."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Self

import aiohttp
import orjson
from yarl import URL

from bothways.errors import InputError, ServiceError, TransientError
from bothways.network import ca_bundle, proxy_for, ssl_context
from bothways.redact import credentials_in, public_url, redact

_EXCERPT_CHARACTERS = 500
_RETRY_DELAY = re.compile(r"retryDelay\W{1,8}(\d+(?:\.\d+)?)s")


class RefusedError(ServiceError):
    """A 3xx or 4xx answer, which the same request would get again."""

    def __init__(self, message: str, status: int, body: str) -> None:
        super().__init__(message)
        self.status = status
        self.body = body


class OversizedError(ServiceError):
    """An answer larger than the caller allows."""


def retry_after(headers: Mapping[str, str], body: str = "") -> float | None:
    """Seconds to wait, from `retry-after-ms`, `Retry-After` as seconds or as a date, or Gemini's body."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    delay = _RETRY_DELAY.search(body)
    return float(delay[1]) if delay else None


def failure(where: str, status: int, headers: Mapping[str, str], body: str) -> ServiceError:
    """The error for an answer outside 2xx. `body` must be free of secrets."""
    message = f"{where} answered {status}: {' '.join(body.split())[:_EXCERPT_CHARACTERS]}"
    if status in (408, 409, 429) or status >= 500:
        return TransientError(message, retry_after=retry_after(headers, body), rate_limited=status == 429)
    if status < 400:
        target = public_url(headers.get("location", "nowhere"))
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
            raise InputError(
                f"Cannot use {public_url(base_url)!r} as a base URL. Write it as https://HOST/PATH."
            )
        self._headers = {"content-type": "application/json", **headers}
        self._secrets = [*secrets, *credentials_in(base_url)]
        self._shown_base = public_url(base_url).rstrip("/")
        self._timeout = timeout
        self._max_bytes = max_bytes
        self._urls: dict[str, URL] = {}

    async def __aenter__(self) -> Self:
        # Looked up once: aiohttp's trust_env would do it in a thread for every request.
        proxy = proxy_for(str(self._base))
        secure = self._base.scheme == "https" or (proxy or "").startswith("https:")
        # The session has no headers of its own, since aiohttp would copy them into CONNECT, keys and all.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=ssl_context() if secure and ca_bundle() else True),
            cookie_jar=aiohttp.DummyCookieJar(),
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
        url, where = self._url(path), f"{self._shown_base}/{path.lstrip('/')}"
        data = None if json is None else orjson.dumps(json)
        try:
            reply = await self._session.request(
                method, url, params=params, data=data, headers=self._headers, allow_redirects=False
            )
            try:
                body = await self._read(reply, where)
            finally:
                reply.release()
        except TimeoutError:
            raise TransientError(f"{where} gave no answer in {self._timeout:g} s", timed_out=True) from None
        except aiohttp.ClientError as error:
            raise self._unreached(error, where) from None
        if reply.status == 407:
            raise _refused_by_proxy(reply.status, where)
        if reply.status >= 300:
            raise failure(where, reply.status, reply.headers, self._text(body))
        try:
            return orjson.loads(body) if body else None
        except orjson.JSONDecodeError:
            raise TransientError(
                f"{where} answered with text that is not JSON: {self._text(body)[:200]!r}"
            ) from None

    def _unreached(self, error: aiohttp.ClientError, where: str) -> InputError | ServiceError:
        if isinstance(error, aiohttp.ClientHttpProxyError) and error.status in (401, 403, 407):
            return _refused_by_proxy(error.status, where)
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return InputError(
                f"The certificate of {where} is not trusted: {error.certificate_error}. "
                "If your network has its own certificate authority, name its file in SSL_CERT_FILE."
            )
        return TransientError(f"{where} failed: {redact(str(error), self._secrets)}")

    def _url(self, path: str) -> URL:
        if path not in self._urls:
            # Azure carries its api-version in the base URL's query.
            self._urls[path] = self._base.joinpath(path.lstrip("/"), encoded=True).with_query(
                self._base.query
            )
        return self._urls[path]

    async def _read(self, reply: aiohttp.ClientResponse, where: str) -> bytearray:
        body = bytearray()
        while chunk := await reply.content.readany():
            body += chunk
            if len(body) > self._max_bytes:
                raise OversizedError(f"{where} sent over {self._max_bytes:,} bytes in one answer")
        return body

    def _text(self, body: bytearray) -> str:
        return redact(body.decode(errors="replace"), self._secrets)


def _refused_by_proxy(status: int, where: str) -> InputError:
    return InputError(
        f"The proxy answered {status} to a request for {where}. "
        "Check the user and password in HTTPS_PROXY or HTTP_PROXY, or add the host to NO_PROXY."
    )
