from typing import Annotated

from typer import Option

from bothways.cli import options
from bothways.cli.show import show_receipt


def push(
    run: options.RunName = "latest",
    name: options.Name = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would be written.")] = False,
    policy: options.Policy = None,
    out: options.Out = None,
    assignments: options.Assignments = None,
) -> None:
    """Write a stored run's scores to its platform, with no judge call. Exits 0 once all are confirmed."""
    from bothways.pipeline import stored_run
    from bothways.platforms.push import push as push_scores

    with stored_run(run, options.arguments(assignments, name=name, policy=policy, out=out)) as (
        view,
        settings,
    ):
        for receipt in push_scores([view], settings, dry_run=dry_run):
            show_receipt(receipt)
