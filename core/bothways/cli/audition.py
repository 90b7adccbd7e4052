from typing import Annotated

from typer import Argument, Exit, Option

from bothways.cli import options
from bothways.cli.guard import say
from bothways.errors import GateError

_FILE = "audition.json"


def audition(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="The pairs, as `run` takes them.")],
    judge: Annotated[
        list[str] | None, Option("--judge", metavar="JUDGE", help="A judge to try, as for `run`. Repeatable.")
    ] = None,
    sample: Annotated[
        int, Option(metavar="CASES", min=1, help="How many cases each judge sees, labelled ones first.")
    ] = 100,
    baseline: options.Baseline = None,
    candidate: Annotated[str | None, Option(metavar="NAME", help="Which is the candidate.")] = None,
    columns: options.Columns = None,
    pair_by: options.PairBy = None,
    input_field: options.InputField = None,
    output_field: options.OutputField = None,
    context: options.Context = None,
    trajectory: options.Trajectory = None,
    label_values: options.LabelValues = None,
    label_score: options.LabelScore = None,
    criteria: options.Criteria = None,
    rubric: options.Rubric = None,
    rubric_file: options.RubricFile = None,
    template: options.Template = None,
    judge_version: options.JudgeVersion = None,
    concurrency: options.Concurrency = None,
    max_calls: options.MaxCalls = None,
    max_cost: options.MaxCost = None,
    cache: options.Cache = None,
    seed: options.Seed = None,
    dry_run: options.DryRun = False,
    out: options.Out = None,
    assignments: options.Assignments = None,
) -> None:
    """Try several judges and their panels on one sample, and recommend one. Exits 1 if none is sound."""
    flags = dict(locals())
    from bothways.api.audition import prepared
    from bothways.cli.show import show_forecast
    from bothways.pipeline import Pipeline
    from bothways.report.audition import audition_sections, settings_line
    from bothways.report.files import write_json
    from bothways.report.terminal import print_sections
    from bothways.settings import load_settings
    from bothways.store.database import open_store

    # An audition makes its calls directly, so it pays the full price whatever bothways.toml says of batches.
    settings = load_settings(**options.arguments(**flags) | {"batch": False})
    path = settings.out / _FILE
    with open_store(settings.home) as store:
        pipeline = Pipeline(store, settings.for_dry_run() if dry_run else settings)
        if not dry_run:
            path.unlink(missing_ok=True)
        with prepared(pipeline, sources, sample) as ready:
            if dry_run:
                return show_forecast(ready.forecast())
            found = pipeline.wait(ready.held(progress=settings.progress))
    write_json(found, path)
    print_sections(audition_sections(found))
    if found.recommended:
        say(f"Put this in bothways.toml:\n{settings_line(found.recommended)}")
    say(f"{found.judge_calls:,} judge calls; {found.usage.reused:,} verdicts reused. Wrote {path}.")
    if not found.recommended:
        raise Exit(GateError.exit_status)
    return None
