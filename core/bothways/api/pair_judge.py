"""Judges one pair at a time, for scorers that run inside a platform's own eval loop."""

import asyncio
import os
import threading
import weakref
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Unpack

from anyio.from_thread import start_blocking_portal

from bothways.api.keywords import Keywords
from bothways.errors import InputError
from bothways.judges.base import Reply
from bothways.judges.registry import load_judge
from bothways.judges.votes import verdict_on
from bothways.model import ORDERS, OVERALL, Order, Policy
from bothways.pairs.outputs import Output
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.pairing import pair_outputs
from bothways.pipeline import JudgeChoice
from bothways.platforms.adapter import RowScore
from bothways.platforms.fitness import NO_CONTEXT
from bothways.platforms.push import row_score
from bothways.resolve.outcomes import JudgedPair
from bothways.settings import Settings, load_settings
from bothways.store.database import open_store
from bothways.swap.presentations import present
from bothways.swap.session import Session


class PairJudge:
    """Shares a run's rendering, blinding and store, so that a later `compare` of the same pairs makes no call.

    Any thread or event loop may use it: the calls are made on a thread of its own, under one concurrency
    limit and one budget.
    """

    def __init__(self, judge: JudgeChoice = None, **settings: Unpack[Keywords]) -> None:
        self.settings = load_settings(**settings)
        loaded = load_judge(self.settings.judge if judge is None else judge, self.settings)
        self._needs_context = loaded.needs_context
        self._pid = os.getpid()
        with ExitStack() as stack:
            store = stack.enter_context(open_store(self.settings.home))
            self._portal = stack.enter_context(start_blocking_portal())
            # Calls in flight are cancelled, or a slow judge would keep the process from ending.
            stack.callback(self._portal.call, self._portal.stop, True)
            self._session = Session(loaded, store, self.settings)
            stack.enter_context(self._portal.wrap_async_context_manager(self._session))
            self.close = weakref.finalize(
                self, _close, stack.pop_all(), self._portal.call(threading.get_ident)
            )

    async def judge(
        self,
        input: Any,
        baseline: Any,
        candidate: Any,
        reference: Any = None,
        model_names: Iterable[str] = (),
        context: Any = None,
    ) -> RowScore:
        """The candidate's scores. A missing candidate loses; without a baseline there are no scores."""
        return await self.judge_outputs(
            *_outputs(input, baseline, candidate, reference, context), model_names
        )

    def judge_sync(
        self,
        input: Any,
        baseline: Any,
        candidate: Any,
        reference: Any = None,
        model_names: Iterable[str] = (),
        context: Any = None,
    ) -> RowScore:
        return self._submit(*_outputs(input, baseline, candidate, reference, context), model_names).result()

    async def judge_outputs(
        self, baseline: Output, candidate: Output, model_names: Iterable[str] = ()
    ) -> RowScore:
        """`judge` for an adapter, whose outputs may each have metadata and a context of their own."""
        return await asyncio.wrap_future(self._submit(baseline, candidate, model_names))

    def _submit(self, baseline: Output, candidate: Output, model_names: Iterable[str]) -> Future[RowScore]:
        if os.getpid() != self._pid:
            raise InputError("A PairJudge does not work after a fork. Make one in each process.")
        made = pair_outputs(baseline, candidate, self.settings, model_names)
        pair = made[0]
        if (
            self._needs_context
            and isinstance(pair, Pair)
            and not (pair.context or pair.baseline_context or pair.candidate_context)
        ):
            raise InputError(NO_CONTEXT)
        return self._portal.start_task_soon(_score, made, self._session, self.settings)


def _outputs(
    input: Any, baseline: Any, candidate: Any, reference: Any, context: Any
) -> tuple[Output, Output]:
    return (
        Output(input=input, value=baseline, context=context),
        Output(input=input, value=candidate, context=context, reference=reference),
    )


async def _score(made: list[Pair | Skipped], session: Session, settings: Settings) -> RowScore:
    pair, replies = made[0], {}
    if isinstance(pair, Pair) and not pair.identical:
        both = await asyncio.gather(*(session.reply(present(pair, order)) for order in ORDERS))
        replies = dict(zip(ORDERS, both, strict=True))
    scores = {name: _on_criterion(made, replies, settings.policy, name) for name in settings.criteria}
    first = next(iter(scores.values()), None) or _on_criterion(made, replies, settings.policy, OVERALL)
    return replace(first, criteria=scores)


def _on_criterion(
    made: list[Pair | Skipped], replies: dict[Order, Reply], policy: Policy, criterion: str
) -> RowScore:
    pair = made[0]
    if isinstance(pair, Skipped):
        skipped = [item for item in made if isinstance(item, Skipped)]
        why = ", ".join(item.reason for item in skipped)
        lost = any(item.unanswered for item in skipped)
        return RowScore(candidate=None, win=0.0 if lost else None, comment=f"Not judged: {why}.")
    judged = JudgedPair(case=pair.case, identical=pair.identical)
    if replies:
        judged.baseline_first, judged.candidate_first = (
            verdict_on(replies[order], criterion) for order in ORDERS
        )
    return row_score(judged, replies, policy, criterion=criterion)


def _close(stack: ExitStack, portal_thread: int) -> None:
    # The garbage collector may call this on the portal's own thread, which cannot wait for itself.
    if threading.get_ident() == portal_thread:
        threading.Thread(target=stack.close).start()
    else:
        stack.close()
