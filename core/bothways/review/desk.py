"""One reviewer's way through a queue. The page knows a pair only by its place, and sees nobody else's answers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from bothways.errors import InputError
from bothways.review.items import Answer
from bothways.review.queue import Queue

# An open page renews its claim far more often. The pair of a page that died is free again after this long.
_CLAIM_SECONDS = 90


@dataclass
class Desk:
    queue: Queue
    reviewer: str
    # Whether the reviewer also gets the pairs that others have labelled.
    overlap: bool = False
    _skipped: set[int] = field(default_factory=set, init=False)

    def resume(self) -> int:
        """The first item that is this reviewer's to answer, skipped or not. If none is, the index past the last."""
        self._skipped.clear()
        return self._first_free(self._open)

    def skip(self, index: int) -> int:
        self._skipped.add(index)
        return self._first_free(at for at in self._open if at > index)

    def after(self, index: int) -> int:
        """The next question on the same pair, or else the earliest item that the reviewer has not skipped.

        That may be one which a colleague has left behind. As a gap, it would count against any decision.
        """
        items, waiting = self.queue.items, [at for at in self._open if at not in self._skipped]
        same_pair = (at for at in waiting if items[at].showing == items[index].showing)
        return self._first_free(chain(same_pair, waiting))

    def before(self, end: int) -> int:
        """The nearest earlier item that the reviewer has answered or may answer. If there is none, `end`."""
        items, unanswered = self.queue.items, set(self._open)
        earlier = reversed(range(min(end, len(items))))
        own = (
            at for at in earlier if self.reviewer in items[at].votes or (at in unanswered and self._claim(at))
        )
        return next(own, end)

    def keep(self, index: int) -> int:
        """Stay on an item, and renew the claim on it."""
        if index in self._open:
            self._claim(index)
        return min(index, len(self.queue.items))

    def label(self, index: int, answer: Answer | None, replaces: Answer | None) -> None:
        """`replaces` is the reviewer's answer as the page showed it."""
        item = self.queue.items[index]
        if item.is_changed_by(self.reviewer, replaces) and item.is_changed_by(self.reviewer, answer):
            raise InputError(
                "This pair got another label under your name meanwhile, from a sheet or another page. "
                "It is shown now. Answer again to replace it."
            )
        self.queue.record({(index, self.reviewer): answer})

    def leave(self) -> None:
        self.queue.view.store.labels.release(self.reviewer)

    def state(self, index: int) -> dict[str, Any]:
        """Past the last item there is only the progress."""
        items = self.queue.items
        waiting = self.queue.open_to(self.reviewer, overlap=self.overlap)
        return {
            "index": index,
            "total": len(items),
            "pairs": len({item.showing for item in items}),
            "left": len(waiting),
            "decision": self.queue.decision,
            "pair": self._pair(index) if index < len(items) else None,
        }

    @property
    def _open(self) -> list[int]:
        return [] if self.queue.decision else self.queue.open_to(self.reviewer, overlap=self.overlap)

    def _first_free(self, indexes: Iterable[int]) -> int:
        for index in indexes:
            if self._claim(index):
                return index
        self.leave()
        return len(self.queue.items)

    def _claim(self, index: int) -> bool:
        labels = self.queue.view.store.labels
        return self.overlap or labels.claim(self.queue.items[index].showing, self.reviewer, _CLAIM_SECONDS)

    def _pair(self, index: int) -> dict[str, Any]:
        item = self.queue.items[index]
        return self.queue.shown(item)._asdict() | {
            "number": len({each.showing for each in self.queue.items[: index + 1]}),
            "question": self.queue.question(item),
            "answer": item.votes.get(self.reviewer),
        }
