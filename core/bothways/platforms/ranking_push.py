"""Gives each variant of a ranking its scores: on each row, the mean of its results against the others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import orjson

from bothways.model import FLIPS, OVERALL
from bothways.pairs.settings import SourceSettings
from bothways.platforms.adapter import PlannedPush, PlannedRow, Push, RowScore
from bothways.platforms.push import refuse_unpushable
from bothways.platforms.sources import adapter_for
from bothways.report.model import Report
from bothways.report.ranking import Ranking, Standings
from bothways.report.wording import excerpt
from bothways.store.database import Store
from bothways.store.records import StoredVariant
from bothways.swap.matchups import Fixture, Meeting
from bothways.swap.tournament import Tournament

# What a platform is told in place of a baseline.
_OPPONENTS = "the other variants"
_RESULT_WORDS = {1.0: "won", 0.5: "tied", 0.0: "lost", None: "unresolved"}


@dataclass
class _Row:
    ref: Any
    # The opponent's name and this row's score against it.
    results: list[tuple[str, float | None]] = field(default_factory=list)
    flips: list[bool] = field(default_factory=list)

    def score(self) -> RowScore:
        said = "; ".join(
            f"{_RESULT_WORDS[score]} against {excerpt(name, 80)}" for name, score in self.results
        )
        return RowScore(
            candidate=self.ref,
            win=_mean([score for _, score in self.results]),
            flip=_mean(self.flips),
            comment=f"In the ranking: {said}." if said else "",
        )


class _Rows(dict[object, _Row]):
    """One variant's rows."""

    def of(self, ref: Any, case: str) -> _Row:
        """A case for which the variant has no row still counts in its totals."""
        return self.setdefault(case if ref is None else orjson.dumps(ref), _Row(ref))


def check_ranking_push(
    store: Store,
    variants: Sequence[StoredVariant],
    fixtures: Sequence[Fixture],
    settings: SourceSettings,
    *,
    is_race: bool,
) -> None:
    """Lets each platform refuse before any judge call is paid for."""
    for number, variant in enumerate(variants):
        refuse_unpushable(variant)
        fixture = next(each for each in fixtures if number in each.sides)
        assert fixture.run.plan
        pairs = (pair for _, pair in store.pairs.texts(fixture.run))
        refs = (pair.baseline_ref if number == fixture.sides[0] else pair.candidate_ref for pair in pairs)
        planned = PlannedPush(
            candidate=variant.ref,
            baseline=None,
            rows=[PlannedRow(candidate=ref, win=True, flip=True) for ref in refs],
            baseline_name=_OPPONENTS,
            base_prefix=fixture.run.plan.prefix,
            criteria=list(settings.criteria),
            partial=is_race,
        )
        adapter_for(variant.platform, settings).check_push(planned)


def ranking_pushes(
    tournament: Tournament,
    ranking: Ranking,
    variants: Sequence[StoredVariant],
    report: Report,
    prefix: str,
    out: Path,
) -> dict[str, list[Push]]:
    """By platform. `report` is that of any match-up, since a push must hold one."""
    pushes = defaultdict(list)
    for criterion, standings in ({OVERALL: ranking} | ranking.criteria).items():
        rows = [_Rows() for _ in variants]
        for meeting in tournament.meetings.values():
            _add_results(meeting, criterion or tournament.criteria[0], rows, [each.name for each in variants])
        for variant, own in zip(variants, rows, strict=True):
            scores = [row.score() for row in own.values() if row.ref is not None or row.results]
            pushes[variant.platform].append(
                Push(
                    report=report,
                    candidate=variant.ref,
                    baseline=None,
                    rows=scores,
                    prefix=f"{prefix}_{criterion}" if criterion else prefix,
                    criterion=criterion,
                    out=out,
                    figures=_figures(standings, variant.name, scores),
                    decision=_standing(standings, variant.name),
                    baseline_name=_OPPONENTS,
                )
            )
    return pushes


def _add_results(meeting: Meeting, criterion: str, rows: Sequence[_Rows], names: Sequence[str]) -> None:
    first, second = meeting.fixture.sides
    judged = {pair.position: pair for pair in meeting.pairs(criterion)}
    for position, texts in meeting.work.store.pairs.texts(meeting.work.run):
        own = rows[first].of(texts.baseline_ref, texts.case), rows[second].of(texts.candidate_ref, texts.case)
        if pair := judged.get(position):
            score = pair.score(meeting.policy)
            own[0].results.append((names[second], None if score is None else 1 - score))
            own[1].results.append((names[first], score))
            for row in () if pair.identical else own:
                row.flips.append(pair.outcome in FLIPS)
    for variant, ref, case, score in _forfeits(meeting):
        row = rows[variant].of(ref, case)
        if score is not None:
            row.results.append((names[first + second - variant], score))


def _forfeits(meeting: Meeting) -> Iterator[tuple[int, Any, str, float | None]]:
    """The variant, reference, case and score of each output that made no pair."""
    fixture, taken = meeting.fixture, set(meeting.cases[: meeting.taken])
    for (baseline, candidate), skipped in (
        (fixture.sides, fixture.skipped),
        (fixture.sides[::-1], fixture.skipped_in_reverse),
    ):
        for row in skipped:
            counts = row.case in taken
            if row.side == "candidate":
                yield candidate, row.ref, row.case, 0.0 if counts and row.unanswered else None
                continue
            won = counts and (row.unanswered or row.reason == "no_counterpart")
            yield baseline, row.ref, row.case, 1.0 if won else None
            if counts and row.unanswered:
                yield candidate, None, row.case, 0.0


def _figures(standings: Standings, name: str, rows: Sequence[RowScore]) -> dict[str, float | None]:
    variant = next(each for each in standings.variants if each.name == name)
    low, high = variant.rating_interval or (None, None)
    return {
        "win_rate": _mean([row.win for row in rows]),
        # These clear what a comparison with one baseline left.
        "win_rate_low": None,
        "win_rate_high": None,
        "flip_rate": _mean([row.flip for row in rows]),
        "slot_a_share": standings.slot_a_share,
        "rating": variant.rating,
        "rating_low": low,
        "rating_high": high,
    }


def _standing(standings: Standings, name: str) -> str:
    if standings.gate.decision != "pass":
        return standings.gate.decision
    dropped = any(each.dropped and each.name == name for each in standings.variants)
    return "best" if name in standings.best else "dropped" if dropped else "behind"


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
