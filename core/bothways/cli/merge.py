from pathlib import Path
from typing import Annotated

from typer import Argument

from bothways.cli import options
from bothways.cli.show import exit_by_decision, show


def merge(
    shards: Annotated[
        list[Path], Argument(metavar="SHARD...", help="Shard files, or folders that hold them.")
    ],
    push: options.Push = False,
    out: options.Out = None,
    formats: options.Formats = None,
    show_losses: options.ShowLosses = None,
    assignments: options.Assignments = None,
) -> None:
    """Join the parts from `run --shard` into one run, report, and exit by the decision."""
    from bothways.pipeline import started
    from bothways.swap.shards import merge_shards

    with started(options.arguments(assignments, out=out, formats=formats, show_losses=show_losses)) as (
        pipeline,
        run,
        folder,
    ):
        pipeline.announce = show
        merge_shards(shards, pipeline.store, run)
        view = pipeline.publish(run, folder)
        if push:
            pipeline.push([view])
    exit_by_decision([view.report])
