from typing import Annotated

from typer import Option

from bothways.cli import options
from bothways.cli.guard import say
from bothways.errors import InputError


def explain(
    run: options.RunName = "latest",
    judge: Annotated[
        str | None, Option(metavar="JUDGE", help="The model that writes the themes (the run's judge).")
    ] = None,
    criterion: Annotated[
        str | None, Option(metavar="NAME", help="The criterion to explain (the one that did worst).")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the calls and the cost, and make no call.")
    ] = False,
    max_calls: Annotated[int | None, Option(metavar="N", help="Stop after this many calls.")] = None,
    max_cost: Annotated[float | None, Option(metavar="USD", help="Stop before this cost.")] = None,
    out: options.Out = None,
    formats: options.Formats = None,
    assignments: options.Assignments = None,
) -> None:
    """Sort the judge's reasons for losses and wins into themes, and write the run's reports again with them."""
    from dataclasses import replace

    from bothways.api.explaining import explain as find
    from bothways.blocking import run_blocking
    from bothways.pipeline import stored_run, write_view
    from bothways.report import why
    from bothways.report.details import spending
    from bothways.report.files import folder_of, formats_in, refuse_to_replace
    from bothways.report.terminal import print_sections

    given = options.arguments(
        assignments, judge=judge, max_calls=max_calls, max_cost=max_cost, out=out, formats=formats
    )
    with stored_run(run, given) as (view, settings):
        if criterion and criterion not in view.criteria:
            known = (
                f"Its criteria are {', '.join(view.criteria)}" if view.criteria else "Leave out --criterion"
            )
            raise InputError(f"Run {view.run.id} has no criterion {criterion!r}. {known}.")
        folder = folder_of(view.run.id, settings.out)
        refuse_to_replace(folder)
        themes, usage = run_blocking(
            find(view.of(criterion or view.blocking_criterion), settings, dry_run=dry_run)
        )
        if dry_run:
            say(f"Dry run: explaining would take about {spending(usage, usage.calls)} No call was made.")
            return
        view.run.themes = themes.model_dump_json()
        view.store.runs.save(view.run)
        view = replace(view, report=view.report.model_copy(update={"themes": themes}))
        # A format that is left as it was would show the report without its themes, or another run's.
        kept = settings.model_copy(update={"formats": [*settings.formats, *formats_in(folder)]})
        write_view(view, folder, kept)
    print_sections([why.themes(themes)])
    say(f"Spent: {spending(usage, usage.calls)}\nReports: {folder}")
