"""Judges the match-ups of a ranking: all of them in full, or as a race."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bothways.gate.checks import Controls, Gate
from bothways.gate.decision import needs_controls
from bothways.gate.evidence import Evidence
from bothways.gate.ranking import is_clearly_unreliable, is_clearly_within_limits, judge_gate, pooled
from bothways.judges.base import Judge
from bothways.measure.race import Heat, Race
from bothways.measure.ranking import Results, ratings
from bothways.model import OVERALL
from bothways.pairs.pair import Skipped
from bothways.pairs.render import digest
from bothways.store.database import Store
from bothways.store.evidence import evidence_by_criterion
from bothways.store.locks import exclusive
from bothways.store.records import Result, Run, Usage
from bothways.swap.judging import Progress
from bothways.swap.matchups import Fixture, Meeting
from bothways.swap.schedules import EarlyStop, with_controls
from bothways.swap.session import Session
from bothways.swap.settings import SwapSettings

# While the judge's checks are in doubt, a race adds this share of the cases that it has taken.
_MORE = 0.15
_FEWEST_MORE = 8
# During a race, the judge is checked each time that the cases taken have grown by this factor.
_CHECK_GROWTH = 1.5


async def play(
    judge: Judge,
    store: Store,
    settings: SwapSettings,
    fixtures: Sequence[Fixture],
    progress: Progress,
    *,
    has_baseline: bool,
) -> "Tournament":
    """One session judges all match-ups, so they share its budget. A baseline is variant 0."""
    session = Session(judge, store, settings)
    works = [session.work(fixture.run) for fixture in fixtures]
    differing = sum(not pair.identical for work in works for pair in work.pairs)
    name = digest(judge.identity.fingerprint, *sorted(work.plan.pairs_digest for work in works))
    async with exclusive(store.path.parent, name), session:
        with progress(2 * settings.repeats * differing) as session.runner.advance:
            return await session.complete(
                lambda: Tournament(session, fixtures, settings.early_stop).judged(has_baseline=has_baseline)
            )


class Tournament:
    def __init__(self, session: Session, fixtures: Sequence[Fixture], is_race: bool) -> None:
        self._session, self.is_race = session, is_race
        self.variants = 1 + max(each.sides[1] for each in fixtures)
        self.meetings = {each.sides: Meeting(each, session.work(each.run)) for each in fixtures}
        self._work = max((each.work for each in self.meetings.values()), key=lambda work: len(work.pairs))
        # The criteria, or `OVERALL` alone.
        self.criteria = list(self._work.by_criterion)
        self.gated = self._work.plan.rules.gated or [OVERALL]
        self.dropped: dict[str, set[int]] = {name: set() for name in self.criteria}
        self._controls: dict[str, Controls] = {}
        # The match-up of the baseline with the best of the others, if one is gated.
        self.gated_run: Run | None = None
        self._gated_result = Result()
        self._gaps = self._find_gaps()
        self._rules_of = self._read_evidence()

    async def judged(self, *, has_baseline: bool) -> "Tournament":
        if self.is_race:
            for name in self.criteria:
                await self._race(name)
        else:
            await self._take([(sides, case) for sides, each in self.meetings.items() for case in each.cases])
        # The first verdicts have shown which model version serves the run, on which a calibration depends.
        self._rules_of = self._read_evidence()
        if any(needs_controls(self.evidence(name)) for name in self.criteria):
            self._controls = await self._session.controls(self._work)
        if has_baseline and all(self.gate(name).decision == "pass" for name in self.gated):
            work = self.meetings[0, next(each for each in self.order(self.gated[0]) if each != 0)].work
            finish = EarlyStop().run if self.is_race else with_controls
            self.gated_run, self._gated_result = work.run, await finish(self._session, work)
        return self

    def results(self, criterion: str) -> Results:
        return {sides: meeting.scores(criterion) for sides, meeting in self.meetings.items()}

    def order(self, criterion: str) -> list[int]:
        """The contenders by their rating, and then the dropped."""
        values = ratings(self.results(criterion), self.variants).values
        return sorted(range(self.variants), key=lambda each: (each in self.dropped[criterion], -values[each]))

    def evidence(self, criterion: str) -> Evidence:
        pairs = [pair for meeting in self.meetings.values() for pair in meeting.pairs(criterion)]
        return pooled(
            replace(self._rules_of[criterion], controls=self._controls.get(criterion)), pairs, self._gaps
        )

    def gate(self, criterion: str) -> Gate:
        return judge_gate(self.evidence(criterion))

    @property
    def usage(self) -> Usage:
        return self._session.usage()

    def result_of(self, meeting: Meeting) -> Result | None:
        """For the match-up's own run. None if it has no pair, or a race never reached one."""
        taken, cases = meeting.paired_cases
        if meeting.work.run is self.gated_run:
            result = self._gated_result
        elif taken == cases and cases:
            result = Result()
        elif taken:
            result = Result(stopped_after=taken)
        else:
            return None
        return self._session.with_usage(meeting.work, result)

    async def _race(self, criterion: str) -> None:
        race = Race(self.variants, {sides: each.cases for sides, each in self.meetings.items()})
        seen: Counter[tuple[int, int]] = Counter()
        next_check = float(self._work.plan.rules.min_cases)
        while heats := race.next_round() or self._for_checks(race, criterion, seen.total()):
            await self._take(heats, seen)
            for sides, case in heats:
                race.see(sides, self.meetings[sides].score(criterion, case))
            if seen.total() >= next_check:
                next_check = seen.total() * _CHECK_GROWTH
                if is_clearly_unreliable(self.gate(criterion)):
                    break
        self.dropped[criterion] = race.dropped

    def _for_checks(self, race: Race, criterion: str, taken: int) -> list[Heat]:
        """A race may end before its pairs say enough about the judge."""
        gate = self.gate(criterion)
        if is_clearly_unreliable(gate) or (gate.decision != "too_few" and is_clearly_within_limits(gate)):
            return []
        return race.more(max(_FEWEST_MORE, round(_MORE * taken)))

    async def _take(self, heats: Sequence[Heat], seen: Counter[tuple[int, int]] | None = None) -> None:
        """`seen` counts one race's heats. The race on an earlier criterion may already have judged them."""
        seen = Counter() if seen is None else seen
        seen.update(sides for sides, _ in heats)
        due = [(self.meetings[sides], count) for sides, count in seen.items()]
        due = [(each, count) for each, count in due if count > each.taken]
        await self._session.judge(
            (each.work, each.pairs(self.criteria[0], each.cases[each.taken : count])) for each, count in due
        )
        for each, count in due:
            each.taken = count

    def _read_evidence(self) -> dict[str, Evidence]:
        return evidence_by_criterion(self._work.store, self._work.run, self._work.plan, Result())

    def _find_gaps(self) -> list[Skipped]:
        """The rows that a variant has yet to deliver, and those of cases that no match-up could compare."""
        compared = {case for meeting in self.meetings.values() for case in meeting.cases}
        skipped = [meeting.fixture.skipped for meeting in self.meetings.values()]
        pending = max(([row for row in rows if row.pending] for rows in skipped), key=len)
        return pending + [
            row for rows in skipped for row in rows if row.case not in compared and not row.pending
        ]
