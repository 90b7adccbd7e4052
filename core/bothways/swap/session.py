"""One judge, one budget and one limit on concurrency, for the pairs of any number of runs."""

import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import timedelta
from itertools import chain
from typing import Self, TypeVar

from bothways.errors import InputError, ServiceError, TransientError
from bothways.gate.checks import Controls
from bothways.judges.base import Judge, Presentation, Reply
from bothways.judges.votes import joint_reply
from bothways.measure.sampling import shuffled_cases
from bothways.resolve.outcomes import JudgedPair
from bothways.store.database import Store
from bothways.store.records import Result, Run, Usage
from bothways.swap.controls import POOL, control_presentations, controls_found
from bothways.swap.members import Members
from bothways.swap.rereading import parser_version
from bothways.swap.runner import Runner
from bothways.swap.settings import SwapSettings
from bothways.swap.spending import BudgetError, total_usage
from bothways.swap.work import OrderOf, Work

T = TypeVar("T")

# An interrupted run whose verdicts could not otherwise be reused is continued for this long.
_CONTINUED_WITHIN = timedelta(days=1)


class Session:
    """Open it with `async with`, and judge inside `complete`."""

    def __init__(self, judge: Judge, store: Store, settings: SwapSettings) -> None:
        self.members = Members(judge, store.verdicts, settings)
        self.runner = Runner(self.members)
        self._judge = judge
        self._store = store
        self._settings = settings
        self._works: dict[int, Work] = {}
        # For calls that belong to no run.
        self._tallies = self.members.new_tallies()
        self._started = time.monotonic()

    async def __aenter__(self) -> Self:
        await self._judge.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._judge.__aexit__(*error)

    async def complete(self, judging: Callable[[], Awaitable[T]]) -> T:
        """Runs `judging`, and once more if its calls show that it reused verdicts of an old model version.

        A failure is raised with what was spent and the way on.
        """
        try:
            result = await judging()
            if any(caller.cache.reused_an_old_version() for caller in self.members.callers):
                for work in self._works.values():
                    work.start_over()
                result = await judging()
            await self.members.refuse_if_all_is_rejected(self._tallies)
        except ServiceError as error:
            raise self._explained(error) from None
        return result

    def work(self, run: Run) -> Work:
        """The run's pairs, with the verdicts that they have got so far."""
        if run.number not in self._works:
            if not self._works:
                self._continue_interrupted(run)
            work = self._works[run.number] = Work(self._store, run, self.members.new_tallies())
            caches = [caller.cache for caller in self.members.callers]
            work.plan.reuse_scopes = [cache.scope for cache in caches]
            work.plan.fresh_after = None if self._settings.cache else caches[0].after
            run.parser = parser_version()
            self._store.runs.save(run)
        return self._works[run.number]

    async def judge(
        self, chosen: Iterable[tuple[Work, Sequence[JudgedPair]]], order_of: OrderOf | None = None
    ) -> None:
        """Judge these pairs of each run in both orders; with `order_of`, in that order alone."""
        chosen = list(chosen)
        if self._settings.batch:
            from bothways.swap.batch import advance_batches

            for work, pairs in chosen:
                advance_batches(self.members, work, [pair.position for pair in pairs], self._settings.timeout)
        await self.runner.judge(chain.from_iterable(work.jobs(pairs, order_of) for work, pairs in chosen))

    async def judge_until(
        self,
        work: Work,
        cases: Sequence[Sequence[JudgedPair]],
        settles: Callable[[Sequence[JudgedPair]], object],
    ) -> int:
        return await self.runner.judge_until(work, cases, settles)

    async def controls(self, work: Work) -> dict[str, Controls]:
        """By criterion. Empty if they are switched off or cannot be built."""
        if not self._settings.controls:
            return {}
        cases = shuffled_cases(work.pairs, work.plan.seed)[:POOL]
        positions = [min(case, key=lambda pair: pair.key).position for case in cases]
        shown = control_presentations([pair for _, pair in self._store.pairs.texts(work.run, positions)])
        replies = [self._joint(each) for each in await self.ask(shown, work=work)]
        return {name: controls_found(replies, name) for name in work.by_criterion if replies}

    async def ask(
        self, presentations: Sequence[Presentation], *, everyone: bool = False, work: Work | None = None
    ) -> list[list[Reply]]:
        """The members' replies to presentations that no run shows. `work` is the run that pays, if any."""
        replies: list[list[Reply]] = [[] for _ in presentations]

        async def ask_one(at: int) -> None:
            tallies = work.tallies if work else self._tallies
            votes = await self.members.votes(presentations[at], 0, tallies, everyone=everyone)
            replies[at] = [vote.reply for vote in votes]
            if work is None:
                self.runner.advance()

        await self.runner.each(range(len(presentations)), ask_one)
        return replies

    async def reply(self, presentation: Presentation) -> Reply:
        """The whole judge's reply. A failure concerns this presentation alone."""
        return self._joint([vote.reply for vote in await self.members.votes(presentation, 0, self._tallies)])

    def member_usage(self, work: Work | None = None) -> list[Usage]:
        """What each member has spent on one run, or else on everything."""
        spent = [work.tallies] if work else [self._tallies, *(each.tallies for each in self._works.values())]
        return [total_usage([tally.usage() for tally in member]) for member in zip(*spent, strict=True)]

    def usage(self, work: Work | None = None) -> Usage:
        usage = total_usage(self.member_usage(work))
        usage.seconds = round(time.monotonic() - self._started, 3)
        return usage

    def with_usage(self, work: Work, result: Result) -> Result:
        """The result, with what the run has spent and why stored verdicts were not reused."""
        result.usage = self.usage(work)
        result.member_usage = self.member_usage(work) if len(work.tallies) > 1 else []
        for caller in self.members.callers:
            old = set().union(*caller.cache.superseded.values()) - caller.cache.serving
            if old and caller.spending.calls:
                result.notes.append(
                    f"Stored verdicts of {', '.join(sorted(old))} were judged again, since "
                    f"{caller.judge.identity.name} is now served by {', '.join(sorted(caller.cache.serving))}."
                )
        return result

    def _joint(self, replies: Sequence[Reply]) -> Reply:
        return joint_reply(replies, len(self.members.callers))

    def _continue_interrupted(self, run: Run) -> None:
        """Keeps the verdicts of an interrupted run with --no-cache, or of a judge with no declared version."""
        if self._settings.cache and self._judge.cacheable:
            return
        begun = (each for each in self._store.runs.earlier(run) if each.plan and _has_begun(each))
        last = next(begun, None)
        if not (last and last.plan) or last.result or run.created - last.created > _CONTINUED_WITHIN:
            return
        if not self._settings.cache and last.plan.fresh_after is None:
            return
        scopes = last.plan.reuse_scopes or [""] * len(self.members.callers)
        for caller, scope in zip(self.members.callers, scopes, strict=True):
            if scope and caller.cache.scope and caller.judge.may_continue(scope):
                caller.cache.scope = scope
            caller.cache.after = min(caller.cache.after, last.plan.fresh_after or 0)

    def _explained(self, error: ServiceError) -> InputError | ServiceError:
        if error.exit_status == InputError.exit_status:
            return InputError(str(error))
        usage = self.usage()
        cost = "" if usage.cost is None else f" for about ${usage.cost:.4f}"
        when = "" if self._judge.cacheable and self._settings.cache else " within a day"
        may_pass = isinstance(error, TransientError | BudgetError)
        way_on = "run the same command again" if may_pass else "fix the cause, then run the command again"
        return ServiceError(
            f"The run is incomplete: {str(error).rstrip('.')}. The judge answered {usage.calls:,} calls{cost}. "
            f"Every verdict is stored: {way_on}{when} to continue."
        )


def _has_begun(run: Run) -> bool:
    """A run that failed before its first call has left nothing to continue, and hides no earlier one."""
    return bool(run.result or (run.plan and (run.plan.reuse_scopes or run.plan.fresh_after is not None)))
