"""JSON over HTTP, with failures sorted into those worth retrying and the rest."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Self

import orjson
import pycurl
from yarl import URL

from bothways.connections import Connections, TransferError
from bothways.errors import InputError, ServiceError, TransientError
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
        self._connections = Connections(str(self._base), self._headers, self._timeout, self._max_bytes)
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._connections.close()

    async def request(
        self, method: str, path: str, *, params: Mapping[str, str | int] | None = None, json: object = None
    ) -> Any:
        """The parsed body of a 2xx answer, or None if it has none. `path` is already percent-encoded."""
        url, where = self._url(path), f"{self._shown_base}/{path.lstrip('/')}"
        address = str(url.extend_query(params) if params else url)
        try:
            answer = await self._connections.send(
                method, address, b"" if json is None else orjson.dumps(json)
            )
        except TransferError as error:
            raise self._unreached(error, where) from None
        if answer.status == 407:
            raise _refused_by_proxy(answer.status, where)
        if answer.status >= 300:
            raise failure(where, answer.status, answer.headers, self._text(answer.body))
        try:
            return orjson.loads(answer.body) if answer.body else None
        except orjson.JSONDecodeError:
            raise TransientError(
                f"{where} answered with text that is not JSON: {self._text(answer.body)[:200]!r}"
            ) from None

    def _unreached(self, error: TransferError, where: str) -> InputError | ServiceError:
        said = redact(str(error), self._secrets)
        if error.proxy_status in (401, 403, 407):
            return _refused_by_proxy(error.proxy_status, where)
        match error.code:
            case pycurl.E_OPERATION_TIMEDOUT:
                return TransientError(f"{where} gave no answer in {self._timeout:g} s", timed_out=True)
            case pycurl.E_ABORTED_BY_CALLBACK:
                return TransientError(f"{where} closed the connection without an answer")
            case pycurl.E_WRITE_ERROR:
                return OversizedError(f"{where} sent over {self._max_bytes:,} bytes in one answer")
            case pycurl.E_PEER_FAILED_VERIFICATION:
                return InputError(
                    f"The certificate of {where} is not trusted: {said}. "
                    "If your network has its own certificate authority, name its file in SSL_CERT_FILE."
                )
        return TransientError(f"{where} failed: {said}")

    def _url(self, path: str) -> URL:
        if path not in self._urls:
            # Azure carries its api-version in the base URL's query.
            self._urls[path] = self._base.joinpath(path.lstrip("/"), encoded=True).with_query(
                self._base.query
            )
        return self._urls[path]

    def _text(self, body: bytearray) -> str:
        return redact(body.decode(errors="replace"), self._secrets)


def _refused_by_proxy(status: int, where: str) -> InputError:
    return InputError(
        f"The proxy answered {status} to a request for {where}. "
        "Check the user and password in HTTPS_PROXY or HTTP_PROXY, or add the host to NO_PROXY."
    )
