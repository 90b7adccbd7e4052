"""From a run's stored verdicts to its report. Makes no call."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bothways.gate.calibration import staleness_check
from bothways.gate.checks import Check, Gate
from bothways.gate.decision import decide
from bothways.gate.early import EarlyStop
from bothways.gate.length import length_controlled_check, verbosity_check
from bothways.gate.release import ReleaseTest, single_order_check
from bothways.gate.rules import Rules
from bothways.gate.stopped import stopped_gate
from bothways.measure.figures import Figures, by_category, measure
from bothways.measure.intervals import interval_method
from bothways.measure.labelling import Labelling, drawn_keys, labelling_of
from bothways.measure.noise import measure_noise
from bothways.measure.single_order import SingleOrder, measure_single_order
from bothways.measure.verbosity import length_bias, measure_verbosity
from bothways.model import ORDERS, VERDICTS, Verdict
from bothways.report.causes import loss_causes
from bothways.report.explanations import Themes
from bothways.report.model import EarlyStopInfo, JudgeInfo, Report, VariantInfo
from bothways.report.view import RunView
from bothways.resolve.outcomes import JudgedPair
from bothways.runs.rules import calibration_of, calibration_state
from bothways.runs.scope import Scope, finished, scope_of
from bothways.store.database import Store
from bothways.store.records import Plan, Result, Run

_REPLY_CHARACTERS = 2000

UNTRACEABLE = "Name it as python:FILE:FUNCTION, and read its files when that file loads."


def assess(store: Store, run: Run, revised: Plan | None = None, *, judge_calls: int = 0) -> RunView:
    """`revised` is the run's plan under other rules or another calibration."""
    saved, result = finished(run)
    plan = revised or saved
    rules = plan.rules
    scope = scope_of(store, run, result, plan.seed)
    labelling = labelling_of(scope.counted, drawn_keys(store), plan.seed)
    figures, single, gate = _weighed(scope, rules, plan, result, labelling)
    too_long = store.verdicts.too_long(run)
    served = store.verdicts.served_models(run)
    report = Report(
        **dict(figures),
        run=run.id,
        created=run.created,
        baseline=VariantInfo(**dict(plan.baseline)),
        candidate=VariantInfo(**dict(plan.candidate)),
        judge=JudgeInfo(**plan.judge.model_dump(), served_models=served),
        judge_fingerprint=plan.judge.fingerprint,
        pairs_digest=plan.pairs_digest,
        rules=rules,
        calibration=calibration_state(plan),
        changed_after_judging=_changes(
            dict(result.judged_under or saved.rules, calibration=calibration_state(saved)),
            dict(rules, calibration=calibration_state(plan)),
        ),
        candidates=plan.candidates,
        gate=gate,
        judge_calls=judge_calls,
        usage=result.usage,
        verdict_grid=_grid(scope.counted),
        categories=by_category(scope.counted, rules.policy, scope.largest_case),
        skipped=dict(sorted(Counter(skipped.reason for skipped in store.pairs.skipped(run)).items())),
        unanswered=len(scope.unanswered),
        masked=plan.masked,
        unseen_columns=plan.unseen_columns,
        too_long=[scope.every[position].id for position in sorted(too_long)],
        invalid_reply=_invalid_reply(store, run, scope.counted),
        agreement=labelling.agreement(scope.largest_case),
        verbosity=measure_verbosity(scope.counted, labelling.fair, rules.policy, scope.largest_case),
        noise=measure_noise(scope.counted, scope.largest_case),
        corrected=labelling.corrected(scope.counted, scope.largest_case),
        controls=result.controls if figures.picks < rules.min_picks else None,
        early_stop=_early_stop(scope, plan),
        single_order=single,
        loss_causes=loss_causes(store, run, scope.counted) if gate.decision == "fail" else None,
        themes=Themes.model_validate_json(run.themes) if run.themes else None,
        notes=[*plan.notes, *result.notes, *_judge_notes(served, plan)],
    )
    return RunView(report, scope.counted, scope.every, store, run)


def early_stop_test(scope: Scope, rules: Rules, plan: Plan) -> EarlyStop:
    release = ReleaseTest(scope.every, scope.unanswered, rules, plan.candidates)
    doubts = rules.check_verbosity or rules.check_length_controlled or calibration_state(plan) == "stale"
    return EarlyStop(release, may_clear=not doubts)


def gate_of(scope: Scope, rules: Rules, plan: Plan, result: Result) -> Gate:
    """While judging, so by the source's labels alone."""
    return _weighed(scope, rules, plan, result, labelling_of(scope.counted, (), plan.seed))[2]


def _weighed(
    scope: Scope, rules: Rules, plan: Plan, result: Result, labelling: Labelling
) -> tuple[Figures, SingleOrder | None, Gate]:
    figures = measure(scope.counted, rules.policy, scope.largest_case)
    single = measure_single_order(scope.single_order) if scope.single_order else None
    release = ReleaseTest(scope.counted, scope.unanswered, rules, plan.candidates)
    more: list[Check] = [single_order_check(single, rules.line)] if single and rules.line else []
    if calibration := calibration_of(plan):
        more.append(staleness_check(calibration, plan.judge.fingerprint))
    if rules.check_verbosity:
        more.append(verbosity_check(length_bias(labelling.fair, interval_method(scope.largest_case))))
    if rules.check_length_controlled and rules.line:
        more.append(length_controlled_check(release, rules.line))
    gate = decide(figures, release, result.controls, more)
    if scope.sampled:
        gate = stopped_gate(gate, early_stop_test(scope, rules, plan), scope.sampled)
    return figures, single, gate


def _judge_notes(served: dict[str, int], plan: Plan) -> Iterator[str]:
    if not plan.cacheable:
        yield f"No verdict of {plan.judge.name} is reused, since a change in it would go unseen. {UNTRACEABLE}"
    if len(served) > 1:
        versions = ", ".join(f"{model} ({verdicts:,} verdicts)" for model, verdicts in served.items())
        yield f"Several model versions served this run: {versions}. Pin one, and judge again with --no-cache."
    calibration = calibration_of(plan) if calibration_state(plan) == "current" else None
    if (
        calibration
        and calibration.served_models
        and (new := sorted(set(served) - set(calibration.served_models)))
    ):
        yield (
            f"The judge was calibrated on {', '.join(calibration.served_models)}, and is now served by "
            f"{', '.join(new)}. Run `bothways drift {calibration.run}`, or calibrate again with --no-cache."
        )


def _early_stop(scope: Scope, plan: Plan) -> EarlyStopInfo | None:
    if not scope.sampled:
        return None
    total = len({pair.case for pair in scope.every})
    return EarlyStopInfo(cases_judged=len(scope.sampled), cases_total=total, seed=plan.seed)


def _changes(before: dict[str, object], after: dict[str, object]) -> list[str]:
    return [f"{name}: {old} -> {after[name]}" for name, old in before.items() if old != after[name]]


def _grid(pairs: Sequence[JudgedPair]) -> dict[Verdict, dict[Verdict, int]]:
    counts = Counter((pair.baseline_first, pair.candidate_first) for pair in pairs)
    return {first: {second: counts[first, second] for second in VERDICTS} for first in VERDICTS}


def _invalid_reply(store: Store, run: Run, pairs: Sequence[JudgedPair]) -> str | None:
    unread = [
        (pair.key, order, pair.position)
        for pair in pairs
        for order in ORDERS
        if pair.verdict(order) == "INVALID"
    ]
    if not unread:
        return None
    _, order, position = min(unread)
    return store.verdicts.replies(run, position)[order].text[:_REPLY_CHARACTERS]
