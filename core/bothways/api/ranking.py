"""`rank`: every variant against every other."""

from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean, median
from typing import Unpack

from bothways.api.keywords import Keywords
from bothways.errors import InputError
from bothways.measure.estimate import Estimate
from bothways.pairs.pair import Skipped
from bothways.pairs.render import digest
from bothways.pipeline import JudgeChoice, Pipeline, started, write_view
from bothways.platforms.push import deliver
from bothways.platforms.ranking_push import check_ranking_push, ranking_pushes
from bothways.platforms.sources import Chosen, Matchup, Source, every_variant, named_among
from bothways.report.assess import assess
from bothways.report.ranking import RankedVariant, Ranking
from bothways.report.ranking_files import write_ranking
from bothways.report.standings import ranking_of
from bothways.report.view import RunView
from bothways.store.records import Run
from bothways.swap.judging import schedule_for
from bothways.swap.matchups import Fixture
from bothways.swap.tournament import Tournament, play

# Each variant is paired with every other, and this many make 435 match-ups.
MOST_VARIANTS = 30


def rank(
    *sources: Source, judge: JudgeChoice = None, push: bool = False, **settings: Unpack[Keywords]
) -> Ranking:
    """Judge every variant of the sources against every other, in both orders, and return the ranking.

    The arguments are those of `compare`. With `early_stop`, the variants race. With `baseline`, the best of
    the others is gated against it. Check `ranking.passed` before you rely on `ranking.best`.
    """
    named = judge if isinstance(judge, str) else None
    with started({**settings, "judge": named}, sources, always_writes=False) as (pipeline, first, out):
        pipeline.chosen_judge = judge
        return rank_sources(pipeline, first, sources, out=out, push=push)


def rank_sources(
    pipeline: Pipeline,
    placeholder: Run,
    sources: Sequence[Source],
    *,
    out: Path | None,
    push: bool,
    show: Callable[[Ranking], None] = lambda _: None,
) -> Ranking:
    """`placeholder` is the pipeline's reserved run. Until the end, it keeps `latest` from meaning an older pass."""
    variants, fixtures = plan_ranking(pipeline, sources, push=push)
    store, settings = pipeline.store, pipeline.settings
    assert pipeline.judge
    tournament: Tournament = pipeline.wait(
        play(
            pipeline.judge, store, settings, fixtures, pipeline.progress, has_baseline=bool(settings.baseline)
        )
    )
    views = _finished_views(pipeline, tournament)
    unrated = [_unrated(number, variant, fixtures) for number, variant in enumerate(variants)]
    ranking = ranking_of(tournament, unrated, [view.report for view in views])
    if gated := next((view for view in views if view.run is tournament.gated_run), None):
        ranking.against_baseline = write_view(gated, out, settings).report
    if gated or not settings.baseline:
        store.runs.discard(placeholder)
    if out:
        write_ranking(ranking, views, out)
    show(ranking)
    if push:
        stored = [variant.stored() for variant in variants]
        pushes = ranking_pushes(
            tournament, ranking, stored, views[0].report, settings.score_prefix, settings.out
        )
        for receipt in deliver(pushes, settings, "The same command finishes it, from the stored verdicts."):
            pipeline.announce(receipt)
    return ranking


def plan_ranking(
    pipeline: Pipeline, sources: Sequence[Source], *, push: bool
) -> tuple[list[Chosen], list[Fixture]]:
    """The variants, any baseline first, and a run for each match-up. All input is checked before any call."""
    _refuse_conflicts(pipeline)
    settings = pipeline.settings
    # A baseline takes part even where --variant does not name it.
    chosen = (
        [*settings.variants, settings.baseline]
        if settings.variants and settings.baseline
        else settings.variants
    )
    variants = every_variant(sources, settings.model_copy(update={"costs": True, "variants": chosen}))
    if not 2 <= len(variants) <= MOST_VARIANTS:
        raise InputError(
            f"A ranking takes 2 to {MOST_VARIANTS} variants, and the sources hold {len(variants)}. "
            + ("Add a source." if len(variants) < 2 else "Choose some with --variant.")
        )
    if settings.baseline:
        baseline = named_among(variants, settings.baseline)
        variants.sort(key=lambda variant: variant is not baseline)
    reversed_runs: list[Run] = []
    fixtures = [
        _fixture(pipeline, variants, sides, reversed_runs) for sides in combinations(range(len(variants)), 2)
    ]
    pipeline.store.runs.discard(*reversed_runs)
    if not any(next(pipeline.store.pairs.texts(each.run), None) for each in fixtures):
        raise InputError(
            "No two variants answered the same case. Run them on the same cases, and rank again."
        )
    _refuse_thin_variants(pipeline, variants, fixtures)
    if push:
        check_ranking_push(
            pipeline.store,
            [variant.stored() for variant in variants],
            fixtures,
            settings,
            is_race=settings.early_stop,
        )
    return variants, fixtures


def _refuse_thin_variants(
    pipeline: Pipeline, variants: Sequence[Chosen], fixtures: Sequence[Fixture]
) -> None:
    """The others' cases must not vouch for a variant that met them on a few."""
    cases: list[set[str]] = [set() for _ in variants]
    for each in fixtures:
        met = {pair.case for pair in pipeline.store.pairs.judged(each.run)}
        met |= {row.case for row in (*each.skipped, *each.skipped_in_reverse) if row.unanswered}
        for side in each.sides:
            cases[side] |= met
    needed = pipeline.settings.min_cases
    for variant, own in zip(variants, cases, strict=True):
        if len(own) < needed <= max(map(len, cases)):
            raise InputError(
                f"{variant.name} meets the others on {len(own):,} cases, and a ranking needs {needed:,}. "
                "Run it on the same cases, or choose the others with --variant."
            )


def _refuse_conflicts(pipeline: Pipeline) -> None:
    if pipeline.judge is None:
        raise InputError("A ranking needs a judge to call, not `recorded`. Name one with --judge.")
    if pipeline.settings.swap_sample:
        raise InputError(
            "A ranking judges each pair in both orders. Use --early-stop in place of `swap_sample`."
        )
    schedule_for(pipeline.settings, None, recorded=False)


def _fixture(
    pipeline: Pipeline, variants: Sequence[Chosen], sides: tuple[int, int], reversed_runs: list[Run]
) -> Fixture:
    """Adds to `reversed_runs` any run that it needed only for a moment."""
    first, second = (variants[side] for side in sides)
    run, skipped = _planned(pipeline, Matchup(first, second), len(variants) - 1)
    assert run.plan
    # Each match-up takes the cases in an order of its own, so that a short race shows the judge many cases.
    run.plan.seed = int(digest(str(run.plan.seed), *sorted([first.name, second.name]))[:8], 16)
    in_reverse: list[Skipped] = []
    # Pairing marks only the candidate's failures as losses, so the first side's are found by exchanging them.
    if any(row.side == "candidate" for row in skipped):
        reverse, in_reverse = _planned(pipeline, Matchup(second, first), 1)
        reversed_runs.append(reverse)
    return Fixture(sides, run, skipped, in_reverse)


def _planned(pipeline: Pipeline, matchup: Matchup, candidates: int) -> tuple[Run, list[Skipped]]:
    # A run of its own, which leaves the placeholder as it is.
    pipeline.reserve()
    run = pipeline.plan(matchup, candidates=candidates, not_latest=True, may_be_empty=True)
    return run, list(pipeline.store.pairs.skipped(run))


def _finished_views(pipeline: Pipeline, tournament: Tournament) -> list[RunView]:
    views, unreached = [], []
    for meeting in tournament.meetings.values():
        run = meeting.work.run
        if (result := tournament.result_of(meeting)) is None:
            unreached.append(run)
            continue
        meeting.work.plan.not_latest = run is not tournament.gated_run
        pipeline.finish(run, result)
        views.append(assess(pipeline.store, run, judge_calls=result.usage.calls))
    pipeline.store.runs.discard(*unreached)
    return views


def _unrated(number: int, variant: Chosen, fixtures: Sequence[Fixture]) -> RankedVariant:
    failed = {
        row.case
        for each in fixtures
        for side, skipped in zip(each.sides, (each.skipped_in_reverse, each.skipped), strict=True)
        for row in skipped
        if side == number and row.unanswered
    }
    costs = [output.cost for output in variant.outputs if output.cost is not None]
    latencies = [output.latency for output in variant.outputs if output.latency is not None]
    return RankedVariant(
        **variant.stored().model_dump(include={"name", "platform", "source"}),
        rating=Estimate(),
        dropped=False,
        unanswered=len(failed),
        cost=fmean(costs) if costs else None,
        latency=median(latencies) if latencies else None,
    )
