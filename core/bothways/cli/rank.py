from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from bothways.cli import options
from bothways.cli.guard import say
from bothways.cli.show import show, show_forecast
from bothways.errors import GateError

if TYPE_CHECKING:
    from bothways.pipeline import Pipeline
    from bothways.report.ranking import Ranking

_SOURCES = (
    "Files, promptfoo:FILE_OR_EVAL_ID, langfuse:EXPERIMENT or braintrust:PROJECT/EXPERIMENT, in any mix."
)


def rank(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help=_SOURCES)],
    judge: options.Judges = None,
    variants: Annotated[
        list[str] | None, Option("--variant", metavar="NAME", help="Rank only these variants. Repeatable.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="Also gate the best of the other variants against this one.")
    ] = None,
    policy: options.Policy = None,
    release: options.Release = None,
    margin: options.Margin = None,
    criteria: options.Criteria = None,
    rubric: options.Rubric = None,
    rubric_file: options.RubricFile = None,
    template: options.Template = None,
    judge_version: options.JudgeVersion = None,
    columns: options.Columns = None,
    input_field: options.InputField = None,
    output_field: options.OutputField = None,
    context: options.Context = None,
    pair_by: options.PairBy = None,
    partial: options.Partial = None,
    trajectory: options.Trajectory = None,
    concurrency: options.Concurrency = None,
    max_calls: options.MaxCalls = None,
    max_cost: options.MaxCost = None,
    seed: options.Seed = None,
    calibration: options.Calibration = None,
    progress: options.Progress = None,
    early_stop: Annotated[bool | None, Option(help="Race: stop judging a variant once it is beaten.")] = None,
    cache: options.Cache = None,
    push: Annotated[bool, Option("--push", help="Write each variant's scores to its platform.")] = False,
    name: options.Name = None,
    dry_run: options.DryRun = False,
    out: options.Out = None,
    assignments: options.Assignments = None,
) -> None:
    """Rank every variant of the sources, by judging each against each in both orders."""
    flags = dict(locals())
    from bothways.api.ranking import rank_sources
    from bothways.pipeline import Pipeline, started
    from bothways.settings import load_settings
    from bothways.store.database import open_store

    arguments = options.arguments(**flags)
    if dry_run:
        settings = load_settings(**arguments).for_dry_run()
        with open_store(settings.home) as store:
            _rehearse(Pipeline(store, settings), sources, push=push)
        return
    with started(arguments, sources) as (pipeline, first, folder):
        pipeline.announce = show

        def print_ranking(ranking: "Ranking") -> None:
            from bothways.report.ranking_text import ranking_sections
            from bothways.report.terminal import print_sections

            print_sections(ranking_sections(ranking))
            say(f"Reports: {folder}")

        if not rank_sources(pipeline, first, sources, out=folder, push=push, show=print_ranking).passed:
            raise Exit(GateError.exit_status)


def _rehearse(pipeline: "Pipeline", sources: list[str], *, push: bool) -> None:
    from bothways.api.ranking import plan_ranking
    from bothways.swap.estimate import Forecast, forecast_run

    try:
        variants, fixtures = plan_ranking(pipeline, sources, push=push)
        needed = [
            forecast_run(pipeline.judge, pipeline.store, each.run, pipeline.settings) for each in fixtures
        ]
    finally:
        pipeline.discard_runs()
    total = Forecast(cases=max(each.cases for each in needed))
    for name in ("pairs", "identical", "calls", "input_tokens", "output_tokens"):
        setattr(total, name, sum(getattr(each, name) for each in needed))
    costs = [each.cost for each in needed]
    total.cost = None if None in costs else sum(filter(None, costs))
    say(f"{len(variants)} variants make {len(fixtures)} match-ups.")
    show_forecast(total)
    say("Dry run: nothing was judged, decided or written.")
