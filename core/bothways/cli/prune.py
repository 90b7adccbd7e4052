import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option, confirm

from bothways.cli import options
from bothways.cli.guard import say

if TYPE_CHECKING:
    from bothways.store.pruning import Pruned


def prune(
    older_than: Annotated[
        int | None,
        Option(
            min=0, max=36_500, metavar="DAYS", help="Drop runs older than this (30, unless --keep is given)."
        ),
    ] = None,
    keep: Annotated[int | None, Option(min=1, metavar="N", help="Keep the newest N runs.")] = None,
    yes: Annotated[bool, Option("--yes", help="Drop them without asking.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be dropped.")] = False,
    assignments: options.Assignments = None,
) -> None:
    """Drop old runs and unused verdicts from the store. Labels stay."""
    from functools import partial

    from bothways.settings import load_settings
    from bothways.settings.rules import read_calibration
    from bothways.store.database import open_store

    settings = load_settings(**options.arguments(assignments))
    calibration = read_calibration(settings)
    with open_store(settings.home) as store:
        pruned = partial(
            store.pruning.prune,
            keep=keep,
            days=older_than,
            calibrated=[calibration.run] if calibration else [],
        )
        planned = pruned(rehearse=True)
        say(_described(planned))
        if not (planned.runs or planned.verdicts) or dry_run:
            return
        if not (yes or (sys.stdin.isatty() and confirm("Drop them?"))):
            say("Nothing was dropped. Add --yes to drop them.")
            return
        pruned(rehearse=False)
    say(f"Done. The store now takes {store.path.stat().st_size / 1e6:,.1f} MB.")


def _described(planned: "Pruned") -> str:
    needed = f", {planned.runs_needed:,} of them for labels or the calibration" if planned.runs_needed else ""
    kept = f"Runs that stay: {planned.runs_kept:,}{needed}. Every label stays."
    if not (planned.runs or planned.verdicts):
        return f"There is nothing to drop. {kept}"
    return (
        f"Runs to drop: {planned.runs:,}. Verdicts to drop: {planned.verdicts:,}. "
        f"That frees at least {planned.bytes / 1e6:,.1f} MB.\n{kept}"
    )
