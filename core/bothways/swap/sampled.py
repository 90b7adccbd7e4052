"""The sampled swap: both orders for a random sample of the cases, and one random order for the rest."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import chain, islice

import orjson

from bothways.gate.checks import Gate, percent
from bothways.gate.decision import decide
from bothways.measure.sampling import random_order, shuffled_cases
from bothways.store.evidence import gated_evidence
from bothways.store.records import Result
from bothways.swap.schedules import Full, Judging
from bothways.swap.work import Work

# This judge's last runs must be recent, and well under the flip limit.
_RECENT = timedelta(days=30)
_RECENT_RUNS = 3
_SHARE_OF_FLIP_LIMIT = 2 / 3


@dataclass(frozen=True)
class SampledSwap:
    cases: int

    async def run(self, judging: Judging, work: Work) -> Result:
        objection = await self._judge_sample(judging, work)
        if objection is None:
            return Result(swap_sample=self.cases)
        result = await Full().run(judging, work)
        result.notes.append(f"Every pair was judged in both orders, since {objection}.")
        return result

    async def _judge_sample(self, judging: Judging, work: Work) -> str | None:
        """Why the sample will not do, or None."""
        cases = shuffled_cases(work.pairs, work.plan.seed)
        if self.cases >= len(cases):
            return "the swap sample covers every case"
        if objection := _objection_from_history(work):
            return objection
        await judging.judge([(work, list(chain.from_iterable(cases[: self.cases])))])
        checks = (check for gate in self._gates(work) for check in gate.checks if check.about != "release")
        if any(check.is_blocking for check in checks):
            return "the judge did not pass on the swap sample"
        rest = list(chain.from_iterable(cases[self.cases :]))
        await judging.judge([(work, rest)], partial(random_order, seed=work.plan.seed))
        decisions = {gate.decision for gate in self._gates(work)}
        return (
            None
            if "fail" in decisions or decisions == {"pass"}
            else "the swap sample did not settle the decision"
        )

    def _gates(self, work: Work) -> list[Gate]:
        evidence = gated_evidence(work.store, work.run, work.plan, Result(swap_sample=self.cases))
        return [decide(each) for each in evidence.values()]


def _objection_from_history(work: Work) -> str | None:
    rules = work.plan.rules
    if not work.plan.cacheable:
        return "this judge has no declared version, so its earlier runs cannot vouch for it"
    reports = (
        orjson.loads(run.report or "")
        for run in work.store.runs.reported(work.plan.judge.fingerprint)
        if work.run.created - run.created <= _RECENT
    )
    telling = (
        report
        for report in reports
        if report["pairs"] >= rules.min_cases or report["gate"]["decision"] == "judge_unreliable"
    )
    recent = list(islice(telling, _RECENT_RUNS))
    if not recent:
        return f"this judge has no run of {rules.min_cases} pairs or more in the last {_RECENT.days} days"
    parts = [part for report in recent for part in (report, *(report.get("criteria") or {}).values())]
    worst = max(part["flip_rate"] or 0 for part in parts)
    if worst > _SHARE_OF_FLIP_LIMIT * rules.max_flip_rate:
        return f"this judge recently flipped on {percent(worst)} of pairs"
    if any(report["gate"]["decision"] == "judge_unreliable" for report in recent):
        return "this judge was recently found unreliable"
    return None
