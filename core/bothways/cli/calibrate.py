import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from bothways.cli import options
from bothways.cli.drift import judge_lines, pair_lines, shift_line
from bothways.cli.guard import say
from bothways.errors import GateError, InputError

if TYPE_CHECKING:
    from bothways.api.calibrating import Revision
    from bothways.report.view import RunView
    from bothways.settings import Settings

_RUN_NAME = re.compile(r"latest|[0-9a-f-]+")
_HELD_OUT = "held_out.json"
_LISTED = 10


def calibrate(
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="RUN | SOURCE", help="A stored run (latest), or labelled pairs as `run` takes them."
        ),
    ] = None,
    judge: options.Judges = None,
    judge_version: options.JudgeVersion = None,
    criteria: options.Criteria = None,
    against: Annotated[
        str | None,
        Option(
            metavar="EARLIER_RUN", help="Only check a revised judge against this run, on the held-out cases."
        ),
    ] = None,
    baseline: options.Baseline = None,
    candidate: Annotated[str | None, Option(metavar="NAME", help="Which is the candidate.")] = None,
    rubric: options.Rubric = None,
    rubric_file: options.RubricFile = None,
    template: options.Template = None,
    columns: options.Columns = None,
    label_score: options.LabelScore = None,
    cache: options.Cache = None,
    calibration: Annotated[Path | None, Option(help="The file to write (bothways.calibration.json).")] = None,
    out: options.Out = None,
    assignments: options.Assignments = None,
) -> None:
    """Measure the judge on labelled pairs and write gate limits for it. Exits 1 if the judge is refused."""
    flags = dict(locals())
    from bothways.api.calibrating import judged
    from bothways.api.drift import whole_run
    from bothways.pipeline import Pipeline
    from bothways.settings import load_settings
    from bothways.store.database import open_store

    settings = load_settings(**options.arguments(**flags))
    stored = _run_name(sources or ["latest"])
    of_judge = (judge, judge_version, criteria, rubric, rubric_file, template, cache is False)
    if stored and any((*of_judge, baseline, candidate, columns, label_score)):
        raise InputError(
            "A stored run keeps its own pairs, judge and prompt. To choose others, give a SOURCE."
        )
    if against:
        (settings.out / _HELD_OUT).unlink(missing_ok=True)
    with open_store(settings.home) as store:
        earlier = whole_run(store, against) if against else None
        view = (
            whole_run(store, stored) if stored else judged(Pipeline(store, settings), sources or (), earlier)
        )
        if earlier:
            _check_revision(earlier, view, settings.out / _HELD_OUT)
        else:
            _calibrate(view, settings)


def _run_name(names: list[str]) -> str | None:
    is_run = len(names) == 1 and _RUN_NAME.fullmatch(names[0]) and not Path(names[0]).is_file()
    return names[0] if is_run else None


def _calibrate(view: "RunView", settings: "Settings") -> None:
    from bothways.api.calibrating import calibration_from
    from bothways.gate.length import bias_finding
    from bothways.report.files import write_json
    from bothways.settings.rules import limits_set

    report = view.report
    say(f"Run {report.run}, judged by {report.judge.name} ({report.judge_fingerprint}).")
    for line in [*report.notes, *_to_tune_on(view)]:
        say(line)
    if report.verbosity and (bias := report.verbosity.bias) and bias.favours:
        say(bias_finding(bias))
    made = calibration_from(view)
    assert settings.calibration
    write_json(made, settings.calibration)
    for name, each in made.criteria.items() or [("", made)]:
        say("\n".join([f"On {name}:"] * bool(name) + each.derivation))
    if unlabelled := [name for name in report.criteria if name not in made.criteria]:
        say(f"These criteria have too few labels, and keep the placeholder limits: {', '.join(unlabelled)}.")
    if outranking := sorted(limits_set(settings.set_by)):
        say(f"Your settings outrank these limits: {', '.join(outranking)}.")
    say(f"Wrote {settings.calibration}. Commit it beside your tests.")


def _to_tune_on(view: "RunView") -> Iterator[str]:
    from bothways.measure.held_out import is_held_out
    from bothways.model import INCONSISTENT

    ids = [pair.id for pair in view.pairs if pair.outcome in INCONSISTENT and not is_held_out(pair.case)]
    if ids:
        more = f" and {len(ids) - _LISTED:,} more" if len(ids) > _LISTED else ""
        yield f"Inconsistent pairs that are not held out, to revise the rubric from: {', '.join(ids[:_LISTED])}{more}."


def _check_revision(earlier: "RunView", view: "RunView", path: Path) -> None:
    from bothways.api.calibrating import revision
    from bothways.report.files import write_json

    found = revision(earlier, view)
    write_json(found, path)
    say("\n".join([*_revision_lines(found), f"Wrote {path}."]))
    if found.objections:
        raise Exit(GateError.exit_status)


def _revision_lines(found: "Revision") -> Iterator[str]:
    from bothways.gate.checks import span
    from bothways.gate.revision import direction

    yield from judge_lines(found)
    yield f"Held out: {found.pairs:,} pairs, from {found.cases:,} cases."
    yield shift_line("flips", found.flip_rate, direction(found.flip_rate))
    yield shift_line("inconsistent", found.inconsistent_rate, direction(found.inconsistent_rate))
    if wins := found.clear_wins_found:
        by_labels = found.clear_wins_from == "labels"
        yield shift_line(
            "clear wins found", wins, direction(wins) if by_labels else "of the earlier run's winners"
        )
    yield f"{len(found.inconsistent):,} held-out pairs are inconsistent now."
    yield from pair_lines(found.inconsistent)
    for name, left in list(found.categories.items())[:_LISTED]:
        yield f"  Category {name}: {left.inconsistent:,} of {left.pairs:,}, {left.rate:.1%} ({span(left.rate_interval)})"
    if found.objections:
        yield f"Do not keep this revision. {' '.join(found.objections)}"
    else:
        yield f"The held-out cases show no harm. To keep the revision: bothways calibrate {found.after}"
