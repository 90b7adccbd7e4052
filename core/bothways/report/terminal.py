"""The report on one screen."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import typer

from bothways.gate.checks import Check, percent
from bothways.printable import printable
from bothways.report.model import Report
from bothways.report.summary import ONE_ORDER, RESULTS, Summary
from bothways.report.wording import aligned, estimate, span

# One line of 24 goes to the prompt.
_SCREEN_LINES = 23
_WIDEST = 100
_RATES = {"flip_rate": "Flip rate", "slot_a_share": "Slot-A share", "invalid_rate": "Invalid pairs"}
_COLOURS = {"pass": "green", "fail": "red", "judge_unreliable": "red"}


def print_report(report: Report, folder: Path | None = None) -> None:
    """Colour goes only to a terminal."""
    summary = Summary(report)
    colour = _COLOURS.get(report.gate.decision, "yellow")
    blocks = [
        _block(summary.title, [f"{summary.sample} {summary.judge}"]),
        _block(summary.trust, [summary.limits], table=_checks(summary)),
        _block(summary.tally, [summary.win_rate, summary.policy]),
        _block(ONE_ORDER, [summary.one_order]),
        [line for remark in summary.remarks for line in wrapped(f"Note: {remark}")],
        _block(summary.decision, [report.gate.reason, summary.next_step], colour=colour),
        wrapped(f"Run {report.run}: {summary.spending}")
        + ([printable(f"Reports: {folder}")] if folder else []),
    ]
    blocks = [block for block in blocks if block]
    roomy = sum(len(block) + 1 for block in blocks) - 1 <= _SCREEN_LINES
    typer.echo(("\n\n" if roomy else "\n").join(map("\n".join, blocks)))


def wrapped(sentence: str, indent: str = "") -> list[str]:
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
    body = [line for sentence in sentences if sentence for line in wrapped(sentence, "  ")]
    return [*(typer.style(line, bold=True, fg=colour) for line in wrapped(heading)), *table, *body]


def _checks(summary: Summary) -> Iterator[str]:
    """The three rates always; any other check only where it has something to say."""
    rates = [_rate(check, summary.report) for check in summary.judge_checks if check.name in _RATES]
    yield from (f"  {line}" for line in aligned(rates))
    for check in summary.judge_checks:
        if check.name not in _RATES and (check.name, check.result) != ("picks", "pass"):
            yield from wrapped(f"{RESULTS[check.result]}  {check.detail}", "  ")


def _rate(check: Check, report: Report) -> tuple[str, ...]:
    allowed = span(check.limit) if isinstance(check.limit, tuple) else f"up to {percent(check.limit)}"
    value = estimate(check.value, getattr(report, f"{check.name}_interval"))
    return RESULTS[check.result], _RATES[check.name], value, f"allowed {allowed}"
