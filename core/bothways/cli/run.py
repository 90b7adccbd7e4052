from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bothways.cli import options
from bothways.cli.guard import say
from bothways.cli.show import exit_by_decision, show, show_forecast
from bothways.errors import InputError

if TYPE_CHECKING:
    from bothways.pipeline import Pipeline

_SOURCES = (
    "A file of pairs, promptfoo:FILE_OR_EVAL_ID, langfuse:EXPERIMENT or braintrust:PROJECT/EXPERIMENT. "
    "With several, the first is the baseline."
)


def run(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help=_SOURCES)],
    judge: options.Judges = None,
    baseline: options.Baseline = None,
    candidate: Annotated[
        list[str] | None, Option(metavar="NAME", help="Which is the candidate. Repeatable.")
    ] = None,
    policy: options.Policy = None,
    release: options.Release = None,
    margin: options.Margin = None,
    judge_version: options.JudgeVersion = None,
    criteria: options.Criteria = None,
    rubric: options.Rubric = None,
    rubric_file: options.RubricFile = None,
    template: options.Template = None,
    columns: options.Columns = None,
    pair_by: options.PairBy = None,
    category_by: options.CategoryBy = None,
    input_field: options.InputField = None,
    output_field: options.OutputField = None,
    context: options.Context = None,
    keep_thinking: Annotated[
        bool | None, Option("--keep-thinking", help="Show the judge the thinking at an output's start.")
    ] = None,
    partial: options.Partial = None,
    label_values: options.LabelValues = None,
    label_score: options.LabelScore = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Start of the window for traces and logs.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="End of that window.")] = None,
    trajectory: options.Trajectory = None,
    concurrency: options.Concurrency = None,
    timeout: Annotated[float | None, Option(help="Seconds that one request may take (180).")] = None,
    retries: Annotated[int | None, Option(help="Further attempts after a failed request (6).")] = None,
    requests_per_minute: Annotated[float | None, Option(help="Most judge calls a minute.")] = None,
    tokens_per_minute: Annotated[float | None, Option(help="Most judge tokens a minute.")] = None,
    max_calls: options.MaxCalls = None,
    max_cost: options.MaxCost = None,
    cache: options.Cache = None,
    repeats: Annotated[
        int | None, Option(metavar="K", help="Judge each order K times, to measure noise.")
    ] = None,
    controls: Annotated[
        bool | None, Option(help="Test a judge that rarely picks a side on known winners.")
    ] = None,
    early_stop: Annotated[bool | None, Option(help="Stop judging once the decision is settled.")] = None,
    swap_sample: Annotated[
        int | None, Option(metavar="CASES", help="Judge only this many cases in both orders.")
    ] = None,
    batch: Annotated[bool | None, Option(help="Use the provider's batch API; run again to collect.")] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Judge one part, for `bothways merge`.")] = None,
    seed: options.Seed = None,
    calibration: options.Calibration = None,
    push: options.Push = False,
    name: options.Name = None,
    dry_run: options.DryRun = False,
    out: options.Out = None,
    formats: options.Formats = None,
    show_losses: options.ShowLosses = None,
    progress: options.Progress = None,
    assignments: options.Assignments = None,
) -> None:
    """Judge each pair in both orders, report, and exit by the decision."""
    flags = dict(locals())
    from bothways.pipeline import Pipeline, started
    from bothways.settings import load_settings
    from bothways.store.database import open_store
    from bothways.swap.shards import parse_shard

    arguments, candidates = options.arguments(**flags | {"candidate": None}), candidate or ()
    if dry_run:
        settings = load_settings(**arguments).for_dry_run()
        with open_store(settings.home) as store:
            part = parse_shard(shard) if shard is not None else None
            _rehearse(Pipeline(store, settings, shard=part, announce=show), sources, candidates, push=push)
        return
    with started(arguments, sources, shard=shard) as (pipeline, _, folder):
        pipeline.announce = show
        if shard is None:
            views = pipeline.decide(pipeline.prepare(sources, candidates, push=push), folder, push=push)
            exit_by_decision(view.report for view in views)
        else:
            _judge_shard(pipeline, sources, candidates, push=push)


def _judge_shard(pipeline: "Pipeline", sources: list[str], candidates: Sequence[str], *, push: bool) -> None:
    from bothways.swap.shards import export_shard

    if push or len(candidates) > 1 or len(sources) > 2:
        raise InputError("A shard takes one candidate and pushes nothing. Use `bothways merge --push`.")
    (run,) = pipeline.prepare(sources, candidates)
    calls = pipeline.complete(run).usage.calls
    path = export_shard(pipeline.store, run, pipeline.settings.out)
    say(f"Wrote {path} after {calls:,} judge calls. A shard decides nothing: gate on `bothways merge`.")


def _rehearse(pipeline: "Pipeline", sources: list[str], candidates: Sequence[str], *, push: bool) -> None:
    """The scores of a push are known only where the store holds every verdict."""
    from bothways.report.assess import assess
    from bothways.swap.estimate import forecast_run

    try:
        for run in pipeline.prepare(sources, candidates, push=push):
            needed = forecast_run(pipeline.judge, pipeline.store, run, pipeline.settings, pipeline.shard)
            show_forecast(needed)
            if push and not needed.calls and not pipeline.shard:
                pipeline.complete(run)
                pipeline.push([assess(pipeline.store, run)], dry_run=True)
            elif push:
                say(f"A push would then score {needed.pairs + needed.identical:,} candidate rows.")
    finally:
        pipeline.discard_runs()
    say("Dry run: nothing was judged, decided or written.")
