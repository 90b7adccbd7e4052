"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

from collections.abc import Callable
from typing import Annotated

import typer

from bothways.cli import (
    audition,
    calibrate,
    compare,
    drift,
    explain,
    gate,
    init,
    merge,
    prune,
    push,
    rank,
    report,
    review,
    run,
    runs,
)
from bothways.cli.command import Command, StartsRun
from bothways.cli.guard import guarded
from bothways.garbage import whole_process

app = typer.Typer(
    help="Judge two variants of an LLM app in both orders, measure the judge's bias, and gate on the result.",
    epilog="Exit status: 0 pass; 1 any other decision; 2 bad usage or input; 3 incomplete.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # Typer's tracebacks can print local variables, keys among them.
    pretty_exceptions_enable=False,
)

COMMANDS: list[Callable[..., None]] = [
    run.run,
    rank.rank,
    report.report,
    gate.gate,
    explain.explain,
    push.push,
    review.review,
    audition.audition,
    calibrate.calibrate,
    drift.drift,
    compare.compare,
    merge.merge,
    runs.runs,
    prune.prune,
    init.init,
]
for command in COMMANDS:
    app.command(cls=StartsRun if command in (run.run, rank.rank, merge.merge) else Command)(guarded(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"bothways {version('bothways')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    with whole_process():
        app(prog_name="bothways")
