"""Reads from the store what the gate needs to know of a run."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from bothways.gate.calibration import Calibration, staleness_check
from bothways.gate.checks import Check, Controls
from bothways.gate.evidence import Evidence
from bothways.gate.rules import Rules
from bothways.gate.scope import Scope
from bothways.model import OVERALL
from bothways.resolve.outcomes import JudgedPair
from bothways.resolve.votes import majority
from bothways.store.database import Store
from bothways.store.records import Plan, Result, Run


def evidence_by_criterion(store: Store, run: Run, plan: Plan, result: Result) -> dict[str, Evidence]:
    """In the order of the run's criteria, or under `OVERALL` alone. `result` says which cases count."""
    skipped = list(store.pairs.skipped(run))
    served = served_versions(store, run, plan) if plan.calibration else {}
    found: dict[str, Evidence] = {}
    for name in plan.rules.criteria or [OVERALL]:
        rules, calibration = rules_in_force(plan, served, name)
        pairs = store.pairs.judged(run, name)
        if [name] == plan.rules.gated[:1]:
            _lend_overall_labels(store, pairs)
        found[name] = Evidence(
            scope=Scope(pairs, skipped, plan.seed, result.stopped_after, result.swap_sample),
            rules=rules.for_criterion(name),
            candidates=plan.candidates,
            criteria=len(rules.gated) or 1,
            calibration=calibration,
            controls=_controls_for(name, result),
        )
    return found


def _lend_overall_labels(store: Store, pairs: Sequence[JudgedPair]) -> None:
    """Labels from review on which output is better overall count for the first gated criterion, as a file's labels do."""
    choices = defaultdict(list)
    for label in store.labels.every():
        if label.criterion == OVERALL and label.choice:
            choices[label.key].append(label.choice)
    for pair in pairs if choices else ():
        pair.label = pair.label or majority(choices.get(pair.key, ()))


def _controls_for(criterion: str, result: Result) -> Controls | None:
    """A sound judge ties a control on a criterion such as safety, so a win on any criterion vouches for the reply."""
    own = result.criteria_controls.get(criterion, result.controls)
    return next((each for each in (own, *result.criteria_controls.values()) if each and each.passed), own)


def gated_evidence(store: Store, run: Run, plan: Plan, result: Result) -> dict[str, Evidence]:
    """For the criteria that the decision covers."""
    every = evidence_by_criterion(store, run, plan, result)
    return {name: every[name] for name in plan.rules.gated or [OVERALL]}


def served_versions(store: Store, run: Run, plan: Plan) -> dict[str, list[str]]:
    """The model versions of each member of a panel, by its fingerprint, or those of a single judge under an empty key."""
    places = {member.fingerprint: place for place, member in enumerate(plan.judge.members)} or {"": 0}
    return {member: list(store.verdicts.served_models(run, place)) for member, place in places.items()}


def rules_in_force(
    plan: Plan, served: Mapping[str, Collection[str]], criterion: str = OVERALL
) -> tuple[Rules, Check | None]:
    """The plan's rules with the criterion's own limits, and the check of its calibration.

    The plan took a calibration's first limits before it was known which model versions would serve the run.
    """
    if not plan.calibration:
        return plan.rules, None
    calibration = Calibration.model_validate(plan.calibration)
    check = staleness_check(calibration, plan.judge.fingerprint, served)
    stale = check.result != "pass"
    own = None if stale else calibration.criteria.get(criterion) if criterion else calibration
    set_by_user = {name for values in plan.set_by.values() for name in values}
    limits = {
        name: getattr(own.limits, name) if own else Rules.model_fields[name].default
        for name, limit in calibration.limits
        if name not in set_by_user and getattr(plan.rules, name) == limit
    }
    return plan.rules.model_copy(update=limits), check if stale or own else None
