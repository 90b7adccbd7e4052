"""Which of a run's pairs its figures count, and what became of the outputs that made no pair."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

from bothways.measure.cases import Cases
from bothways.measure.intervals import IntervalMethod, t_interval
from bothways.measure.sampling import rank, shuffled_cases
from bothways.pairs.pair import Skipped
from bothways.resolve.outcomes import JudgedPair


@dataclass(frozen=True)
class Scope:
    """A scope caches its results, so make a new one after verdicts or labels have changed."""

    every: Sequence[JudgedPair]
    skipped: Sequence[Skipped] = ()
    seed: int = 0
    # With either of these, only that many cases count, from the start of the seeded order.
    stopped_after: int | None = None
    swap_sample: int | None = None

    @cached_property
    def whole(self) -> "Scope":
        return Scope(self.every, self.skipped, self.seed) if self._sample_size else self

    @cached_property
    def counted(self) -> Sequence[JudgedPair]:
        """Identical, or judged in both orders; in the order of the source."""
        if not self._sample_size:
            return self.every
        return sorted(chain.from_iterable(self.sampled), key=lambda pair: pair.position)

    @property
    def sampled(self) -> Sequence[Sequence[JudgedPair]]:
        """The counted cases, in the seeded order."""
        return self._shuffled[: self._sample_size]

    @cached_property
    def single_order(self) -> Sequence[JudgedPair]:
        """The pairs outside a swap sample."""
        return list(chain.from_iterable(self._shuffled[self.swap_sample :])) if self.swap_sample else ()

    @cached_property
    def lost(self) -> list[JudgedPair]:
        """A stand-in for each unanswered case or trial that counts."""
        return [pair for pair in self.without_verdicts if pair.unanswered]

    @cached_property
    def without_verdicts(self) -> list[JudgedPair]:
        """Stand-ins for what is unanswered or lacks a recorded verdict. A sample takes its fair share."""
        found = [
            JudgedPair(position=-1, case=row.case, category=row.category, unanswered=row.unanswered)
            for row in self.skipped
            if row.unanswered or row.unjudged
        ]
        if not self._sample_size:
            return found
        last = rank(self.sampled[-1][0].case, self.seed)
        return [pair for pair in found if rank(pair.case, self.seed) <= last]

    @cached_property
    def measured(self) -> list[JudgedPair]:
        """What the report's figures count."""
        return [*self.counted, *self.lost]

    @cached_property
    def gated(self) -> list[JudgedPair]:
        """What the gate counts."""
        return [*self.counted, *self.without_verdicts]

    @cached_property
    def cases(self) -> Cases:
        return Cases(self.gated)

    @cached_property
    def categories(self) -> dict[str, Cases]:
        return Cases.by_category(self.gated)

    def cases_of(self, pairs: Sequence[JudgedPair]) -> Cases:
        """What the figures count, or what has labels, is often just what the gate counts."""
        return self.cases if pairs == self.gated else Cases(pairs)

    def categories_of(self, pairs: Sequence[JudgedPair]) -> dict[str, Cases]:
        return self.categories if pairs == self.gated else Cases.by_category(pairs)

    @cached_property
    def compared(self) -> set[str]:
        """The counted cases that have a result: a pair, or a loss for want of an answer."""
        return {pair.case for pair in self.measured}

    @cached_property
    def not_asked(self) -> set[str]:
        """The cases that were never put to the candidate."""
        return {row.case for row in self.skipped if row.not_asked} - self.whole.compared

    @cached_property
    def not_compared(self) -> list[Skipped]:
        """The skipped outputs of the cases that should have had a result and have none."""
        known = self.whole.compared | self.not_asked
        return [row for row in self.skipped if row.case not in known and not row.pending]

    @cached_property
    def intervals(self) -> IntervalMethod:
        """How the report's intervals are made. After an early stop they must hold wherever it stopped."""
        if not self.stopped_after:
            return t_interval
        from bothways.measure.betting import stopped_interval

        sizes = Counter(pair.case for pair in self.whole.measured)
        return partial(stopped_interval, heaviest_case=max(sizes.values()))

    @property
    def _sample_size(self) -> int | None:
        return self.stopped_after or self.swap_sample

    @cached_property
    def _shuffled(self) -> list[list[JudgedPair]]:
        return shuffled_cases(self.every, self.seed)
