"""The report on one screen."""

from pathlib import Path

from bothways.report.model import Report


def print_report(report: Report, folder: Path | None = None) -> None:
    print(report.gate.decision, report.gate.reason, report.gate.next_step)
