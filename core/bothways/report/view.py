"""A report with its pairs, whose texts stay in the store until a format asks for them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bothways.judges.base import Reply
from bothways.pairs.pair import Pair, Skipped
from bothways.report.model import Report
from bothways.resolve.outcomes import JudgedPair
from bothways.store.database import Store
from bothways.store.records import Run
from bothways.terms import Order, Standing


class PairEntry(NamedTuple):
    """A pair with all that the rows, the page and the push show of it."""

    judged: JudgedPair
    # None if the figures do not count the pair.
    standing: Standing | None
    texts: Pair
    replies: Mapping[Order, Reply]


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

    def entries(self, pairs: Iterable[JudgedPair] | None = None) -> Iterator[PairEntry]:
        """These pairs in the order given, or every pair. Texts are read as the iterator advances."""
        counted = {pair.position for pair in self.pairs}
        for pair in self.every_pair if pairs is None else pairs:
            standing = pair.standing(self.report.rules.policy) if pair.position in counted else None
            yield PairEntry(pair, standing, self.texts(pair), self.replies(pair))

    def is_loss(self, skipped: Skipped) -> bool:
        return skipped.unanswered and (self.lost is None or skipped.case in self.lost)

    def texts(self, pair: JudgedPair) -> Pair:
        return self.store.pairs.get(self.run, pair.position)

    def replies(self, pair: JudgedPair) -> dict[Order, Reply]:
        return self.store.verdicts.replies(self.run, pair.position)

    def skipped(self) -> Iterator[Skipped]:
        return self.store.pairs.skipped(self.run)
