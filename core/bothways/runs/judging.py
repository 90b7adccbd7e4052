"""Chooses which presentations of a run to judge, and judges them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, islice

from bothways.errors import ServiceError
from bothways.gate.checks import Controls, Gate, percent
from bothways.judges.base import Judge
from bothways.measure.sampling import in_shard, random_order, shuffled_cases
from bothways.pairs.render import digest
from bothways.report.assess import early_stop_test, gate_of
from bothways.report.model import Report
from bothways.report.progress import progress_bar
from bothways.resolve.outcomes import JudgedPair
from bothways.runs.scope import Scope, scope_of
from bothways.settings import Settings
from bothways.store.database import Store
from bothways.store.locks import turn
from bothways.store.records import Plan, Result, Run, Usage
from bothways.swap.caller import Caller
from bothways.swap.controls import POOL, run_controls
from bothways.swap.runner import Runner

# A sampled swap needs this judge's last runs to be recent, and well under the flip limit.
_RECENT = timedelta(days=30)
_RECENT_RUNS = 3
_LOW_FLIPS = 2 / 3
_STILL_FRESH = timedelta(days=1)
_CONTINUE = "Every verdict is stored: run the same command again to continue."
_START_OVER = "This function depends on something that cannot be fingerprinted, so the next run starts over."


async def judge_run(
    judge: Judge, store: Store, run: Run, plan: Plan, settings: Settings, shard: tuple[int, int] | None
) -> Result:
    caller = Caller(judge, store.verdicts, settings, None if settings.cache else _left_off_at(store, run))
    plan.fresh_after = None if settings.cache else caller.reuse_after
    store.runs.save(run)
    scope = scope_of(store, run, Result(), plan.seed)
    pairs = [pair for pair in scope.every if not shard or in_shard(pair.case, shard)]
    total = 2 * plan.repeats * sum(not pair.identical for pair in pairs)
    started = time.monotonic()
    try:
        async with turn(settings.home, digest(plan.judge.fingerprint, plan.pairs_digest, str(shard))):
            with progress_bar(total, wanted=settings.progress) as advance:
                runner = Runner(caller, store, run, plan.repeats, advance)
                if settings.batch:
                    from bothways.swap.batch import BatchRun

                    BatchRun(caller, store, run, settings).advance(runner.jobs(pairs))
                async with judge:
                    result = await _Judging(runner, store, run, plan, settings).judge(scope, pairs, shard)
    except ServiceError as error:
        spent = _spent(caller.spending.usage())
        way_on = _CONTINUE if judge.cacheable else _START_OVER
        raise ServiceError(f"The run is incomplete: {str(error).rstrip('.')}. {spent} {way_on}") from None
    result.usage = caller.spending.usage(time.monotonic() - started)
    return result


def _left_off_at(store: Store, run: Run) -> int | None:
    """Where a --no-cache run of the same pairs began, if it was interrupted lately."""
    last = store.runs.previous(run)
    resumable = last and last.result is None and run.created - last.created <= _STILL_FRESH
    return last.plan.fresh_after if last and last.plan and resumable else None


def _spent(usage: Usage) -> str:
    cost = "" if usage.cost is None else f" for about ${usage.cost:.4f}"
    return f"The judge answered {usage.calls:,} calls{cost}."


@dataclass(frozen=True)
class _Judging:
    runner: Runner
    store: Store
    run: Run
    plan: Plan
    settings: Settings

    async def judge(self, scope: Scope, pairs: Sequence[JudgedPair], shard: tuple[int, int] | None) -> Result:
        result = Result(shard=shard)
        if self.settings.early_stop:
            cases = shuffled_cases(pairs, self.plan.seed)
            seen = await self.runner.judge_until(
                cases, early_stop_test(scope, self.plan.rules, self.plan).see
            )
            if seen < len(cases):
                return Result(stopped_after=seen)
        else:
            if self.settings.swap_sample:
                objection = await self._sampled_swap(pairs, self.settings.swap_sample)
                if objection is None:
                    return Result(swap_sample=self.settings.swap_sample)
                result.notes.append(f"Every pair was judged in both orders, since {objection}.")
            await self.runner.judge(self.runner.jobs(pairs))
        result.controls = await self._controls(shard)
        return result

    async def _sampled_swap(self, pairs: Sequence[JudgedPair], size: int) -> str | None:
        """Why the sample will not do, or None."""
        cases = shuffled_cases(pairs, self.plan.seed)
        if size >= len(cases):
            return "the swap sample covers every case"
        if objection := self._objection_from_history():
            return objection
        await self.runner.judge(self.runner.jobs(chain.from_iterable(cases[:size])))
        sampled = Result(swap_sample=size)
        if any(check.about != "release" and check.result != "pass" for check in self._gate(sampled).checks):
            return "the judge did not pass on the swap sample"
        rest = chain.from_iterable(cases[size:])
        await self.runner.judge(self.runner.jobs(rest, lambda pair: random_order(pair, self.plan.seed)))
        return (
            None
            if self._gate(sampled).decision in ("pass", "fail")
            else "the swap sample did not settle the decision"
        )

    def _objection_from_history(self) -> str | None:
        rules = self.plan.rules
        if not self.plan.cacheable:
            return "this judge cannot be told apart from earlier ones"
        earlier = (
            Report.model_validate_json(run.report or "")
            for run in self.store.runs.reported(self.plan.judge.fingerprint)
            if self.run.created - run.created <= _RECENT
        )
        telling = (r for r in earlier if r.pairs >= rules.min_cases or r.gate.decision == "judge_unreliable")
        recent = list(islice(telling, _RECENT_RUNS))
        if not recent:
            return f"this judge has no run of {rules.min_cases} pairs or more in the last {_RECENT.days} days"
        worst = max(report.flip_rate or 0 for report in recent)
        if worst > _LOW_FLIPS * rules.max_flip_rate:
            return f"this judge recently flipped on {percent(worst)} of pairs"
        if any(report.gate.decision == "judge_unreliable" for report in recent):
            return "this judge was recently found unreliable"
        return None

    def _gate(self, result: Result) -> Gate:
        return gate_of(
            scope_of(self.store, self.run, result, self.plan.seed), self.plan.rules, self.plan, result
        )

    async def _controls(self, shard: tuple[int, int] | None) -> Controls | None:
        if not self.settings.controls or self.store.verdicts.picks(self.run) >= self.plan.rules.min_picks:
            return None
        # A shard cannot know whether the others will make up the picks.
        if not shard:
            results = {check.name: check.result for check in self._gate(Result()).checks}
            if results["picks"] != "undecided" or "fail" in map(
                results.get, ("cases", "flip_rate", "invalid_rate")
            ):
                return None
        cases = shuffled_cases(self.store.pairs.judged(self.run), self.plan.seed)[:POOL]
        firsts = (min(case, key=lambda pair: pair.key) for case in cases)
        return await run_controls(
            self.runner, [self.store.pairs.get(self.run, pair.position) for pair in firsts]
        )
