"""Langfuse's public REST API: keys, filters and paging."""

import os
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from math import ceil
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, Field
from yarl import URL

from bothways.blocking import run_blocking
from bothways.errors import InputError, ServiceError, TransientError
from bothways.http import JsonClient, OversizedError, RefusedError
from bothways.limits import MAX_PAGE_BYTES, MAX_PAIRS
from bothways.pairs.settings import SourceSettings
from bothways.redact import public_url
from bothways.retry import aretried
from bothways.tables.chunks import batched, chunks
from bothways_langfuse.shapes import Named, Page, Projects, S, parsed

T = TypeVar("T")
Query = Mapping[str, str | int]
# The type, column, operator and value of one part of a filter.
Condition = tuple[str, str, str, object]

# The experiment endpoints demand a start, and newer servers search no further back than this.
BEGINNING = "2020-01-01T00:00:00Z"
_KEYS = ("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY")
_CURSOR_PATHS = ("experiments", "experiment-items", "v2/observations", "v3/scores")
_MAX_EMPTY_PAGES = 1000
# Keeps a URL under the 8 KB that proxies allow.
_IDS_PER_REQUEST = 100
# Langfuse takes 3.5 MB, but a proxy in front of a self-hosted server often stops at 1 MB.
_BATCH_BYTES = 900_000
_BATCH_EVENTS = 1000


class LangfuseSettings(BaseModel):
    delay: float = Field(6, gt=0, description="Seconds that the server takes to store a write.")
    wait: float = Field(90, ge=0, description="Most seconds to wait for rows or writes to show.")
    max_deletions: int = Field(10, ge=0, description="Most scores that one push may ask Langfuse to delete.")
    queue: str = Field("bothways review", min_length=1, description="The annotation queue for reviews.")

    def pauses(self) -> Iterator[float]:
        """Growing pauses between two looks at the server, adding up to `wait`."""
        waited = 0.0
        while waited < self.wait:
            pause = max(self.delay, waited / 2)
            yield min(pause, self.wait - waited)
            waited += pause


def session(
    settings: SourceSettings, work: Callable[["Api"], Awaitable[T]], headers: Mapping[str, str] | None = None
) -> T:
    """Do `work` against the project that the usual variables name."""
    public, secret = (_required_key(name) for name in _KEYS)
    token = b64encode(f"{public}:{secret}".encode()).decode()
    base = os.getenv("LANGFUSE_BASE_URL") or os.getenv("LANGFUSE_HOST") or "https://cloud.langfuse.com"
    client = JsonClient(
        base,
        headers={"authorization": f"Basic {token}", **(headers or {})},
        secrets=(secret, token),
        timeout=settings.timeout,
        max_bytes=MAX_PAGE_BYTES,
    )

    async def connected() -> T:
        async with client:
            api = Api(client, settings, URL(public_url(base.strip())))
            await api.sign_in()
            return await work(api)

    return run_blocking(connected())


def _required_key(name: str) -> str:
    if key := os.getenv(name, "").strip():
        return key
    raise InputError(f"{name} is not set. Set {' and '.join(_KEYS)} to your Langfuse project's API keys.")


class Api:
    """One project. Requests go one at a time, since Cloud allows as few as 30 a minute."""

    project: str

    def __init__(self, client: JsonClient, settings: SourceSettings, base: URL) -> None:
        self._client = client
        self._base = base
        self.settings = settings
        self.options = settings.for_platform("langfuse", LangfuseSettings)
        self._v4: bool | None = None
        self._datasets: dict[str, str] | None = None

    async def sign_in(self) -> None:
        try:
            (project,) = (await self.get(Projects, "projects")).data
        except RefusedError as error:
            raise InputError(
                f"{error} Check {', '.join(_KEYS)} and LANGFUSE_BASE_URL; a key works in one region only."
            ) from None
        self.project = project.id

    def link(self, *segments: str, query: Sequence[tuple[str, str]] = ()) -> str:
        return str(self._base.joinpath("project", self.project, *segments).with_query(query))

    async def once(self, method: str, path: str, query: Query | None = None, body: object = None) -> Any:
        return await self._client.request(method, f"api/public/{path}", params=query, json=body)

    async def retried(self, call: Callable[[], Awaitable[T]]) -> T:
        return await aretried(call, self.settings.retries)

    async def send(self, method: str, path: str, body: object = None) -> Any:
        return await self.retried(partial(self.once, method, path, body=body))

    async def get(self, shape: type[S], path: str, query: Query | None = None) -> S:
        return parsed(shape, await self.retried(partial(self.once, "GET", path, query)), path)

    async def is_v4(self) -> bool:
        """In the `legacy` write mode, a server of version 4 has the new endpoints and leaves them empty."""
        if self._v4 is None:
            page = await self._probe("experiments", {"fromStartTime": BEGINNING})
            self._v4 = page is not None and bool(
                page.data or page.meta.cursor or not await self.has_v3_tables()
            )
        return self._v4

    async def has_v3_tables(self) -> bool:
        """Version 4 keeps them in its `legacy` and `dual` write modes."""
        return (
            await self._probe("traces", {"fromTimestamp": iso(datetime.now(UTC)), "fields": "core"})
            is not None
        )

    async def _probe(self, path: str, query: Query) -> Page | None:
        try:
            return await self.get(Page, path, {**query, "limit": 1})
        except RefusedError as error:
            if error.status == 404:
                return None
            raise

    async def datasets(self) -> dict[str, str]:
        """Each dataset's name, by its id."""
        if self._datasets is None:
            self._datasets = {each.id: each.name for each in await self.rows(Named, "v2/datasets")}
        return self._datasets

    async def rows(self, shape: type[S], path: str, query: Query | None = None) -> list[S]:
        """Every row of a list, each once."""
        found: dict[tuple[str, str], S] = {}
        async for page in self.pages(path, query or {}):
            for raw in page.data:
                row = parsed(shape, raw, path)
                found[str(raw.get("traceId")), str(raw.get("id"))] = row
            if len(found) > MAX_PAIRS:
                raise InputError(f"Langfuse's /{path} has over {MAX_PAIRS:,} such rows. Choose fewer.")
        return list(found.values())

    def pages(self, path: str, query: Query) -> AsyncIterator[Page]:
        pager = _Pager(self, path, query)
        return pager.by_cursor() if path in _CURSOR_PATHS else pager.by_number()


class _Pager:
    """Asks for fewer rows while pages are too large or too slow, and for more again afterwards."""

    def __init__(self, api: Api, path: str, query: Query) -> None:
        self._api = api
        self._path = path
        self._query = query
        self._most = self._limit = 1000 if path == "v2/observations" else 100
        self._failures = 0

    async def by_cursor(self) -> AsyncIterator[Page]:
        position: dict[str, str] = {}
        seen: set[str] = set()
        empty = 0
        while True:
            page, _ = await self._fetch(lambda: position)
            yield page
            if not page.meta.cursor:
                return
            empty = 0 if page.data else empty + 1
            if page.meta.cursor in seen or empty > _MAX_EMPTY_PAGES:
                raise ServiceError(f"Langfuse's /{self._path} gives pages that never end. Try again later.")
            seen.add(page.meta.cursor)
            position["cursor"] = page.meta.cursor

    async def by_number(self) -> AsyncIterator[Page]:
        """After a change of size, a page may overlap the one before it."""
        done = 0

        def position() -> Query:
            return {"page": done // self._limit + 1}

        while True:
            page, limit = await self._fetch(position)
            yield page
            number = done // limit + 1
            if number >= page.meta.total_pages:
                return
            done = number * limit

    async def _fetch(self, position: Callable[[], Query]) -> tuple[Page, int]:
        reply = await self._api.retried(partial(self._attempt, position))
        limit, self._limit, self._failures = self._limit, min(self._most, ceil(self._limit * 1.25)), 0
        return parsed(Page, reply, self._path), limit

    async def _attempt(self, position: Callable[[], Query]) -> Any:
        while True:
            query = {**self._query, **position(), "limit": self._limit}
            try:
                return await self._api.once("GET", self._path, query)
            except TransientError as error:
                # A page that fails twice is more likely heavy than unlucky.
                self._failures += not error.rate_limited
                if self._failures > 1 and not error.rate_limited:
                    self._limit = ceil(self._limit / 2)
                raise
            except (OversizedError, RefusedError) as error:
                if self._limit == 1 or (isinstance(error, RefusedError) and error.status not in (413, 422)):
                    raise
                self._limit //= 2


def where(*conditions: Condition) -> Query:
    keys = ("type", "column", "operator", "value")
    return {"filter": orjson.dumps([dict(zip(keys, each, strict=True)) for each in conditions]).decode()}


def among(column: str, ids: Iterable[str]) -> Iterator[Query]:
    return (where(("stringOptions", column, "any of", chunk)) for chunk in id_groups(ids))


def id_groups(ids: Iterable[str]) -> Iterator[list[str]]:
    return batched(dict.fromkeys(ids), _IDS_PER_REQUEST)


def batches(events: Iterable[T]) -> Iterator[list[T]]:
    return chunks(events, most=_BATCH_EVENTS, size=lambda event: len(orjson.dumps(event)), room=_BATCH_BYTES)


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
