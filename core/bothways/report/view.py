"""A report with its pairs, whose texts stay in the store until a format asks for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bothways.judges.base import Reply
from bothways.pairs.pair import Pair, Skipped
from bothways.report.model import Report
from bothways.resolve.outcomes import JudgedPair
from bothways.store.database import Store
from bothways.store.records import Run
from bothways.terms import Order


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

    def texts(self, pair: JudgedPair) -> Pair:
        return self.store.pairs.get(self.run, pair.position)

    def replies(self, pair: JudgedPair) -> dict[Order, Reply]:
        return self.store.verdicts.replies(self.run, pair.position)

    def skipped(self) -> Iterator[Skipped]:
        return self.store.pairs.skipped(self.run)
