"""Writes compare.html from stored runs and report files, with a link to each one's own page."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from bothways.report.assess import assess
from bothways.report.files import HTML, REPORT, read_reports, write_page
from bothways.report.html import overview_page, report_page
from bothways.report.model import Report
from bothways.report.overview import Overview
from bothways.store.database import open_store


def write_comparison(names: Sequence[str], home: Path, out: Path) -> tuple[Overview, Path]:
    page = out / "compare.html"
    page.unlink(missing_ok=True)
    found = [
        each for name in names for each in (_filed(name) if _is_path(name) else [_stored(name, home, out)])
    ]
    # Two reports of one run may differ, so each is known by its identity.
    links = {id(report): _address(own, out) for report, own in found if own.is_file()}
    overview = Overview(report for report, _ in found)
    write_page(page, overview_page(overview, lambda report: links.get(id(report))))
    return overview, page


def _is_path(name: str) -> bool:
    """No run id holds a dot or a slash."""
    return Path(name).exists() or not name.replace("-", "").isalnum()


def _filed(name: str) -> Iterator[tuple[Report, Path]]:
    place = Path(name)
    for path in (place.is_dir() and sorted(place.rglob(REPORT))) or [place]:
        # A report under another name is a copy, and the page beside it may be that of another run.
        page = path.with_name(HTML) if path.name == REPORT else path.with_suffix(".html")
        yield from ((report, page) for report in read_reports(path))


def _stored(name: str, home: Path, out: Path) -> tuple[Report, Path]:
    """The run as it was first reported. Later runs have replaced its page, so that is written anew."""
    with open_store(home) as store:
        run = store.runs.find(name)
        view = assess(store, run)
        if run.report:
            view = replace(view, report=Report.model_validate_json(run.report))
        page = out / "runs" / f"{run.id}.html"
        write_page(page, report_page(view))
    return view.report, page


def _address(page: Path, out: Path) -> str:
    """Relative where it can be, so that the link holds when the folders are moved together."""
    page, out = page.resolve(), out.resolve()
    if page.drive != out.drive:
        return page.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(page, out)).as_posix()))
