"""Review in the queue of the candidate's platform."""

from collections.abc import Container, Iterable, Iterator, Sequence

from bothways.errors import InputError, ServiceError
from bothways.pairs.settings import SourceSettings
from bothways.platforms.adapter import Adapter, Receipt, Review, ReviewItem, Votes
from bothways.platforms.sources import adapter_for
from bothways.plugins import ADAPTERS, installed
from bothways.review.items import ANSWERS, Answer, Item
from bothways.review.queue import Answers, Queue
from bothways.store.records import Plan, finished

# A platform may show its queue in any order, and gaps count against a decision. So settling goes in rounds.
_ROUND_CASES = 20


def send(queue: Queue, settings: SourceSettings, *, dry_run: bool) -> Receipt:
    adapter = _adapter(queue, settings)
    items = [item for item in _reached(queue, adapter) if item.answer is None]
    if dry_run:
        platform = queue.view.report.candidate.platform
        return Receipt(lines=[f"Would send the tasks and outputs of {queue.amount(items)} to {platform}."])
    receipt = adapter.send_review(_review(queue, items))
    if receipt.pending:
        state = f"Sending is incomplete: {receipt.confirmed:,} confirmed, {receipt.pending:,} pending."
        raise ServiceError(" ".join([state, *receipt.lines, "The same command finishes it."]))
    return receipt


def fetch(queue: Queue, settings: SourceSettings) -> Answers:
    """Each reviewer's name starts with the platform's, so that it cannot be that of a reviewer here."""
    adapter = _adapter(queue, settings)
    found = _votes(queue, adapter, _reached(queue, adapter))
    platform = _plan(queue).candidate.platform
    answers: dict[tuple[int, str], Answer | None] = {}
    for item_id, votes in found.items():
        index = queue.places[item_id]
        for name, verdict in votes.items():
            reviewer = f"{platform}:{name}" if name else platform
            if verdict in ANSWERS:
                answers[index, reviewer] = verdict
            elif reviewer in queue.items[index].votes:
                answers[index, reviewer] = None
    return answers


def _reached(queue: Queue, adapter: Adapter) -> Sequence[Item]:
    """When settling, the items up to the end of the next round. Otherwise all."""
    if not queue.settling:
        return queue.items
    # Skips are not stored, and must not use up the round.
    skipped: set[str] = set()
    while True:
        items = list(_to_end_of_round(queue.items, skipped))
        waiting = [item for item in items if not item.votes and item.id not in skipped]
        found = _votes(queue, adapter, waiting) if waiting else {}
        more = {key for key, votes in found.items() if not any(vote in ANSWERS for vote in votes.values())}
        if not more:
            return items
        skipped |= more


def _votes(queue: Queue, adapter: Adapter, items: Iterable[Item]) -> dict[str, Votes]:
    """An adapter that knows no reviewers gives a bare verdict, which gets an empty name."""
    found = adapter.fetch_review(_review(queue, items))
    return {key: {"": votes} if isinstance(votes, str) else votes for key, votes in found.items()}


def _to_end_of_round(items: Iterable[Item], skipped: Container[str]) -> Iterator[Item]:
    cases: set[str] = set()
    for item in items:
        if not item.votes and item.id not in skipped:
            cases.add(item.pair.case)
        if len(cases) > _ROUND_CASES:
            return
        yield item


def _adapter(queue: Queue, settings: SourceSettings) -> Adapter:
    candidate = _plan(queue).candidate
    if not candidate.unpushable and candidate.platform in installed(ADAPTERS).names:
        adapter = adapter_for(candidate.platform, settings)
        if type(adapter).send_review is not Adapter.send_review:
            return adapter
    raise InputError(
        f"{candidate.source} has no review queue. Use `bothways review` alone, or with --export."
    )


def _plan(queue: Queue) -> Plan:
    return finished(queue.view.run)[0]


def _review(queue: Queue, items: Iterable[Item]) -> Review:
    plan = _plan(queue)
    return Review(
        candidate=plan.candidate.ref, items=[_review_item(queue, item) for item in items], prefix=plan.prefix
    )


def _review_item(queue: Queue, item: Item) -> ReviewItem:
    """A platform's item has no fields for a criterion or a context, so they stand under headings in its texts."""
    shown, question = queue.shown(item), queue.question(item)
    task = _with_context(shown.task, shown.context)
    return ReviewItem(
        key=item.id,
        task=f"[Judge only {question}]\n\n{task}" if question else task,
        reference=shown.reference,
        a=_with_context(shown.a, shown.a_context),
        b=_with_context(shown.b, shown.b_context),
        candidate=queue.view.texts(item.pair).candidate_ref,
    )


def _with_context(text: str, context: str | None) -> str:
    return f"{text}\n\n[Retrieved context]\n{context}" if context else text
