"""Pages of one file each. Their policy lets only their own style and script run, and nothing load."""

from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bothways.gate.checks import percent
from bothways.report import assets, document, filters, wording
from bothways.report.browser import EmbeddedPairs, Matchup, embedded
from bothways.report.overview import Overview, platforms, variants
from bothways.report.printable import printable
from bothways.report.view import RunView

_MOST_ROWS = 500
_STYLE = (*assets.VIEWER_STYLE, "style.css")
_SCRIPT = (*assets.VIEWER_SCRIPT, "sorting.js", "browser/filters.js", "browser/pair.js", "browser/list.js")


def report_page(view: RunView) -> Iterator[str]:
    pairs = EmbeddedPairs([Matchup(view)])
    labelled = any(pair.best_label for pair in view.every_pair)
    controls = filters.report_controls(categories=bool(view.report.categories), labels=labelled, themes=False)
    return _page(
        "report.html",
        report=view.report,
        summary=(composed := document.compose(view.report)),
        details=composed.details(_MOST_ROWS),
        pairs=pairs,
        setup=pairs.setup(controls),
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
        percent=percent,
        printable=printable,
        excerpt=wording.excerpt,
        address=filters.address,
        embedded=lambda value: embedded(value).decode(),
        source_hash=_source_hash,
    )
    environment.globals.update(
        style=assets.joined(*_STYLE),
        script=assets.joined(*_SCRIPT),
        estimate=wording.estimate,
        ONE_ORDER=document.ONE_ORDER,
        RESULTS=document.RESULTS,
    )
    return environment


def _source_hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
