"""From a finished tournament to its standings. Makes no call."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from bothways.gate.decision import decide_over_criteria
from bothways.measure.betting import stopped_interval
from bothways.measure.estimate import Estimate
from bothways.measure.figures import measure
from bothways.measure.intervals import estimate, t_interval
from bothways.measure.ranking import Results, Sides, best_of, circle, ratings
from bothways.report.model import Report
from bothways.report.ranking import HeadToHead, RankedVariant, Ranking, Standings
from bothways.swap.tournament import Tournament


def ranking_of(
    tournament: Tournament, unrated: Sequence[RankedVariant], matchups: Sequence[Report]
) -> Ranking:
    """`unrated` has the variants in the tournament's order."""
    by_criterion = {name: _standings(tournament, name, unrated) for name in tournament.criteria}
    first, usage = by_criterion[tournament.criteria[0]], tournament.usage
    ranking = Ranking(
        **dict(first),
        created=datetime.now(UTC).replace(microsecond=0),
        judge=matchups[0].judge,
        judge_calls=usage.calls,
        cost=usage.cost,
        usage=usage,
        early_stop=tournament.is_race,
        notes=list(dict.fromkeys(note for report in matchups for note in report.notes)),
    )
    if matchups[0].rules.criteria:
        ranking.criteria = by_criterion
        gates = {name: each.gate for name, each in by_criterion.items()}
        ranking.gate = decide_over_criteria(gates, tournament.gated)
    return ranking


def _standings(tournament: Tournament, criterion: str, unrated: Sequence[RankedVariant]) -> Standings:
    results, dropped = tournament.results(criterion), tournament.dropped[criterion]
    found, names = ratings(results, len(unrated)), [variant.name for variant in unrated]
    # The race has shown no order among the dropped, and equal ratings show none either.
    order = sorted(
        range(len(names)),
        key=lambda each: (each in dropped, 0 if each in dropped else -found.values[each], names[each]),
    )
    variants = [
        unrated[each].model_copy(
            update={"dropped": True}
            if each in dropped
            else {"rating": float(found.values[each]), "rating_interval": found.interval(each)}
        )
        for each in order
    ]
    evidence, gate = tournament.evidence(criterion), tournament.gate(criterion)
    if gate.decision == "pass":
        best = best_of(results, len(names), order[0], dropped)
    else:
        # Until the judge is shown to be sound, nothing tells the variants apart.
        best = set() if gate.decision == "judge_unreliable" else set(order)
    cells = dict(_cells(tournament, results, names))
    beats = {
        sides for sides, cell in cells.items() if cell.win_rate_interval and cell.win_rate_interval[0] > 0.5
    }
    figures = measure(evidence.scope.counted, evidence.rules.policy)
    return Standings(
        variants=variants,
        best=[names[each] for each in order if each in best],
        head_to_head=[cells[row, column] for row in order for column in order if row != column],
        circle=[names[each] for each in circle(beats)],
        gate=gate,
        cases=len(set[str]().union(*results.values())),
        pairs=figures.pairs,
        flip_rate=figures.flip_rate,
        slot_a_share=figures.slot_a_share,
    )


def _cells(
    tournament: Tournament, results: Results, names: Sequence[str]
) -> Iterator[tuple[Sides, HeadToHead]]:
    for (first, second), meeting in tournament.meetings.items():
        scores, run = results[first, second], meeting.work.run
        method = t_interval if meeting.is_complete else lambda cases: stopped_interval(cases, 1)
        won = estimate(Counter((score, 1) for score in scores.values()), method)
        for (variant, opponent), rate in (((second, first), won), ((first, second), _opposite(won))):
            yield (
                (variant, opponent),
                HeadToHead(
                    variant=names[variant],
                    opponent=names[opponent],
                    run=run.id if run.result else None,
                    cases=len(scores),
                    win_rate=rate,
                ),
            )


def _opposite(rate: Estimate) -> Estimate:
    if rate.value is None or rate.interval is None:
        return rate
    return Estimate(1 - rate.value, (1 - rate.interval[1], 1 - rate.interval[0]))
