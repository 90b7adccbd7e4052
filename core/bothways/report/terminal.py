"""The report on one screen."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer

from bothways.report.document import ONE_ORDER, Document, compose
from bothways.report.model import Report
from bothways.report.overview import Overview
from bothways.report.printable import printable
from bothways.report.several import compose_several
from bothways.report.wording import Section, Table, aligned

# One line of 24 goes to the prompt.
_SCREEN_LINES = 23
_WIDEST = 100
_COLOURS = {"pass": "green", "fail": "red", "judge_unreliable": "red"}


def print_report(report: Report, folder: Path | None = None) -> None:
    """Colour goes only to a terminal."""
    document = compose(report)
    # The judge's failed checks already stand at the top.
    repeated = document.decision == "judge_unreliable" and not report.criteria
    conclusion = document.conclusion[: -1 if repeated else None]
    blocks = [
        _block(document.title, [document.sample, document.judge]),
        _block(document.trust, [document.limits, *document.on_judge], table=_judge_checks(document)),
        _block(document.tally, document.on_result),
        _block(ONE_ORDER, [document.one_order]),
        *map(_section, document.leading),
        _notes(document.remarks),
        _decision(document, conclusion),
        _wrapped(f"Run {report.run}: {document.spending}")
        + ([printable(f"Reports: {folder}")] if folder else []),
    ]
    blocks = [block for block in blocks if block]
    if sum(map(len, blocks)) == _SCREEN_LINES + 1 and len(footer := " ".join(blocks[-1])) <= _width():
        blocks[-1] = [footer]
    roomy = sum(len(block) + 1 for block in blocks) - 1 <= _SCREEN_LINES
    _echo(("\n\n" if roomy else "\n").join(map("\n".join, blocks)))


def print_several(reports: Sequence[Report]) -> None:
    several = compose_several(reports)
    line = typer.style(several.decision_line, bold=True, fg=_COLOURS.get(several.decision, "yellow"))
    _echo("\n".join(["", *_section(several.section), line]))


def print_sections(sections: Iterable[Section]) -> None:
    _echo("\n\n".join("\n".join(_section(section)) for section in sections))


def print_checks(report: Report) -> None:
    """Every check, with the figures on which the decision was made."""
    document = compose(report)
    lines = [
        f"Run {report.run}: {document.title[0].lower()}{document.title[1:]}",
        *(f"{check.result:<10}{check.name}: {check.detail}" for check in document.checks),
        *(
            sentence
            for section in document.leading
            if section.key == "losses"
            for sentence in section.sentences
        ),
        *(document.tally, *document.on_result, *(f"Note: {remark}" for remark in document.remarks)),
    ]
    _echo("\n".join([*map(printable, lines), *_decision(document, document.conclusion[:-1])]))


def _echo(text: str) -> None:
    """A character that the terminal's encoding lacks is spelt out, so that a name cannot end the command."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def _decision(document: Document, conclusion: Sequence[str]) -> list[str]:
    """The first line is never wrapped, so that a search of a log finds the decision with both names."""
    line = typer.style(
        printable(document.decision_line), bold=True, fg=_COLOURS.get(document.decision, "yellow")
    )
    return [line, *_wrapped(" ".join(conclusion), "  "), *_wrapped(document.next_step, "  ")]


def _section(section: Section) -> list[str]:
    rows = [line for table in section.tables for line in _indented([table.header, *table.rows])]
    return [*_block(section.title, section.sentences), *map(printable, rows)]


def _width() -> int:
    return max(min(shutil.get_terminal_size().columns, _WIDEST), 40)


def _wrapped(sentence: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(sentence),
        _width(),
        initial_indent=indent,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _block(heading: str, sentences: Iterable[str | None], table: Iterable[str] = ()) -> list[str]:
    body = [line for sentence in sentences if sentence for line in _wrapped(sentence, "  ")]
    return [*(typer.style(line, bold=True) for line in _wrapped(heading)), *table, *body]


def _judge_checks(document: Document) -> Iterator[str]:
    shown = [check for check in document.checks if check.notable]
    yield from _indented([(check.mark, check.label, *check.figures) for check in shown if check.figures])
    for check in shown:
        if not check.figures:
            yield from _wrapped(f"{check.mark}  {check.detail}", "  ")


def print_overview(overview: Overview, page: Path) -> None:
    blocks = [_block(each.title, each.sentences, _captioned(*each.tables)) for each in overview.sections]
    blocks.append([*_notes(overview.notes), printable(f"Page: {page}")])
    _echo("\n\n".join(map("\n".join, blocks)))


def _captioned(table: Table) -> Iterator[str]:
    """Each row's first cell gets a line of its own, so that the others fit 80 columns."""
    header, *lines = _indented([("", *row[1:]) for row in (table.header, *table.rows)])
    yield header
    for row, line in zip(table.rows, lines, strict=True):
        yield from (*_wrapped(row[0], "  "), line)


def _indented(rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"  {line}" for line in aligned(rows)]


def _notes(remarks: Iterable[str]) -> list[str]:
    return [line for remark in remarks for line in _wrapped(f"Note: {remark}")]
