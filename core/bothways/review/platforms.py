"""Review in the queue of the candidate's platform."""

from collections.abc import Iterable

from bothways.errors import InputError, ServiceError
from bothways.platforms.adapter import Adapter, Receipt, Review, ReviewItem
from bothways.platforms.sources import adapter_for
from bothways.plugins import ADAPTERS, installed
from bothways.review.items import ANSWERS, Answer, Item
from bothways.review.queue import Queue
from bothways.settings import Settings
from bothways.store.records import finished


def send(queue: Queue, settings: Settings, *, dry_run: bool) -> Receipt:
    adapter, items = _adapter(queue, settings), queue.unanswered
    if dry_run:
        platform = queue.view.report.candidate.platform
        return Receipt(lines=[f"Would send the tasks and outputs of {len(items):,} pairs to {platform}."])
    receipt = adapter.send_review(_review(queue, items))
    if receipt.pending:
        state = f"Sending is incomplete: {receipt.confirmed:,} confirmed, {receipt.pending:,} pending."
        raise ServiceError(" ".join([state, *receipt.lines, "The same command finishes it."]))
    return receipt


def fetch(queue: Queue, settings: Settings) -> dict[int, Answer]:
    found = _adapter(queue, settings).fetch_review(_review(queue, queue.items))
    return {queue.places[name]: answer for name, answer in found.items() if answer in ANSWERS}


def _adapter(queue: Queue, settings: Settings) -> Adapter:
    candidate = finished(queue.view.run)[0].candidate
    if not candidate.unpushable and candidate.platform in installed(ADAPTERS).names:
        adapter = adapter_for(candidate.platform, settings)
        if type(adapter).send_review is not Adapter.send_review:
            return adapter
    raise InputError(
        f"{candidate.source} has no review queue. Use `bothways review` alone, or with --export."
    )


def _review(queue: Queue, items: Iterable[Item]) -> Review:
    plan, _ = finished(queue.view.run)
    return Review(
        candidate=plan.candidate.ref, items=[_sent(queue, item) for item in items], prefix=plan.prefix
    )


def _sent(queue: Queue, item: Item) -> ReviewItem:
    shown, ref = queue.shown(item), queue.view.texts(item.pair).candidate_ref
    return ReviewItem(
        key=item.id, task=shown.task, reference=shown.reference, a=shown.a, b=shown.b, candidate=ref
    )
