import json
from typing import Annotated

from typer import Option

from bothways.cli import options
from bothways.cli.guard import say
from bothways.cli.show import exit_by_decision


def gate(
    run: options.RunName = "latest",
    policy: options.Policy = None,
    release: options.Release = None,
    margin: options.Margin = None,
    as_json: Annotated[bool, Option("--json", help="Print the report as in bias_report.json.")] = False,
    assignments: options.Assignments = None,
) -> None:
    """Print a stored run's checks, and exit by the decision. Writes nothing."""
    from bothways.pipeline import stored_run
    from bothways.report.terminal import print_checks

    with stored_run(run, options.arguments(assignments, policy=policy, release=release, margin=margin)) as (
        view,
        _,
    ):
        report = view.report
    if as_json:
        # Escaped to ASCII, so that any terminal and any reader of the pipe gets the same JSON.
        say(json.dumps(report.model_dump(mode="json"), indent=2))
    else:
        print_checks(report)
    exit_by_decision([report])
