"""From a run's stored verdicts to its report. Makes no call."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import orjson

from bothways.errors import InputError
from bothways.gate.checks import Check
from bothways.gate.decision import decide, decide_over_criteria
from bothways.gate.evidence import Evidence
from bothways.gate.people import Settlement, settle
from bothways.gate.rules import Rules
from bothways.gate.scope import Scope
from bothways.judges.base import Reply
from bothways.measure.figures import figures_of, measure
from bothways.measure.noise import measure_noise
from bothways.measure.panel import Member, measure_member
from bothways.measure.reviewers import measure_reviewers
from bothways.measure.single_order import measure_single_order
from bothways.measure.verbosity import measure_verbosity
from bothways.model import ORDERS, OVERALL, RECORDED, VERDICTS, Verdict
from bothways.pairs.render import digest
from bothways.report.causes import loss_causes
from bothways.report.explanations import Themes
from bothways.report.model import EarlyStopInfo, JudgeInfo, Report, VariantInfo
from bothways.report.view import RunView
from bothways.resolve.outcomes import JudgedPair
from bothways.store.database import Store
from bothways.store.evidence import evidence_by_criterion, rules_in_force, served_versions
from bothways.store.records import Plan, Run, Usage, finished
from bothways.swap.rereading import reread

_REPLY_CHARACTERS = 2000
# Enough invalid pairs to tell their commonest cause.
_INVALID_PAIRS_READ = 200


def assess(store: Store, run: Run, revised: Plan | None = None, *, judge_calls: int = 0) -> RunView:
    """`revised` is the run's plan under other rules or another calibration."""
    saved, result = finished(run)
    plan = revised or saved
    reread(store, run)
    evidence = evidence_by_criterion(store, run, plan, result)
    about_run = _about_run(store, run, plan, next(iter(evidence.values())).scope) | {
        "judge_calls": judge_calls
    }
    named = "" if _is_latest(store, run, plan) else run.id
    views = {
        name: _view(store, run, name, replace(each, run=named), about_run) for name, each in evidence.items()
    }
    view = next(iter(views.values()))
    if plan.rules.criteria:
        reports = {name: each.report for name, each in views.items()}
        gate = decide_over_criteria({name: each.gate for name, each in reports.items()}, plan.rules.gated)
        whole = view.report.model_copy(update={"criteria": reports, "gate": gate})
        whole.rules = view.report.rules.model_copy(update={"release": plan.rules.release})
        view = replace(view, report=whole, criterion=OVERALL, criteria=views)
    if run.themes:
        view.report.themes = Themes.model_validate_json(run.themes)
    if view.report.passed:
        view.report.refused_before = list(_refusals(store, run, plan))
    return view


def settlement(view: RunView) -> Settlement:
    """What the labels that `view.every_pair` holds now have decided. Quick enough to ask after each label."""
    report = view.of(next(iter(view.criteria), OVERALL)).report
    scope = Scope(view.every_pair, list(view.skipped()), finished(view.run)[0].seed)
    criteria = len(report.rules.gated) or 1
    return settle(Evidence(scope=scope, rules=report.rules, candidates=report.candidates, criteria=criteria))


def _about_run(store: Store, run: Run, plan: Plan, scope: Scope) -> dict[str, Any]:
    """The report's keys that are the same for every criterion."""
    saved, result = finished(run)
    served = store.verdicts.served_models(run)
    versions = served_versions(store, run, plan) if plan.calibration or saved.calibration else {}
    (rules_then, calibration_then), (rules, calibration) = (
        rules_in_force(each, versions) for each in (saved, plan)
    )
    cases = {pair.case for pair in scope.every}
    stop = EarlyStopInfo(cases_judged=result.stopped_after or 0, cases_total=len(cases), seed=plan.seed)
    return {
        "run": run.id,
        "name": plan.prefix.partition("_")[2] or None,
        "created": run.created,
        "baseline": VariantInfo(**dict(plan.baseline)),
        "candidate": VariantInfo(**dict(plan.candidate)),
        "judge": JudgeInfo(**plan.judge.model_dump(), served_models=served),
        "judge_fingerprint": plan.judge.fingerprint,
        "pairs_digest": plan.pairs_digest,
        "suite": digest("\n".join(sorted(cases | {row.case for row in scope.skipped}))),
        "changed_after_judging": _changes(
            _flattened(result.judged_under or rules_then) | {"calibration": _state(calibration_then)},
            _flattened(rules) | {"calibration": _state(calibration)},
        ),
        "candidates": plan.candidates,
        "usage": result.usage,
        "skipped": dict(sorted(Counter(row.reason for row in scope.skipped).items())),
        "left_out": len(scope.not_asked) if scope.skipped else 0,
        "masked": plan.masked,
        "thinking": plan.thinking,
        "unseen_columns": plan.unseen_columns,
        "too_long": [scope.every[position].id for position in sorted(store.verdicts.too_long(run))],
        "early_stop": stop if result.stopped_after else None,
        "notes": [*plan.notes, *result.notes, *_judge_notes(served, plan, result.usage.reused)],
    }


def _view(
    store: Store, run: Run, criterion: str, evidence: Evidence, about_run: Mapping[str, Any]
) -> RunView:
    scope, policy, method = evidence.scope, evidence.rules.policy, evidence.scope.intervals
    invalid = _invalid_replies(store, run, criterion, scope.counted)
    causes = Counter(reply.finish_reason or about_run["judge"].provider for reply in invalid).most_common(1)
    evidence = replace(
        evidence,
        invalid_cause=causes[0][0] if causes else None,
        is_recorded=about_run["judge"].provider == RECORDED,
    )
    gate, labelling = decide(evidence), evidence.labelling
    categories = {
        name: figures_of(cases, policy, method) for name, cases in scope.categories_of(scope.measured).items()
    }
    uncategorised = [pair for pair in scope.measured if pair.category is None] if categories else []
    report = Report(
        **dict(figures_of(scope.cases_of(scope.measured), policy, method)),
        **about_run,
        rules=evidence.rules,
        calibration=_state(evidence.calibration),
        gate=gate,
        verdict_grid=_grid(scope.counted),
        categories=categories,
        uncategorised=measure(uncategorised, policy, method) if uncategorised else None,
        invalid_reply=invalid[0].text[:_REPLY_CHARACTERS] if invalid else None,
        agreement=labelling.agreement(method),
        reviewers=measure_reviewers(scope.every),
        verbosity=measure_verbosity(scope.measured, labelling.fair, policy, method),
        noise=measure_noise(scope.counted, method),
        corrected=labelling.corrected(scope.measured, method),
        controls=evidence.controls if any(check.name == "controls" for check in gate.checks) else None,
        panel=list(_members(store, run, criterion, scope)),
        single_order=measure_single_order(scope.single_order) if scope.single_order else None,
        loss_causes=loss_causes(store, run, scope.counted) if gate.decision == "fail" else None,
    )
    lost = frozenset(pair.case for pair in scope.lost)
    return RunView(report, scope.counted, scope.every, store, run, lost=lost, criterion=criterion)


def _members(store: Store, run: Run, criterion: str, scope: Scope) -> Iterator[Member]:
    plan, result = finished(run)
    spent = dict(enumerate(result.member_usage))
    for place, name in enumerate(plan.judge.member_names):
        votes, usage = store.pairs.judged(run, criterion, member=place), spent.get(place, Usage())
        yield measure_member(name, scope.counted, votes, scope.intervals, calls=usage.calls, cost=usage.cost)


def _is_latest(store: Store, run: Run, plan: Plan) -> bool:
    """Whether a command that names no run means this one."""
    try:
        return plan.candidates == 1 and store.runs.find().id == run.id
    except InputError:
        return False


def _refusals(store: Store, run: Run, plan: Plan) -> Iterator[str]:
    for earlier in store.runs.reported(plan.judge.fingerprint, plan.pairs_digest):
        if earlier.number < run.number and orjson.loads(earlier.report or "")["gate"]["decision"] != "pass":
            yield earlier.id


def _judge_notes(served: dict[str, int], plan: Plan, reused: int) -> Iterator[str]:
    if not plan.cacheable and reused:
        yield (
            f"{reused:,} verdicts of {plan.judge.name} were reused from this process or from an interrupted run. "
            "After a change to anything that the judge reads, judge again with --no-cache (`cache=False` in Python)."
        )
    if not plan.cacheable:
        yield (
            f"The verdicts of {plan.judge.name} are not kept for later processes, since a change in it could go unseen. "
            "To keep them, give --judge-version NAME, and change NAME whenever the judge changes."
        )
    if len(served) > max(1, len(plan.judge.members)):
        versions = ", ".join(f"{model} ({verdicts:,} verdicts)" for model, verdicts in served.items())
        yield f"Several model versions served this run: {versions}. Pin one, and judge again with --no-cache."


def _state(calibration: Check | None) -> Literal["none", "current", "stale"]:
    return "none" if calibration is None else "current" if calibration.result == "pass" else "stale"


def _flattened(rules: Rules) -> dict[str, object]:
    own = {f"criteria.{name}.{key}": value for name, each in rules.criteria.items() for key, value in each}
    return rules.model_dump(exclude={"criteria"}) | own


def _changes(before: dict[str, object], after: dict[str, object]) -> list[str]:
    return [f"{name}: {old} -> {after[name]}" for name, old in before.items() if old != after.get(name, old)]


def _grid(pairs: Sequence[JudgedPair]) -> dict[Verdict, dict[Verdict, int]]:
    counts = Counter((pair.baseline_first, pair.candidate_first) for pair in pairs)
    return {first: {second: counts[first, second] for second in VERDICTS} for first in VERDICTS}


def _invalid_replies(store: Store, run: Run, criterion: str, pairs: Sequence[JudgedPair]) -> list[Reply]:
    """Some of them, chosen without regard to the order of the rows."""
    invalid = (pair for pair in pairs if "INVALID" in (pair.baseline_first, pair.candidate_first))
    chosen = sorted(invalid, key=lambda pair: pair.key)[:_INVALID_PAIRS_READ]
    replies = store.verdicts.replies_at(run, [pair.position for pair in chosen], criterion)
    return [
        replies[pair.position][0][order]
        for pair in chosen
        for order in ORDERS
        if pair.verdict(order) == "INVALID"
    ]
