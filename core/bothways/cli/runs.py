import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bothways.cli import options
from bothways.cli.guard import say

if TYPE_CHECKING:
    from bothways.store.records import Run

_HEADER = ("run", "decision", "cases", "win rate", "flip rate", "judge", "baseline -> candidate")


def runs(
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 20,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False,
    assignments: options.Assignments = None,
) -> None:
    """List the stored runs, newest first."""
    from bothways.settings import load_settings
    from bothways.store.database import open_store

    with open_store(load_settings(**options.arguments(assignments)).home) as store:
        listed = [_summary(run) for run in store.runs.newest_first(limit)]
    if as_json:
        say(json.dumps(listed, indent=2))
    elif not listed:
        say("The store holds no run. Start one with `bothways run`.")
    else:
        rows = [_HEADER, *map(_cells, listed)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _summary(run: "Run") -> dict[str, Any]:
    """The figures are those of the run's first report."""
    plan, result, report = run.plan, run.result, json.loads(run.report or "{}")
    state = (
        "reported" if report else "incomplete" if not result else "shard" if result.shard else "unreported"
    )
    return {
        "run": run.id,
        "created": run.created.isoformat(),
        "state": state,
        "decision": report["gate"]["decision"] if report else None,
        **{name: report.get(name) for name in ("cases", "win_rate", "flip_rate")},
        "judge": plan and plan.judge.name,
        "baseline": plan and plan.baseline.name,
        "candidate": plan and plan.candidate.name,
        "cost": result and result.usage.cost,
    }


def _cells(run: dict[str, Any]) -> tuple[str, ...]:
    from bothways.gate.checks import percent

    figures = ("", "", "")
    if run["decision"]:
        figures = (f"{run['cases']:,}", percent(run["win_rate"]), percent(run["flip_rate"]))
    about = (run["judge"], f"{run['baseline']} -> {run['candidate']}") if run["judge"] else ("", "")
    return run["run"], run["decision"] or run["state"], *figures, *about
