"""Blind review through Braintrust's review flag.

Flagging the candidate's own row would show a reviewer its output and the judge's score. So each pair
becomes a new row in the project's logs, which holds the task and the two slots and nothing else.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import BaseModel

from bothways.errors import InputError
from bothways.model import Verdict
from bothways.platforms.adapter import Receipt, Review, ReviewItem, Votes
from bothways_braintrust import btql
from bothways_braintrust.spans import Span, by_trace, digest
from bothways_braintrust.table import Event, Table

# Each choice needs a value from 0 to 1. A few reviewers' answers cannot average to this one.
_SKIPPED = 0.01
_CHOICES: dict[float | None, Verdict] = {1: "A", 0.5: "TIE", 0: "B", _SKIPPED: "ABSTAIN"}
_CATEGORIES = [{"name": "A", "value": 1}, {"name": "TIE", "value": 0.5}, {"name": "B", "value": 0}]
_FLAG = {"~__bt_review_lists": {"__bt_default_review_list": {"status": "PENDING"}}}


class _ReviewScore(BaseModel):
    categories: Any = None


def send(logs: Table, review: Review) -> Receipt:
    name = _score_name(review)
    _configure(logs, name)
    items = _by_row_id(review)
    missing = sent = _missing(logs, list(items))
    if missing:
        # Braintrust lists the newest row first, and reviewers must meet the pairs in the order that was drawn.
        now = datetime.now(UTC)
        rows = [
            _row(each, items[each], name, now - timedelta(milliseconds=at)) for at, each in enumerate(missing)
        ]
        logs.merge(reversed(rows), in_order=True)
        missing = _missing(logs, missing)
    line = f"Flagged {len(sent):,} new log rows for review. Reviewers set the score {name} to A, B or TIE."
    return Receipt(
        confirmed=len(items) - len(missing), pending=len(missing), lines=[line], url=logs.address.url
    )


def fetch(logs: Table, review: Review) -> dict[str, Votes]:
    name, items = _score_name(review), _by_row_id(review)
    columns = ("root_span_id", "span_parents", "scores", "audit_data")
    traces = by_trace(logs.read_traces(list(items), columns))
    answers = {item.key: _votes(name, traces.get(row_id, [])) for row_id, item in items.items()}
    return {key: answer for key, answer in answers.items() if answer}


def _score_name(review: Review) -> str:
    return f"{review.prefix}_review"


def _by_row_id(review: Review) -> dict[str, ReviewItem]:
    """The slots are part of the id, so an answer can only be read against the order that was shown."""
    return {f"{_score_name(review)}-{digest([item.key, item.a, item.b])}": item for item in review.items}


def _configure(logs: Table, name: str) -> None:
    """Braintrust returns a score that already has this name unchanged."""
    score = {
        "project_id": logs.address.project_id,
        "name": name,
        "description": "Which output answers the task better: A, B, or TIE if neither.",
        "score_type": "categorical",
        "categories": [*_CATEGORIES, {"name": "SKIP", "value": _SKIPPED}],
        "config": {"object_types": ["project_logs"]},
    }
    categories = logs.account.request(_ReviewScore, "POST", "/v1/project_score", score).categories
    if not isinstance(categories, list) or any(category not in categories for category in _CATEGORIES):
        raise InputError(
            f"The Braintrust project has a review score {name!r} whose choices are not A = 1, TIE = 0.5 "
            "and B = 0. Restore those, or delete the score."
        )


def _missing(logs: Table, row_ids: Sequence[str]) -> list[str]:
    present = {span.id for span in logs.read_traces(row_ids, (), btql.IS_ROOT)}
    return [row_id for row_id in row_ids if row_id not in present]


def _row(row_id: str, item: ReviewItem, name: str, created: datetime) -> Event:
    return {
        **dict.fromkeys(("id", "span_id", "root_span_id"), row_id),
        "created": created.isoformat(),
        "span_attributes": {"name": name},
        "input": item.task,
        "expected": item.reference,
        "output": {"A": item.a, "B": item.b},
        "tags": [name],
        "metadata": _FLAG,
    }


def _votes(name: str, spans: Sequence[Span]) -> dict[str, Verdict]:
    """Each reviewer has a span. The root holds their mean, in which one A and one B would read as TIE."""
    scored = [span for span in spans if span.score(name) is not None]
    own = [span for span in scored if not span.is_root] or scored
    return {_reviewer(span): _CHOICES[span.score(name)] for span in own if span.score(name) in _CHOICES}


def _reviewer(span: Span) -> str:
    """The user who wrote the span, if its audit log names one. Otherwise the span is a vote of its own."""
    match span.audit_data:
        case [{"metadata": {"user_id": str(user)}}, *_]:
            return user
    return f"span-{span.id}"
