"""A report with its pairs, whose texts stay in the store until a format asks for them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from bothways.judges.base import Reply
from bothways.model import OVERALL, Order, Standing
from bothways.pairs.pair import Pair, Skipped
from bothways.report.model import Report
from bothways.resolve.outcomes import JudgedPair
from bothways.store.database import Store
from bothways.store.pairs import ShownPair
from bothways.store.records import Run

# What the objects of one pair take in memory, besides its texts.
_OVERHEAD_BYTES = 1000


class PairEntry(Struct):
    """A pair with all that the rows, the page and the push show of it."""

    judged: JudgedPair
    # None if the figures do not count the pair.
    standing: Standing | None
    texts: Pair
    replies: Mapping[Order, Reply]
    # With a panel, the reply of each member that was asked, by the member's place in the panel.
    member_replies: Mapping[Order, Mapping[int, Reply]]


@dataclass
class _Held:
    """Pairs that were read, so that the rows, the page and the push read a usual run only once."""

    pairs: dict[tuple[str, int], ShownPair] = field(default_factory=dict)
    room: int = 32_000_000
    # The positions that are worth the room. None means any.
    wanted: set[int] | None = None

    def keep(self, criterion: str, shown: ShownPair) -> ShownPair:
        if self.wanted is not None and shown.position not in self.wanted:
            return shown
        pair = shown.pair
        # Pairs with contexts, further columns or a panel are too uneven in size to count cheaply.
        if self.room > 0 and not (
            shown.member_replies or pair.extra or pair.context or pair.candidate_context
        ):
            texts = (
                pair.task,
                pair.baseline,
                pair.candidate,
                *[reply.text for reply in shown.replies.values()],
            )
            self.room -= _OVERHEAD_BYTES + sum(map(len, texts)) + len(pair.reference or "")
            self.pairs[criterion, shown.position] = shown
        return shown


@dataclass(frozen=True)
class RunView:
    """Valid while its store is open."""

    report: Report
    # The pairs that the figures count.
    pairs: Sequence[JudgedPair]
    # Those, and the pairs that an early stop or a sampled swap left out.
    every_pair: Sequence[JudgedPair]
    store: Store
    run: Run
    # Where its report files were written.
    folder: Path | None = None
    # The cases whose unanswered rows the figures count. None means all of them.
    lost: frozenset[str] | None = None
    # The criterion that the report and the pairs are about, and the view of each of the run's criteria.
    criterion: str = OVERALL
    criteria: Mapping[str, "RunView"] = field(default_factory=dict)
    _held: _Held = field(default_factory=_Held, repr=False)

    def of(self, criterion: str) -> "RunView":
        return self.criteria[criterion] if criterion else self

    @property
    def blocking_criterion(self) -> str:
        """The criterion that settled the decision."""
        return self.report.gate.criterion or OVERALL

    def entries(self, pairs: Sequence[JudgedPair] | None = None) -> Iterator[PairEntry]:
        """These pairs in the order given, or every pair. Texts are read as the iterator advances."""
        chosen = self.every_pair if pairs is None else pairs
        counted, policy = {pair.position for pair in self.pairs}, self.report.rules.policy
        held = [self._held.pairs.get((self.criterion, pair.position)) for pair in chosen]
        missing = (pair.position for pair, shown in zip(chosen, held, strict=True) if not shown)
        stream = self.store.pairs.stream(self.run, self.criterion, missing)
        for pair, known in zip(chosen, held, strict=True):
            shown = known or self._held.keep(self.criterion, next(stream))
            standing = pair.standing(policy) if pair.position in counted else None
            yield PairEntry(pair, standing, shown.pair, shown.replies, shown.member_replies)

    def will_read(self, positions: Iterable[int]) -> None:
        """Of the pairs that are read meanwhile, keep only these. Scattered pairs are slow to read again."""
        self._held.wanted = set(positions)

    def is_loss(self, skipped: Skipped) -> bool:
        return skipped.unanswered and (self.lost is None or skipped.case in self.lost)

    def texts(self, pair: JudgedPair) -> Pair:
        return self.store.pairs.get(self.run, pair.position)

    def skipped(self) -> Iterator[Skipped]:
        return self.store.pairs.skipped(self.run)
