from typing import Annotated

from typer import Argument

from bothways.cli import options

_RUNS = "Stored runs by id, bias_report.json files, or folders that hold such files at any depth."


def compare(
    runs: Annotated[list[str], Argument(metavar="RUN...", help=_RUNS)], out: options.Out = None
) -> None:
    """Show runs side by side, as a table and as compare.html. Exits 0 whatever their decisions."""
    from bothways.report.comparing import write_comparison
    from bothways.report.terminal import print_overview
    from bothways.settings import load_settings

    settings = load_settings(out=out)
    print_overview(*write_comparison(runs, settings.home, settings.out))
