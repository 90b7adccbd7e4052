"""The report on one screen."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer

from bothways.gate.checks import Check, percent
from bothways.printable import printable
from bothways.report.findings import on_judge, on_win_rate
from bothways.report.model import Report
from bothways.report.overview import Overview, platforms, variants
from bothways.report.summary import ONE_ORDER, RESULTS, Summary
from bothways.report.wording import Table, aligned, count, estimate, excerpt, span

# One line of 24 goes to the prompt.
_SCREEN_LINES = 23
_WIDEST = 100
_PLOT_WIDTH = 21
_RATES = {"flip_rate": "Flip rate", "slot_a_share": "Slot-A share", "invalid_rate": "Invalid pairs"}
_COLOURS = {"pass": "green", "fail": "red", "judge_unreliable": "red"}


def print_report(report: Report, folder: Path | None = None) -> None:
    """Colour goes only to a terminal."""
    summary = Summary(report)
    colour = _COLOURS.get(report.gate.decision, "yellow")
    # The failed checks already stand at the top.
    reason = None if report.gate.decision == "judge_unreliable" else report.gate.reason
    blocks = [
        _block(summary.title, [summary.sample, summary.judge]),
        _block(summary.trust, [summary.limits, *on_judge(report)], table=_checks(summary)),
        _block(summary.tally, [summary.win_rate, summary.policy, *on_win_rate(report)]),
        _block(ONE_ORDER, [summary.one_order]),
        _notes(summary.remarks),
        _block(summary.decision, [reason, summary.next_step], colour=colour),
        _wrapped(f"Run {report.run}: {summary.spending}")
        + ([printable(f"Reports: {folder}")] if folder else []),
    ]
    blocks = [block for block in blocks if block]
    roomy = sum(len(block) + 1 for block in blocks) - 1 <= _SCREEN_LINES
    typer.echo(("\n\n" if roomy else "\n").join(map("\n".join, blocks)))


def _wrapped(sentence: str, indent: str = "") -> list[str]:
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    return textwrap.wrap(
        printable(sentence),
        max(width, 40),
        initial_indent=indent,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _block(
    heading: str, sentences: Iterable[str | None], table: Iterable[str] = (), colour: str | None = None
) -> list[str]:
    body = [line for sentence in sentences if sentence for line in _wrapped(sentence, "  ")]
    return [*(typer.style(line, bold=True, fg=colour) for line in _wrapped(heading)), *table, *body]


def _checks(summary: Summary) -> Iterator[str]:
    """The three rates always; any other check only where it has something to say."""
    rates = [_rate(check, summary.report) for check in summary.judge_checks if check.name in _RATES]
    yield from _indented(rates)
    for check in summary.judge_checks:
        if check.name not in _RATES and (check.name, check.result) != ("picks", "pass"):
            yield from _wrapped(f"{RESULTS[check.result]}  {check.detail}", "  ")


def _rate(check: Check, report: Report) -> tuple[str, ...]:
    allowed = span(check.limit) if isinstance(check.limit, tuple) else f"up to {percent(check.limit)}"
    value = estimate(check.value, getattr(report, f"{check.name}_interval"))
    return RESULTS[check.result], _RATES[check.name], value, f"allowed {allowed}"


def print_overview(overview: Overview, page: Path) -> None:
    header = ("Run", "0%".ljust(_PLOT_WIDTH - 4) + "100%", "Win rate", "Flip rate", "Decision")
    blocks = [
        _block(group.title, [group.trend], _captioned(Table(header, [*map(_run_row, group.runs)])))
        for group in overview.groups
    ]
    blocks += [_block(section.title, [], _captioned(*section.tables)) for section in overview.judges]
    blocks.append([*_notes(overview.notes), printable(f"Page: {page}")])
    typer.echo("\n\n".join(map("\n".join, blocks)))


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


def _run_row(run: Report) -> tuple[str, ...]:
    about = f"{excerpt(run.run)}, {platforms(run)}: {variants(run)}, {count(run.cases, 'case')}"
    return (
        about,
        _plot(run),
        estimate(run.win_rate, run.win_rate_interval),
        percent(run.flip_rate),
        run.gate.decision,
    )


def _plot(run: Report) -> str:
    """The interval as "=", the release line as "|" and the win rate as "o"."""
    low, high = (round(end * (_PLOT_WIDTH - 1)) for end in run.win_rate_interval or (1, 0))
    marks = {
        round(share * (_PLOT_WIDTH - 1)): mark
        for share, mark in ((run.rules.line, "|"), (run.win_rate, "o"))
        if share is not None
    }
    return "".join(marks.get(at, "=" if low <= at <= high else ".") for at in range(_PLOT_WIDTH))
