"""A schedule chooses which presentations of a run are judged. Its result says which pairs then count."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from bothways.gate.checks import Controls
from bothways.gate.decision import needs_controls
from bothways.gate.early import EarlyStopAll
from bothways.gate.judge import nearly_always_ties
from bothways.measure.cases import Cases
from bothways.measure.sampling import in_shard, shuffled_cases
from bothways.resolve.outcomes import JudgedPair
from bothways.store.evidence import evidence_by_criterion, gated_evidence
from bothways.store.records import Result
from bothways.swap.work import OrderOf, Work

Case: TypeAlias = Sequence[JudgedPair]


class Judging(Protocol):
    """Where verdicts come from: a `Session` with a judge, or a `Replay` of recorded ones."""

    async def judge(self, chosen: Iterable[tuple[Work, Case]], order_of: OrderOf | None = None) -> None: ...

    async def judge_until(
        self, work: Work, cases: Sequence[Case], settles: Callable[[Case], object]
    ) -> int: ...

    async def controls(self, work: Work) -> dict[str, Controls]: ...


class Schedule(Protocol):
    async def run(self, judging: Judging, work: Work) -> Result: ...


class Replay:
    """Recorded verdicts are already in the store. An early stop on them shows what it would have saved."""

    async def judge(self, chosen: Iterable[tuple[Work, Case]], order_of: OrderOf | None = None) -> None:
        return

    async def judge_until(self, work: Work, cases: Sequence[Case], settles: Callable[[Case], object]) -> int:
        return next((seen for seen, case in enumerate(cases, 1) if settles(case)), len(cases))

    async def controls(self, work: Work) -> dict[str, Controls]:
        return {}


class Full:
    """Every pair in both orders."""

    async def run(self, judging: Judging, work: Work) -> Result:
        await judging.judge([(work, work.pairs)])
        return await with_controls(judging, work)


class EarlyStop:
    """The cases in their seeded order, until they settle the outcome of the full run."""

    async def run(self, judging: Judging, work: Work) -> Result:
        evidence = gated_evidence(work.store, work.run, work.plan, Result())
        test = EarlyStopAll(evidence)

        def settles(case: Case) -> bool:
            return test.see(
                {name: [work.by_criterion[name][pair.position] for pair in case] for name in evidence}
            )

        cases = shuffled_cases(work.pairs, work.plan.seed)
        seen = await judging.judge_until(work, cases, settles)
        return Result(stopped_after=seen) if seen < len(cases) else await with_controls(judging, work)


@dataclass(frozen=True)
class Shard:
    """One part of the cases, for a later merge."""

    # (I, N)
    part: tuple[int, int]

    async def run(self, judging: Judging, work: Work) -> Result:
        own = [pair for pair in work.pairs if in_shard(pair.case, self.part)]
        await judging.judge([(work, own)])
        result = Result(shard=self.part)
        # If the judge nearly always ties in the whole run, it does so in some shard.
        if _nearly_always_ties(work, own):
            _keep(result, await judging.controls(work))
        return result


async def with_controls(judging: Judging, work: Work) -> Result:
    """The result of a run whose pairs are all judged, with controls if the gate will ask for them."""
    result = Result()
    if _nearly_always_ties(work, work.pairs):
        evidence = evidence_by_criterion(work.store, work.run, work.plan, result)
        if any(map(needs_controls, evidence.values())):
            _keep(result, await judging.controls(work))
    return result


def _nearly_always_ties(work: Work, pairs: Sequence[JudgedPair]) -> bool:
    differing = [pair.position for pair in pairs if not pair.identical]
    return bool(differing) and any(
        nearly_always_ties(Cases([every[position] for position in differing]), work.plan.rules)
        for every in work.by_criterion.values()
    )


def _keep(result: Result, controls: dict[str, Controls]) -> None:
    result.controls = next(iter(controls.values()), None)
    result.criteria_controls = {name: each for name, each in controls.items() if name}
