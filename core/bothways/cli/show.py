"""What several commands print."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from bothways.cli.guard import say
from bothways.errors import GateError

if TYPE_CHECKING:
    from bothways.platforms.adapter import Receipt
    from bothways.report.model import Report
    from bothways.report.view import RunView


def show_report(view: "RunView") -> None:
    from bothways.report.terminal import print_report

    print_report(view.report, view.folder)


def show_receipt(receipt: "Receipt") -> None:
    say("\n".join([*receipt.lines, *filter(None, [receipt.url])]))


def exit_by_decision(reports: Iterable["Report"]) -> None:
    if not all(report.passed for report in reports):
        raise typer.Exit(GateError.exit_status)
