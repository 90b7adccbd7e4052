from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from bothways.cli import options

if TYPE_CHECKING:
    from bothways.report.model import Report

_RUNS = "Stored runs by id, bias_report.json files, or folders that hold such files at any depth."


def compare(
    runs: Annotated[list[str], Argument(metavar="RUN...", help=_RUNS)], out: options.Out = None
) -> None:
    """Show runs side by side, as a table and as compare.html. Exits 0 whatever their decisions."""
    from bothways.report.files import read_reports, write_text
    from bothways.report.html import overview_page
    from bothways.report.overview import Overview
    from bothways.report.terminal import print_overview
    from bothways.settings import load_settings

    settings = load_settings(out=out)
    page = settings.out / "compare.html"
    page.unlink(missing_ok=True)
    overview = Overview(
        report
        for name in runs
        for report in (read_reports(Path(name)) if _is_path(name) else [_stored(name, settings.home)])
    )
    write_text(page, overview_page(overview))
    print_overview(overview, page)


def _is_path(name: str) -> bool:
    """No run id holds a dot or a slash."""
    return Path(name).exists() or not name.replace("-", "").isalnum()


def _stored(name: str, home: Path) -> "Report":
    from bothways.report.assess import assess
    from bothways.report.model import Report
    from bothways.store.database import open_store

    with open_store(home) as store:
        run = store.runs.find(name)
        return Report.model_validate_json(run.report) if run.report else assess(store, run).report
