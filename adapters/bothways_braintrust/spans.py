"""A row as Braintrust stores it: one span of a trace."""

from collections.abc import Iterable
from datetime import datetime
from hashlib import blake2b
from math import isfinite
from typing import Annotated, Any

import orjson
from pydantic import BaseModel, BeforeValidator, Field

from bothways.errors import InputError
from bothways.limits import MAX_NESTING

# An unset field comes as null.
_Object = Annotated[dict[str, Any], BeforeValidator(lambda value: value or {}), Field(default_factory=dict)]
_Names = Annotated[list[str], BeforeValidator(lambda value: value or []), Field(default_factory=list)]


class Span(BaseModel):
    """Fields that a query did not select are empty."""

    # Writes and links use `id`. `span_id` and `root_span_id` are two other values.
    id: str
    version: int = Field(0, alias="_xact_id")
    span_id: str | None = None
    root_span_id: str | None = None
    span_parents: _Names
    span_attributes: _Object
    created: datetime | None = None
    input: Any = None
    output: Any = None
    expected: Any = None
    error: Any = None
    origin: _Object
    metadata: _Object
    scores: _Object
    metrics: _Object
    tags: _Names
    estimated_cost: float | None = None
    audit_data: Any = None

    @property
    def is_root(self) -> bool:
        """Under current ids a root's `span_id` differs from its `root_span_id`, so the two cannot be compared."""
        return not self.span_parents

    @property
    def type(self) -> str | None:
        return self.span_attributes.get("type")

    @property
    def start(self) -> float:
        return _number(self.metrics.get("start")) or (self.created.timestamp() if self.created else 0)

    @property
    def end(self) -> float:
        return _number(self.metrics.get("end")) or self.start

    @property
    def is_running(self) -> bool:
        """The SDK logs a row when it starts, and again when it ends."""
        unended = self.metrics.get("start") is not None and self.metrics.get("end") is None
        return unended and self.output is None and not self.error

    @property
    def cost(self) -> float:
        return self.estimated_cost or _number(self.metrics.get("estimated_cost")) or 0

    @property
    def dataset(self) -> str | None:
        """The id of the dataset that this row's case came from."""
        return self.origin.get("object_id") if self.origin.get("object_type") == "dataset" else None

    @property
    def digest(self) -> str:
        """Changes if the row is run again under the same id."""
        return digest([self.input, self.output])

    def score(self, name: str) -> float | None:
        return _number(self.scores.get(name))


def digest(value: object) -> str:
    try:
        return blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=12).hexdigest()
    except orjson.JSONEncodeError as error:
        raise InputError(
            f"A Braintrust row cannot be read ({error}). Log JSON of at most {MAX_NESTING} levels."
        ) from None


def newest(spans: Iterable[Span]) -> list[Span]:
    """The latest version of each row, in order of start. Pages may repeat a row as an older version."""
    latest: dict[str, Span] = {}
    for span in spans:
        if span.id not in latest or span.version > latest[span.id].version:
            latest[span.id] = span
    return sorted(latest.values(), key=lambda span: (span.start, span.id))


def by_trace(spans: Iterable[Span]) -> dict[str | None, list[Span]]:
    traces: dict[str | None, list[Span]] = {}
    for span in spans:
        traces.setdefault(span.root_span_id, []).append(span)
    return traces


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    # The SDK lets NaN through, as the text "NaN".
    return number if isfinite(number) else None
