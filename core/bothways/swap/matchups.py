"""One match-up of a ranking, seen from both sides alike."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from bothways.measure.ranking import Sides
from bothways.measure.sampling import rank
from bothways.model import Policy
from bothways.pairs.pair import Skipped
from bothways.resolve.outcomes import JudgedPair
from bothways.store.records import Run
from bothways.swap.work import Work


@dataclass(frozen=True)
class Fixture:
    """A match-up before it is judged. The first of its `sides` is the run's baseline."""

    sides: Sides
    run: Run
    # The outputs that made no pair: as the run has them, and with its baseline and candidate exchanged.
    # Between them, each side's failures are marked as unanswered.
    skipped: Sequence[Skipped]
    skipped_in_reverse: Sequence[Skipped]


class Meeting:
    """A match-up while it is judged. Its cases are taken in the run's seeded order."""

    def __init__(self, fixture: Fixture, work: Work) -> None:
        self.fixture, self.work = fixture, work
        self._positions: defaultdict[str, list[int]] = defaultdict(list)
        for pair in work.pairs:
            self._positions[pair.case].append(pair.position)
        # The second side's score for each trial that one side failed.
        self._forfeits: defaultdict[str, list[float]] = defaultdict(list)
        for rows, score in ((fixture.skipped, 0.0), (fixture.skipped_in_reverse, 1.0)):
            for row in rows:
                if row.unanswered:
                    self._forfeits[row.case].append(score)
        self.cases = sorted({*self._positions, *self._forfeits}, key=lambda case: rank(case, work.plan.seed))
        # How many of `cases` count so far.
        self.taken = 0

    @cached_property
    def policy(self) -> Policy:
        """A ranking has no side to count doubt against."""
        policy = self.work.plan.rules.policy
        return "tie" if policy == "worst-case" else policy

    @property
    def is_complete(self) -> bool:
        return self.taken == len(self.cases)

    @property
    def paired_cases(self) -> tuple[int, int]:
        """How many of the cases that have a pair were taken, and how many there are."""
        return sum(case in self._positions for case in self.cases[: self.taken]), len(self._positions)

    def pairs(self, criterion: str, cases: Sequence[str] | None = None) -> list[JudgedPair]:
        """Of these cases, or of those taken so far."""
        every = self.work.by_criterion[criterion]
        chosen = self.cases[: self.taken] if cases is None else cases
        return [every[position] for case in chosen for position in self._positions.get(case, ())]

    def score(self, criterion: str, case: str) -> float | None:
        """The second side's mean score. None if the policy leaves out all of the case's pairs."""
        scores = [pair.score(self.policy) for pair in self.pairs(criterion, [case])]
        counted = [score for score in scores if score is not None] + self._forfeits.get(case, [])
        return fmean(counted) if counted else None

    def scores(self, criterion: str) -> dict[str, float]:
        found = ((case, self.score(criterion, case)) for case in self.cases[: self.taken])
        return {case: score for case, score in found if score is not None}
