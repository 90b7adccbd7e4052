"""Lets a platform refuse a push before any judge call is paid for."""

from bothways.pairs.settings import SourceSettings
from bothways.platforms.adapter import Adapter, PlannedPush, PlannedRow
from bothways.platforms.score_names import refuse_taken_names
from bothways.platforms.sources import adapter_for
from bothways.store.database import Store
from bothways.store.records import Run


def check_push(store: Store, run: Run, settings: SourceSettings, *, partial: bool) -> None:
    """For a run that has its plan. `partial` is true if it may leave pairs unjudged, as an early stop does."""
    plan = run.plan
    assert plan
    refuse_taken_names(store, run, plan.prefix)
    adapter = adapter_for(plan.candidate.platform, settings)
    if type(adapter).check_push is Adapter.check_push:
        return
    rows = [
        PlannedRow(candidate=pair.candidate_ref, win=True, flip=not pair.identical)
        for _, pair in store.pairs.texts(run)
    ]
    rows += [
        PlannedRow(candidate=skipped.ref, win=skipped.unanswered, flip=False)
        for skipped in store.pairs.skipped(run)
        if skipped.side == "candidate" and skipped.ref is not None
    ]
    adapter.check_push(
        PlannedPush(
            candidate=plan.candidate.ref,
            baseline=plan.baseline.ref if plan.baseline.platform == plan.candidate.platform else None,
            rows=rows,
            baseline_name=plan.baseline.name,
            base_prefix=plan.prefix,
            criteria=list(settings.criteria),
            partial=partial,
        )
    )
