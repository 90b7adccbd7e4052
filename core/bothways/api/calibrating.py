"""Calibrates a run's judge, or checks its revision against an earlier run."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from bothways.api.drift import Between, between, common_pairs, further_criteria
from bothways.errors import InputError
from bothways.gate.calibration import (
    Calibration,
    are_enough,
    calibrate,
    require_enough,
)
from bothways.gate.revision import objections
from bothways.measure.agreement import with_clear_winner
from bothways.measure.held_out import HeldOut, is_held_out, measure_held_out
from bothways.measure.labelling import Labelling, labelling_of
from bothways.model import OVERALL
from bothways.pipeline import Pipeline
from bothways.report.view import RunView
from bothways.store.evidence import served_versions
from bothways.store.records import finished

# Every pair is judged, and the file that is about to be replaced has no say.
_IN_FULL = {"calibration": None, "early_stop": False, "swap_sample": None, "controls": False}


class Revision(HeldOut, Between):
    objections: list[str] = Field(description="Why the revision should not be kept; empty if it may.")


def judged(pipeline: Pipeline, sources: Sequence[str], against: RunView | None) -> RunView:
    """A new run. What would be refused whatever the verdicts is refused before any call, and leaves no run."""
    store, pipeline = (
        pipeline.store,
        replace(pipeline, settings=pipeline.settings.model_copy(update=_IN_FULL)),
    )
    try:
        run, *others = pipeline.prepare(sources, not_latest=True)
        assert run.plan
        if others:
            raise InputError("`calibrate` takes one candidate. Choose it with --candidate.")
        pairs = store.pairs.judged(run)
        if against is None:
            require_enough(
                with_clear_winner([pair for pair in pairs if pair.best_label and not pair.identical])
            )
        elif not {pair.key for pair in pairs} & {pair.key for pair in against.pairs}:
            raise InputError(
                f"Run {against.run.id} holds none of these pairs. Give the SOURCE that it judged."
            )
    except BaseException:
        pipeline.discard_runs()
        raise
    pipeline.complete(run)
    return pipeline.publish(run)


def calibration_from(view: RunView) -> Calibration:
    """Raises `InputError` for too few labels, and `GateError` for a bad judge."""
    labellings = {name: _labelling(each) for name, each in (view.criteria or {OVERALL: view}).items()}
    winners = {name: with_clear_winner(each.fair) for name, each in labellings.items()}
    found = {name: calibrate(clear, name) for name, clear in winners.items() if are_enough(clear)}
    if not found:
        best = max(winners, key=lambda name: len(winners[name]))
        sampled = len({pair.case for pair in labellings[best].fair if pair.drawn})
        require_enough(winners[best], labellings[best].chosen, sampled)
    judge = view.report.judge
    return Calibration(
        **dict(next(iter(found.values()))),
        judge=judge.name,
        judge_fingerprint=view.report.judge_fingerprint,
        served_models=list(judge.served_models),
        served_by_member=served_versions(view.store, view.run, finished(view.run)[0])
        if judge.members
        else {},
        run=view.run.id,
        criteria=found if view.criteria else {},
    )


def revision(before: RunView, after: RunView) -> Revision:
    held_out = _held_out(before, after)
    found = objections(held_out)
    for name, views in further_criteria(before, after).items():
        found += [f"On {name}: {each}" for each in objections(_held_out(*views))]
    return Revision(**dict(between(before, after)), **dict(held_out), objections=found)


def _held_out(before: RunView, after: RunView) -> HeldOut:
    matches = [match for match in common_pairs(before, after) if is_held_out(match.after.case)]
    if not matches:
        raise InputError("None of the cases that both runs judged is held out. Add cases.")
    return measure_held_out(matches, _labelling(after).fair)


def _labelling(view: RunView) -> Labelling:
    return labelling_of(view.pairs, finished(view.run)[0].seed)
