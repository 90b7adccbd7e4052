"""The report's first screen as a piece of HTML, for a notebook. It has no script and takes the notebook's style."""

from collections.abc import Iterable, Iterator
from html import escape

from bothways.report.document import ONE_ORDER, compose
from bothways.report.model import Report
from bothways.report.printable import printable
from bothways.report.wording import Section, Table

_COLOURS = {"pass": "#2e9e5b", "fail": "#d6453d", "judge_unreliable": "#d6453d"}


def compact_html(report: Report) -> str:
    document = compose(report)
    checks = [[check.mark, check.detail] for check in document.checks if check.notable or check.blocks]
    sections = [
        Section(document.decision_line, [*document.conclusion, document.next_step]),
        *document.leading,
        Section(document.tally, [document.sample, *document.on_result, f"{ONE_ORDER}: {document.one_order}"]),
        Section(
            document.trust, [f"{document.judge}.", *document.on_judge], [Table(["Result", "Finding"], checks)]
        ),
        *([Section("Notes", document.remarks)] if document.remarks else []),
    ]
    colour = _COLOURS.get(document.decision, "#c98a00")
    # Without these classes, Jupyter would typeset whatever stands between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="border-left:4px solid {colour};padding-left:12px">'
        f"{''.join(piece for section in sections for piece in _section(section))}"
        f"<p><small>{_text(f'Run {report.run}: {document.spending}')}</small></p></div>"
    )


def _section(section: Section) -> Iterator[str]:
    yield f"<p><b>{_text(section.title)}</b><br>{_text(' '.join(section.sentences))}</p>"
    for table in section.tables:
        yield f"<table>{_row(table.header, 'th')}{''.join(_row(row, 'td') for row in table.rows)}</table>"


def _row(cells: Iterable[str], tag: str) -> str:
    return (
        "<tr>" + "".join(f'<{tag} style="text-align:left">{_text(cell)}</{tag}>' for cell in cells) + "</tr>"
    )


def _text(text: str) -> str:
    return escape(printable(text))
