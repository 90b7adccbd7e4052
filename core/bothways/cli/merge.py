from pathlib import Path
from typing import Annotated

from typer import Argument

from bothways.cli import options
from bothways.cli.show import exit_by_decision, show_receipt, show_report
from bothways.cli.starting import new_run


def merge(
    shards: Annotated[
        list[Path], Argument(metavar="SHARD...", help="Shard files, or folders that hold them.")
    ],
    push: options.Push = False,
    out: options.Out = None,
    formats: options.Formats = None,
    assignments: options.Assignments = None,
) -> None:
    """Join the parts from `run --shard` into one run, report, and exit by the decision."""
    from bothways.runs.assess import assess
    from bothways.runs.comparison import publish
    from bothways.runs.push import push as push_scores
    from bothways.runs.shards import merge_shards
    from bothways.settings import load_settings

    given = options.arguments(assignments, out=out, formats=formats)
    with new_run(given) as (store, run):
        settings = load_settings(**given)
        merge_shards(shards, store, run)
        view = publish(assess(store, run), settings.out, settings)
        show_report(view)
        if push:
            show_receipt(push_scores(view, settings))
    exit_by_decision([view.report])
