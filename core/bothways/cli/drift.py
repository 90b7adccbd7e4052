from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from bothways.cli import options
from bothways.cli.guard import say
from bothways.errors import GateError, InputError

if TYPE_CHECKING:
    from bothways.api.drift import Between, Drift
    from bothways.measure.paired import PairOutcomes, Shift

_FILE = "drift.json"
_LISTED = 10
_MEANINGS = {
    "steady": "No figure moved by more than chance.",
    "drifted": "The judge does not judge as it did. Calibrate it again before you gate on it.",
    "too_few": "The runs share too few cases to rule out drift.",
}


def drift(
    run: options.RunName = "latest",
    later: Annotated[
        str | None, Argument(metavar="[LATER_RUN]", help="Without it, RUN's pairs are judged again now.")
    ] = None,
    judge: Annotated[
        list[str] | None,
        Option(help="Judge again with this judge, even if it differs from RUN's. Repeat it for a panel."),
    ] = None,
    out: options.Out = None,
    assignments: options.Assignments = None,
) -> None:
    """Compare two runs on the same pairs, or judge one again without the cache. Exits 0 if the judge is steady."""
    from bothways.api.drift import drift_between, judged_again, whole_run
    from bothways.report.files import write_json
    from bothways.settings import load_settings
    from bothways.store.database import open_store

    settings = load_settings(**options.arguments(assignments, out=out))
    (settings.out / _FILE).unlink(missing_ok=True)
    if later and judge:
        raise InputError("Two stored runs need no judge. Leave out --judge, or the second run.")
    with open_store(settings.home) as store:
        before = whole_run(store, run)
        found = drift_between(
            before, whole_run(store, later) if later else judged_again(before, settings, judge)
        )
    write_json(found, settings.out / _FILE)
    say("\n".join([*_lines(found), f"Wrote {settings.out / _FILE}."]))
    if found.decision != "steady":
        raise Exit(GateError.exit_status)


def judge_lines(runs: "Between") -> Iterator[str]:
    yield f"Run {runs.before}, then run {runs.after}."
    yield "What changed in the judge:" if runs.judge_changes else "Nothing visible changed in the judge."
    yield from (f"  {name}: {change}" for name, change in runs.judge_changes.items())
    yield from runs.notes


def shift_line(name: str, shift: "Shift", finding: str) -> str:
    assert shift.change_interval
    low, high = shift.change_interval
    return (
        f"  {name:<18}{shift.before:>6.1%} -> {shift.after:>6.1%}  "
        f"{shift.change:+.1%} ({low:+.1%} to {high:+.1%}), p = {shift.p_value:.2g}: {finding}"
    )


def pair_lines(pairs: Sequence["PairOutcomes"]) -> Iterator[str]:
    yield from (f"  {pair.id}: {pair.before} -> {pair.after}" for pair in pairs[:_LISTED])
    if len(pairs) > _LISTED:
        yield f"  and {len(pairs) - _LISTED:,} more"


def _lines(found: "Drift") -> Iterator[str]:
    from bothways.gate.checks import span

    yield from judge_lines(found)
    yield (
        f"The outcome changed in {len(found.changed):,} of {found.pairs:,} pairs, from {found.cases:,} cases: "
        f"{found.changed_rate:.1%} ({span(found.changed_rate_interval)})."
    )
    yield from pair_lines(found.changed)
    yield f"Paired tests by case, each at p < {found.p_limit:.2g} (order_agreement: within a run -> across runs):"
    for name, shift in found.shifts.items():
        yield shift_line(name, shift, "moved" if name in found.moved else "within chance")
    yield f"Decision: {found.decision}. {_MEANINGS[found.decision]}"
