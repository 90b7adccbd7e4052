"""What several commands print."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from bothways.cli.guard import say
from bothways.errors import GateError

if TYPE_CHECKING:
    from bothways.pipeline import Announcement
    from bothways.platforms.adapter import Receipt
    from bothways.report.model import Report
    from bothways.report.view import RunView
    from bothways.swap.estimate import Forecast


def show_report(view: "RunView") -> None:
    from bothways.report.terminal import print_report

    print_report(view.report, view.folder)


def show_receipt(receipt: "Receipt") -> None:
    say("\n".join([*receipt.lines, *filter(None, [receipt.url])]))


def show_forecast(forecast: "Forecast") -> None:
    cost = "The price is unknown." if forecast.cost is None else f"That costs about ${forecast.cost:,.4f}."
    tokens = (
        f", of about {forecast.input_tokens:,} input and {forecast.output_tokens:,} output tokens. {cost}"
    )
    say(
        f"{forecast.cases:,} cases: {forecast.pairs:,} pairs to judge and {forecast.identical:,} identical.\n"
        f"At most {forecast.calls:,} judge calls are needed{tokens if forecast.calls else '.'}"
    )


def show(result: "Announcement") -> None:
    from bothways.report.terminal import print_several
    from bothways.report.view import RunView

    if isinstance(result, RunView):
        show_report(result)
    elif isinstance(result, list):
        print_several(result)
    else:
        show_receipt(result)


def exit_by_decision(reports: Iterable["Report"]) -> None:
    if not all(report.passed for report in reports):
        raise typer.Exit(GateError.exit_status)
