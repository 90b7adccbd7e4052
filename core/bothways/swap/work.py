"""A run's pairs while they are being judged."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

from bothways.judges.base import Presentation
from bothways.judges.votes import joint_reply
from bothways.model import ORDERS, Judgment, Order
from bothways.resolve.outcomes import JudgedPair
from bothways.store.database import Store
from bothways.store.records import Run
from bothways.store.verdicts import StoredVerdict
from bothways.swap.presentations import present
from bothways.swap.spending import Tally

# The one order in which to judge a pair.
OrderOf: TypeAlias = Callable[[JudgedPair], Order]


class Job(NamedTuple):
    work: "Work"
    position: int
    order: Order
    repeat: int
    presentation: Presentation


class Work:
    def __init__(self, store: Store, run: Run, tallies: Sequence[Tally] = ()) -> None:
        assert run.plan
        self.store = store
        self.run = run
        self.plan = run.plan
        # What each member of the judge has spent on this run.
        self.tallies = tallies
        self._unsaved: list[tuple[Judgment, int]] = []

    @cached_property
    def by_criterion(self) -> dict[str, list[JudgedPair]]:
        """The pairs, by position. Their verdicts, without further repeats, are kept up to date."""
        return {name: self.store.pairs.judged(self.run, name) for name in self.run.criteria}

    @property
    def pairs(self) -> list[JudgedPair]:
        """On the first criterion."""
        return next(iter(self.by_criterion.values()))

    def jobs(self, pairs: Iterable[JudgedPair], order_of: OrderOf | None = None) -> Iterator[Job]:
        """Both orders of each pair that differs; with `order_of`, that order alone.

        The orders follow each other, while the provider's cache still holds their shared start.
        """
        positions = (pair.position for pair in pairs if not pair.identical)
        for position, texts in self.store.pairs.texts(self.run, positions):
            for repeat in range(1 if order_of else self.plan.repeats):
                for order in (order_of(self.pairs[position]),) if order_of else ORDERS:
                    yield Job(self, position, order, repeat, present(texts, order))

    def note(self, job: Job, votes: Sequence[StoredVerdict]) -> None:
        """The run shows these verdicts once `save` is called."""
        for member, vote in enumerate(votes):
            self._unsaved.append((Judgment(job.position, job.order, job.repeat, member), vote.number))
        if job.repeat == 0:
            replies = [vote.reply for vote in votes]
            for name, pairs in self.by_criterion.items():
                setattr(pairs[job.position], job.order, joint_reply(replies, len(self.tallies), name).verdict)

    def save(self) -> None:
        if self._unsaved:
            self.store.verdicts.show(self.run, self._unsaved)
            self._unsaved = []

    def start_over(self) -> None:
        """Forget which verdicts the run has shown. What it has spent still counts."""
        self.store.verdicts.withdraw(self.run)
        vars(self).pop("by_criterion", None)
        for tally in self.tallies:
            tally.verdicts = 0
