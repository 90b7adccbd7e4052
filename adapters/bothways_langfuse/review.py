"""Blind review in an annotation queue. An item is one object, so each pair becomes a span of its own."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from itertools import takewhile
from typing import Any

import orjson

from bothways.errors import InputError
from bothways.http import RefusedError
from bothways.model import Verdict
from bothways.platforms.adapter import Receipt, Review, ReviewItem, Votes
from bothways_langfuse.api import Api, batches
from bothways_langfuse.plan import note_in
from bothways_langfuse.scores import scores_in, target_of
from bothways_langfuse.shapes import Named, S, Score, ScoreConfig, Shape, parsed
from bothways_langfuse.spans import observations_in

# Without it, a span reaches a v4 server's tables late.
SPAN_HEADERS = {"x-langfuse-ingestion-version": "4"}
_SCORE = "bothways_review"
_CHOICES = {"A": 1, "TIE": 0.5, "B": 0, "SKIP": -1}
_VERDICTS: dict[str, Verdict] = {"A": "A", "TIE": "TIE", "B": "B", "SKIP": "ABSTAIN"}


class _Queue(Named):
    score_config_ids: list[str]


class _QueueItem(Shape):
    object_id: str


async def send_review(api: Api, review: Review) -> Receipt:
    queue = await _queue(api, await _config(api))
    path = f"annotation-queues/{queue.id}/items"
    queued = {item.object_id for item in await api.rows(_QueueItem, path)}
    items = {_trace_id(item): item for item in review.items}
    new = {trace: item for trace, item in items.items() if _span_id(trace) not in queued}
    # The queue would take a span that does not exist.
    stored = await _store_spans(api, new)
    # Reviewers get the items in the order of their arrival, which must be the order that was drawn.
    ready = list(takewhile(stored.__contains__, new))
    for trace in ready:
        await _enqueue(api, path, _span_id(trace))
    pending = len(new) - len(ready)
    lines = [f"{len(items) - pending} pairs are in the Langfuse queue {queue.name!r}; {len(ready)} are new."]
    if pending:
        lines.append(
            f"{pending} more wait for a pair that Langfuse does not show yet. Send them again in a few minutes."
        )
    url = api.link("annotation-queues", queue.id)
    return Receipt(confirmed=len(items) - pending, pending=pending, lines=lines, url=url)


async def fetch_review(api: Api, review: Review) -> dict[str, Votes]:
    """Each reviewer's latest answer, whether it was given in the queue or sent through the API."""
    keys: dict[str | None, str] = {_trace_id(item): item.key for item in review.items}
    scores = await scores_in(api, filter(None, keys), {"name": _SCORE, "source": "ANNOTATION,API"})
    votes: dict[str, dict[str, Verdict]] = defaultdict(dict)
    for score in sorted(scores, key=lambda score: score.timestamp):
        votes[keys[target_of(score).trace]][_reviewer(score)] = _answer(api, score)
    return dict(votes)


def _reviewer(score: Score) -> str:
    """A score from the API has no author. Unless its metadata names one, it is a vote of its own."""
    return score.author_user_id or note_in(score, "reviewer") or f"api-{score.id}"


def _answer(api: Api, score: Score) -> Verdict:
    given = score.value.strip().upper() if isinstance(score.value, str) else score.value
    for label, value in _CHOICES.items():
        if given in (label, value):
            return _VERDICTS[label]
    raise InputError(
        f"The score {_SCORE} on {api.link('traces', target_of(score).trace or '')} is {score.value!r}. "
        f"Set it to one of {', '.join(_CHOICES)}."
    )


def _trace_id(item: ReviewItem) -> str:
    """Depends on the order shown, so that an answer is never read against the other order."""
    return sha256(orjson.dumps([item.key, item.a, item.b])).hexdigest()[:32]


def _span_id(trace_id: str) -> str:
    return trace_id[:16]


async def _config(api: Api) -> ScoreConfig:
    def fits(config: ScoreConfig) -> bool:
        labels = {category.label for category in config.categories or ()}
        return config.name == _SCORE and not config.is_archived and labels | {"SKIP"} == set(_CHOICES)

    body = {
        "name": _SCORE,
        "dataType": "CATEGORICAL",
        "categories": [{"label": label, "value": value} for label, value in _CHOICES.items()],
        "description": "Which output answers the task better?",
    }
    return await _ensure(api, ScoreConfig, "score-configs", body, fits)


async def _queue(api: Api, config: ScoreConfig) -> _Queue:
    name = api.options.queue
    body = {"name": name, "scoreConfigIds": [config.id]}
    try:
        queue = await _ensure(api, _Queue, "annotation-queues", body, lambda queue: queue.name == name)
    except RefusedError as error:
        raise InputError(
            f"{error} If your plan allows no more queues, name one as `queue` under [platforms.langfuse]."
        ) from None
    if config.id not in queue.score_config_ids:
        raise InputError(f"The Langfuse queue {name!r} lacks the score config {_SCORE}. Add it in Langfuse.")
    return queue


async def _enqueue(api: Api, path: str, span_id: str) -> None:
    body = {"objectId": span_id, "objectType": "OBSERVATION"}
    await _ensure(api, _QueueItem, path, body, lambda item: item.object_id == span_id, known_missing=True)


async def _ensure(
    api: Api, shape: type[S], path: str, body: object, fits: Callable[[S], bool], known_missing: bool = False
) -> S:
    """Find it or create it. Langfuse takes duplicates, so a retry looks first."""

    async def attempt() -> S:
        nonlocal known_missing
        found = [] if known_missing else list(filter(fits, await api.rows(shape, path)))
        known_missing = False
        return found[0] if found else parsed(shape, await api.once("POST", path, body=body), path)

    return await api.retried(attempt)


async def _store_spans(api: Api, items: Mapping[str, ReviewItem]) -> set[str]:
    """The traces that the server then shows."""
    look = partial(observations_in, api, items, fields="core")
    stored = set(await look())
    for batch in batches(_span(trace, item) for trace, item in items.items() if trace not in stored):
        await api.send("POST", "otel/v1/traces", _otlp(batch))
    for pause in api.options.pauses():
        if len(stored) == len(items):
            break
        await asyncio.sleep(pause)
        stored = set(await look())
    return stored


def _span(trace_id: str, item: ReviewItem) -> dict[str, Any]:
    task = {"task": item.task} | ({"reference": item.reference} if item.reference else {})
    attributes = {
        "langfuse.observation.input": orjson.dumps(task).decode(),
        "langfuse.observation.output": orjson.dumps({"A": item.a, "B": item.b}).decode(),
        "langfuse.environment": "bothways-review",
    }
    now = time.time_ns()
    return {
        "traceId": trace_id,
        "spanId": _span_id(trace_id),
        "name": "bothways-review",
        "kind": 1,
        "startTimeUnixNano": now,
        "endTimeUnixNano": now,
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }


def _otlp(spans: Sequence[object]) -> object:
    scope = {"scope": {"name": "bothways"}, "spans": spans}
    return {"resourceSpans": [{"resource": {"attributes": []}, "scopeSpans": [scope]}]}
