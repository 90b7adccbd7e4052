"""Calibrates a run's judge, or checks its revision against an earlier run."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from bothways.api.drift import Between, between, common_pairs
from bothways.errors import InputError
from bothways.gate.calibration import (
    Calibration,
    derive_limits,
    measure_floor,
    refuse_bad_judge,
    require_enough,
)
from bothways.gate.revision import objections
from bothways.measure.agreement import with_clear_winner
from bothways.measure.held_out import HeldOut, is_held_out, measure_held_out
from bothways.measure.labelling import Labelling, drawn_keys, labelling_of
from bothways.pipeline import Pipeline
from bothways.report.assess import UNTRACEABLE
from bothways.report.view import RunView
from bothways.runs.scope import finished
from bothways.store.records import Plan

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
        run, *others = pipeline.prepare(sources, aside=True)
        assert run.plan
        if others:
            raise InputError("`calibrate` takes one candidate. Choose it with --candidate.")
        pairs = store.pairs.judged(run)
        if against is None:
            _require_traceable(run.plan)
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
    _require_traceable(finished(view.run)[0])
    labelling = _labelling(view)
    clear = with_clear_winner(labelling.fair)
    require_enough(clear, labelling.chosen)
    floor = measure_floor(clear)
    refuse_bad_judge(clear, floor)
    limits, derivation = derive_limits(floor)
    judge = view.report.judge
    return Calibration(
        judge=judge.name,
        judge_fingerprint=view.report.judge_fingerprint,
        served_models=list(judge.served_models),
        run=view.run.id,
        limits=limits,
        derivation=derivation,
        floor=floor,
    )


def revision(before: RunView, after: RunView) -> Revision:
    matches = [match for match in common_pairs(before, after) if is_held_out(match.after.case)]
    if not matches:
        raise InputError("None of the cases that both runs judged is held out. Add cases.")
    held_out = measure_held_out(matches, _labelling(after).fair)
    return Revision(**dict(between(before, after)), **dict(held_out), objections=objections(held_out))


def _labelling(view: RunView) -> Labelling:
    return labelling_of(view.pairs, drawn_keys(view.store), finished(view.run)[0].seed)


def _require_traceable(plan: Plan) -> None:
    if not plan.cacheable:
        raise InputError(
            f"The judge {plan.judge.name} cannot be calibrated: its fingerprint does not capture what decides its "
            f"verdicts, so a change would go unseen. {UNTRACEABLE}"
        )
