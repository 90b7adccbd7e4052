"""One organisation's API, through the SDK's synchronous client."""

import os
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import orjson
from pydantic import BaseModel, Field, ValidationError

from bothways.errors import BothwaysError, InputError, ServiceError, TransientError, first_problem
from bothways.http import OversizedError, failure
from bothways.limits import MAX_PAGE_BYTES
from bothways.network import ca_bundle, proxy_for
from bothways.pairs.settings import SourceSettings
from bothways.redact import public_url, redact
from bothways.retry import retried
from bothways_braintrust import sdk

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

# Errors end in "[user_email=...] [user_org=...] [timestamp=...]", and reach CI logs.
_KEY_OWNER = re.compile(r" ?\[(user_\w+|timestamp)=[^\]]*\]|[\w.+-]{1,64}@[\w-]+\.[\w.-]+")
_LONGEST_ERROR = 5000
# Reads are counted by the minute, which the usual backoff would not outlast.
_RATE_LIMIT_PAUSE_SECONDS = 15


class Options(BaseModel):
    """The `[platforms.braintrust]` table."""

    page_size: int = Field(1000, ge=1, le=1000)
    wait: float = Field(90, ge=0, description="Most seconds to wait for an experiment's rows.")
    delay: float = Field(5, gt=0, description="Seconds between two looks at an unfinished experiment.")


def options_of(settings: SourceSettings) -> Options:
    return settings.for_platform("braintrust", Options)


class _Connection(sdk.HTTPAdapter):
    """Applies the timeout, proxy and certificates to login too. Given an adapter, the SDK leaves retries to us."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._seconds = seconds

    def send(self, request: Any, *arguments: Any, **options: Any) -> sdk.Response:
        proxies = {"all": proxy} if (proxy := proxy_for(request.url)) else {}
        options |= {"timeout": self._seconds, "proxies": proxies, "verify": ca_bundle() or True}
        return super().send(request, *arguments, **options)


class Account:
    """Logs in when made. Login names the data host, which differs for EU and self-hosted planes."""

    def __init__(self, settings: SourceSettings, org: str | None) -> None:
        self.settings = settings
        self.options = options_of(settings)
        try:
            self._client = sdk.BraintrustClient(adapter=_Connection(settings.timeout))
        except ValueError:
            raise InputError("Braintrust needs a key. Set BRAINTRUST_API_KEY.") from None
        self.org = self._with_retries(self._client.router.app_url, lambda: self._login(org))

    def link(self, *parts: str) -> str:
        """A page of this organisation in the web app."""
        app = public_url(os.environ.get("BRAINTRUST_APP_PUBLIC_URL") or self._client.router.app_url)
        return "/".join([app.rstrip("/"), "app", *(quote(part, safe="") for part in (self.org, *parts))])

    def request(
        self, shape: type[M], method: str, path: str, body: object = None, **query: str | int | None
    ) -> M:
        url = self._client.router.resolve(sdk.RequestTarget.API, path)
        answer = self._with_retries(url, lambda: self._send(method, url, body, query))
        try:
            return shape.model_validate(answer)
        except ValidationError as error:
            raise ServiceError(f"{_named(url)} sent an odd answer: {first_problem(error)}.") from None

    def _login(self, org: str | None) -> str:
        try:
            return self._client.auth.login(org_name=org).organization.name
        except ValueError as error:
            if str(error).startswith(("API-key login", "Organization login data")):
                raise ServiceError(f"Braintrust sent an odd answer: {error}.") from None
            raise InputError(
                f"Braintrust login: {self._scrubbed(str(error)).rstrip('.')}. "
                "Check BRAINTRUST_API_KEY and BRAINTRUST_ORG_NAME."
            ) from None

    def _send(self, method: str, url: str, body: object, query: Mapping[str, object]) -> object:
        # A page over about 4 MB is a redirect to storage. Requests follows it, and drops the key on the way.
        deadline = time.monotonic() + self.settings.timeout
        with self._client.transport.request(
            method,
            url,
            params=query,
            data=None if body is None else orjson.dumps(body),
            headers={"Authorization": f"Bearer {self._client.api_key}", "Content-Type": "application/json"},
            stream=True,
        ) as reply:
            return orjson.loads(_body(reply, url, deadline))

    def _with_retries(self, url: str, call: Callable[[], T]) -> T:
        def attempt() -> T:
            try:
                return call()
            except sdk.BraintrustHTTPError as error:
                raise self._refusal(url, error) from None
            except (sdk.BraintrustAPIError, sdk.RequestException, orjson.JSONDecodeError) as error:
                raise _breakdown(url, error.__cause__ or error) from None

        return retried(attempt, self.settings.retries)

    def _refusal(self, url: str, error: sdk.BraintrustHTTPError) -> BothwaysError:
        status, text = error.status_code, self._scrubbed(_message(error.response_body))
        if _host(error.url) != _host(url):
            # A storage address is itself a credential, so only its host is shown.
            where = f"{_named(url)} redirects to {_host(error.url)}, which gets no key and"
            return failure(where, status, error.response_headers, "")
        refusal = failure(_named(url), status, error.response_headers, text)
        if status == 401:
            return InputError(f"{_named(url)} refused the key. Check BRAINTRUST_API_KEY.")
        if status == 403 or (status == 400 and "does not exist" in text):
            return InputError(f"{refusal}. Check the id, and the key's access to it.")
        if isinstance(refusal, TransientError) and status == 429 and refusal.retry_after is None:
            refusal.retry_after = _RATE_LIMIT_PAUSE_SECONDS
        return refusal

    def _scrubbed(self, text: str) -> str:
        return _KEY_OWNER.sub("", redact(text, [self._client.api_key])[:_LONGEST_ERROR])


def _body(reply: sdk.Response, url: str, deadline: float) -> bytearray:
    body = bytearray()
    for chunk in reply.iter_content(2**16):
        body += chunk
        if len(body) > MAX_PAGE_BYTES:
            raise OversizedError(
                f"{_named(url)} sent over {MAX_PAGE_BYTES:,} bytes in one answer. "
                "Lower page_size under [platforms.braintrust]."
            )
        if time.monotonic() > deadline:
            raise TransientError(f"{_named(url)} did not finish its answer within the timeout.")
    return body


def _message(body: str) -> str:
    """An error is plain text, or JSON with a `Message`."""
    try:
        return str(orjson.loads(body)["Message"])
    except (ValueError, LookupError, TypeError):
        return body


def _breakdown(url: str, cause: BaseException) -> BothwaysError:
    """Only the cause's kind is shown: its text can hold the key or a storage address."""
    kind = type(cause).__name__
    if kind == "JSONDecodeError":
        return TransientError(f"{_named(url)} answered with something that is not JSON.")
    if isinstance(cause, ValueError):
        return InputError(
            f"No request can be sent to {_named(url)} ({kind}). "
            "Check BRAINTRUST_API_KEY, BRAINTRUST_APP_URL and BRAINTRUST_API_URL."
        )
    return TransientError(f"{_named(url)} gave no complete answer ({kind}).")


def _host(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def _named(url: str) -> str:
    """An id in the path looks like a token, so only the base is blanked."""
    base, api, path = url.rpartition("/v1/") if "/v1/" in url else (url, "", "")
    return f"Braintrust at {public_url(base)}{api}{redact(path)}"
