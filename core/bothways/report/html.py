"""Pages of one file each. Their policy lets only their own style and script run, and nothing load."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import cache
from hashlib import sha256
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bothways.gate.checks import percent
from bothways.report import assets, filters, markup, wording
from bothways.report.browser import EmbeddedPairs
from bothways.report.document import ONE_ORDER, compose
from bothways.report.matchup import Matchup
from bothways.report.model import Report
from bothways.report.overview import Overview, Rate, counting
from bothways.report.printable import printable
from bothways.report.view import RunView

_MOST_ROWS = 500
_PLACE_OF_TEXTS = Markup("<!-- texts -->")
_STYLE = (*assets.VIEWER_STYLE, "style.css")
_SCRIPT = (*assets.VIEWER_SCRIPT, "sorting.js", "browser/filters.js", "browser/pair.js", "browser/list.js")


def load_report_page() -> None:
    """Compiling its templates takes a tenth of a small run's time."""
    for name in ("report", "base", "parts", "pairs"):
        _environment().get_template(f"{name}.html.jinja")


def report_page(view: RunView) -> Iterator[bytes]:
    pairs = EmbeddedPairs([Matchup(view)], filters.report_controls(view), list(view.criteria))
    view.will_read(row.place for _, row in pairs.chosen if not row.skipped)
    return filled_page(
        "report.html",
        document=compose(view.report),
        criteria={name: compose(own.report) for name, own in view.criteria.items()},
        pairs=pairs,
    )


def overview_page(overview: Overview, link_to: Callable[[Report], str | None]) -> Iterator[bytes]:
    """`link_to` gives the address of a run's own page, if it has one."""
    return filled_page("compare.html", overview=overview, link_to=link_to)


def filled_page(name: str, **values: Any) -> Iterator[bytes]:
    """In UTF-8. The texts of `pairs` are nearly all of a page, so they pass the template by and stay bytes."""
    for piece in _environment().get_template(f"{name}.jinja").generate(values):
        if piece == _PLACE_OF_TEXTS:
            yield from values["pairs"].texts()
        else:
            yield piece.encode()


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
        link=markup.link,
        cell=markup.cell,
        sentence=markup.sentence,
        source_hash=_source_hash,
    )
    environment.globals.update(
        style=assets.joined(*_STYLE),
        script=assets.joined(*_SCRIPT),
        estimate=wording.estimate,
        Rate=Rate,
        counting=counting,
        ONE_ORDER=ONE_ORDER,
        MOST_ROWS=_MOST_ROWS,
        PLACE_OF_TEXTS=_PLACE_OF_TEXTS,
    )
    return environment


def _source_hash(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
