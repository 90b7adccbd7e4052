from typing import TYPE_CHECKING, Annotated

from typer import Option

from bothways.cli.guard import say

if TYPE_CHECKING:
    from bothways.store.records import Run

_HEADER = ("run", "decision", "cases", "win rate", "flip rate", "judge", "baseline -> candidate")


def runs(limit: Annotated[int, Option(min=1, help="How many to list.")] = 20) -> None:
    """List the stored runs, newest first."""
    from itertools import islice

    from bothways.settings import load_settings
    from bothways.store.database import open_store

    with open_store(load_settings().home) as store:
        rows = [_row(run) for run in islice(store.runs.newest_first(), limit)]
    if not rows:
        return say("The store holds no run. Start one with `bothways run`.")
    widths = [max(map(len, column)) for column in zip(_HEADER, *rows, strict=True)]
    for row in (_HEADER, *rows):
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    return None


def _row(run: "Run") -> tuple[str, ...]:
    from bothways.gate.checks import percent
    from bothways.report.model import Report

    plan = run.plan
    about = (plan.judge.name, f"{plan.baseline.name} -> {plan.candidate.name}") if plan else ("", "")
    if run.report is None:
        state = "shard" if run.result and run.result.shard else "unreported" if run.result else "incomplete"
        return run.id, state, "", "", "", *about
    report = Report.model_validate_json(run.report)
    return (
        run.id,
        report.gate.decision,
        f"{report.cases:,}",
        percent(report.win_rate),
        percent(report.flip_rate),
        *about,
    )
