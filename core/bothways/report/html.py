"""Pages of one file each. Their policy lets only their own style and script run, and nothing load."""

from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.resources import files
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bothways.gate.checks import percent
from bothways.printable import printable
from bothways.report import summary, wording
from bothways.report.browser import EmbeddedPairs, link
from bothways.report.details import details
from bothways.report.overview import Overview, platforms, variants
from bothways.report.view import RunView

_MOST_ROWS = 500


def report_page(view: RunView) -> Iterator[str]:
    return _page(
        "report.html",
        report=view.report,
        summary=summary.Summary(view.report),
        details=details(view.report, _MOST_ROWS),
        skipped=list(islice(view.skipped(), _MOST_ROWS)),
        pairs=EmbeddedPairs(view),
    )


def overview_page(overview: Overview) -> Iterator[str]:
    return _page("compare.html", overview=overview, variants=variants, platforms=platforms)


def _page(name: str, **values: Any) -> Iterator[str]:
    return _environment().get_template(f"{name}.jinja").generate(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=percent, printable=printable, excerpt=wording.excerpt, link=link, source_hash=_source_hash
    )
    environment.globals.update(
        style=_asset("style.css"),
        script=_asset("pairs.js"),
        estimate=wording.estimate,
        KINDS=wording.KINDS,
        METHOD=summary.METHOD,
        ONE_ORDER=summary.ONE_ORDER,
        RESULTS=summary.RESULTS,
    )
    return environment


def _asset(name: str) -> str:
    return (files(__package__) / "pages" / name).read_text(encoding="utf-8")


def _source_hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
