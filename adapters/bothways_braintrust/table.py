"""The rows of one experiment, dataset or project's logs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias
from urllib.parse import quote

import orjson
from pydantic import BaseModel

from bothways.errors import InputError, ServiceError
from bothways.limits import MAX_PAIRS
from bothways.tables.chunks import batched, chunks
from bothways_braintrust import btql
from bothways_braintrust.spans import Span, newest

if TYPE_CHECKING:
    from bothways_braintrust.account import Account

Event: TypeAlias = dict[str, Any]

# Well under the 5 MiB that hosted Braintrust reports, and under a self-hosted proxy's usual 1 MiB.
_BATCH_BYTES = 1_000_000
_TRACES_PER_QUERY = 500
_MOST_SPANS = 10 * MAX_PAIRS


class Address(NamedTuple):
    """Where rows live. Stored with a run as the variant's `ref`."""

    org: str
    project_id: str
    kind: Literal["experiment", "dataset", "project_logs"]
    id: str
    url: str


class _Page(BaseModel):
    data: list[Span]
    cursor: str | None = None


class _Inserted(BaseModel):
    row_ids: list[str]


@dataclass(frozen=True)
class Table:
    account: "Account"
    address: Address

    def read(self, columns: Iterable[str], where: btql.Node | None) -> list[Span]:
        return newest(self._pages(columns, where))

    def read_traces(self, traces: Sequence[str], columns: Sequence[str], *where: btql.Node) -> list[Span]:
        """Spans of at least the traces with these `root_span_id`s."""
        if self.address.kind == "experiment" and len(traces) > _TRACES_PER_QUERY:
            return self.read(columns, btql.all_of(*where) if where else None)
        groups = batched(traces, _TRACES_PER_QUERY)
        scopes = (btql.compare(btql.field("root_span_id"), "in", group) for group in groups)
        return newest(chain.from_iterable(self._pages(columns, btql.all_of(s, *where)) for s in scopes))

    def merge(self, events: Iterable[Event], *, in_order: bool = False) -> None:
        """A merge is safe to repeat. One to an unknown id creates a row."""
        path = f"/v1/{self.address.kind}/{self.address.id}/insert"
        encoded = [orjson.dumps(event | {"_is_merge": True}) for event in events]
        if not in_order:
            # Smallest first, so that an event too large to store holds up no other.
            encoded.sort(key=len)
        for batch in chunks(encoded, size=lambda event: len(event) + 1, room=_BATCH_BYTES):
            self.account.request(_Inserted, "POST", path, {"events": list(map(orjson.Fragment, batch))})

    def row_url(self, row_id: str) -> str:
        return f"{self._object_url}&id={quote(row_id, safe='')}"

    @cached_property
    def _object_url(self) -> str:
        return f"{self.account.link('object')}?object_type={self.address.kind}&object_id={self.address.id}"

    def _pages(self, columns: Iterable[str], where: btql.Node | None) -> Iterator[Span]:
        query = btql.query(self.address.kind, self.address.id, ["id", "_xact_id", *columns], where)
        cursor, cursors, count = None, set(), 0
        while True:
            body = {"query": query | {"limit": self.account.options.page_size, "cursor": cursor}}
            # As the SDK does: rows written a moment ago must show.
            page = self.account.request(_Page, "POST", "/btql", body | {"brainstore_realtime": True})
            yield from page.data
            # A short page is not the last: the server may cap its size.
            if not (cursor := page.cursor):
                return
            if cursor in cursors:
                raise ServiceError(f"Braintrust sent the same page of {self.address.url} twice.")
            if (count := count + len(page.data)) > _MOST_SPANS:
                raise InputError(f"{self.address.url} has over {_MOST_SPANS:,} spans. Compare fewer.")
            cursors.add(cursor)
