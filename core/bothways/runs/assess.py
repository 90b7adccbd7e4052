"""From a run's stored verdicts to its report. Makes no call."""

from collections import Counter
from collections.abc import Sequence

from bothways.gate.checks import Check, Gate
from bothways.gate.decision import decide
from bothways.gate.early import EarlyStop, stopped_gate
from bothways.gate.release import ReleaseTest, single_order_check
from bothways.gate.rules import Rules
from bothways.measure.figures import Figures, by_category, measure
from bothways.measure.single_order import SingleOrder, measure_single_order
from bothways.report.model import EarlyStopInfo, JudgeInfo, Report, VariantInfo
from bothways.report.view import RunView
from bothways.resolve.outcomes import JudgedPair
from bothways.runs.scope import Scope, finished, scope_of
from bothways.store.database import Store
from bothways.store.records import Plan, Result, Run
from bothways.terms import ORDERS, VERDICTS, Verdict

_REPLY_CHARACTERS = 2000


def assess(store: Store, run: Run, rules: Rules | None = None, *, judge_calls: int = 0) -> RunView:
    """`rules` default to those saved with the run."""
    plan, result = finished(run)
    rules = rules or plan.rules
    scope = scope_of(store, run, result, plan.seed)
    figures, single, gate = _weighed(scope, rules, plan, result)
    too_long = store.verdicts.too_long(run)
    report = Report(
        **dict(figures),
        run=run.id,
        created=run.created,
        baseline=VariantInfo(**dict(plan.baseline)),
        candidate=VariantInfo(**dict(plan.candidate)),
        judge=JudgeInfo(**plan.judge.model_dump(), served_models=store.verdicts.served_models(run)),
        judge_fingerprint=plan.judge.fingerprint,
        pairs_digest=plan.pairs_digest,
        rules=rules,
        changed_after_judging=_changes(result.judged_under or plan.rules, rules),
        candidates=plan.candidates,
        gate=gate,
        judge_calls=judge_calls,
        usage=result.usage,
        verdict_grid=_grid(scope.counted),
        categories=by_category(scope.counted, rules.policy, scope.largest_case),
        skipped=dict(sorted(Counter(skipped.reason for skipped in store.pairs.skipped(run)).items())),
        unanswered=len(scope.unanswered),
        masked=plan.masked,
        too_long=[scope.every[position].id for position in sorted(too_long)],
        invalid_reply=_invalid_reply(store, run, scope.counted),
        controls=result.controls if figures.picks < rules.min_picks else None,
        early_stop=_early_stop(scope, plan),
        single_order=single,
        notes=plan.notes + result.notes,
    )
    return RunView(report, scope.counted, scope.every, store, run)


def early_stop_test(scope: Scope, rules: Rules, plan: Plan) -> EarlyStop:
    release = ReleaseTest(scope.every, scope.unanswered, rules, plan.candidates)
    return EarlyStop(release, may_clear=not (rules.check_verbosity or rules.check_length_controlled))


def gate_of(scope: Scope, rules: Rules, plan: Plan, result: Result) -> Gate:
    return _weighed(scope, rules, plan, result)[2]


def _weighed(
    scope: Scope, rules: Rules, plan: Plan, result: Result
) -> tuple[Figures, SingleOrder | None, Gate]:
    figures = measure(scope.counted, rules.policy, scope.largest_case)
    single = measure_single_order(scope.single_order) if scope.single_order else None
    more: list[Check] = [single_order_check(single, rules.line)] if single and rules.line else []
    gate = decide(
        figures, ReleaseTest(scope.counted, scope.unanswered, rules, plan.candidates), result.controls, more
    )
    if not scope.sampled:
        return figures, single, gate
    # Worked out again each time, since the rules or the labels may have changed since the stop.
    test = early_stop_test(scope, rules, plan)
    settled = next(filter(None, map(test.see, scope.sampled)), None)
    return (
        figures,
        single,
        stopped_gate(gate, settled, len(scope.sampled), len({pair.case for pair in scope.every})),
    )


def _early_stop(scope: Scope, plan: Plan) -> EarlyStopInfo | None:
    if not scope.sampled:
        return None
    total = len({pair.case for pair in scope.every})
    return EarlyStopInfo(cases_judged=len(scope.sampled), cases_total=total, seed=plan.seed)


def _changes(before: Rules, after: Rules) -> list[str]:
    return [f"{name}: {old} -> {getattr(after, name)}" for name, old in before if old != getattr(after, name)]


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
