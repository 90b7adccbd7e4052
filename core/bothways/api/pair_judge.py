"""Judges one pair at a time, for scorers that run inside a platform's own eval loop."""

import asyncio
import threading
import weakref
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import AsyncExitStack
from typing import Any, Unpack

from bothways.api.keywords import Keywords
from bothways.judges.base import Judge
from bothways.judges.registry import load_judge
from bothways.model import ORDERS
from bothways.pairs.blinding import Blinder
from bothways.pairs.outputs import Output
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.pairing import pair_row
from bothways.pairs.prepare import PairMaker, rendered
from bothways.pipeline import JudgeChoice
from bothways.platforms.adapter import RowScore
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
        self._session = _Session(
            load_judge(self.settings.judge if judge is None else judge, self.settings), self.settings
        )
        self.close = weakref.finalize(self, self._session.close)

    async def judge(
        self,
        input: Any,
        baseline: Any,
        candidate: Any,
        reference: Any = None,
        model_names: Iterable[str] = (),
    ) -> RowScore:
        """The candidate's scores. Where either output is missing, the scores and the outcome are None."""
        return await asyncio.wrap_future(self._submit(input, baseline, candidate, reference, model_names))

    def judge_sync(
        self,
        input: Any,
        baseline: Any,
        candidate: Any,
        reference: Any = None,
        model_names: Iterable[str] = (),
    ) -> RowScore:
        return self._submit(input, baseline, candidate, reference, model_names).result()

    def _submit(
        self, input: Any, baseline: Any, candidate: Any, reference: Any, model_names: Iterable[str]
    ) -> Future[RowScore]:
        maker = PairMaker(Blinder([*model_names, *self.settings.mask]), self.settings.category_by)
        made = pair_row(
            rendered(Output(input=input, value=baseline), "baseline", "The pair"),
            rendered(Output(input=input, value=candidate, reference=reference), "candidate", "The pair"),
            maker,
        )
        return asyncio.run_coroutine_threadsafe(self._session.score(made), self._session.loop)


class _Session:
    """The judge's connections and the store, on one thread's event loop."""

    def __init__(self, judge: Judge, settings: Settings) -> None:
        self._policy = settings.policy
        self._stack = AsyncExitStack()
        self._store = self._stack.enter_context(open_store(settings.home))
        self._judging = Session(judge, self._store, settings)
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self._serve, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._stack.enter_async_context(self._judging), self.loop).result()

    def close(self) -> None:
        closing = asyncio.run_coroutine_threadsafe(self._stack.aclose(), self.loop)
        closing.add_done_callback(lambda _: self.loop.call_soon_threadsafe(self.loop.stop))
        # The garbage collector may call this on the loop's own thread, which cannot wait for itself.
        if asyncio._get_running_loop() is not self.loop:
            closing.result()

    async def score(self, made: list[Pair | Skipped]) -> RowScore:
        pair = made[0]
        if isinstance(pair, Skipped):
            why = ", ".join(item.reason for item in made if isinstance(item, Skipped))
            return RowScore(candidate=None, comment=f"Not judged: {why}.")
        if pair.identical:
            return row_score(JudgedPair(case=pair.case, identical=True), {}, self._policy)
        first, second = await asyncio.gather(*(self._judging.reply(present(pair, order)) for order in ORDERS))
        judged = JudgedPair(case=pair.case, baseline_first=first.verdict, candidate_first=second.verdict)
        replies = dict(zip(ORDERS, (first, second), strict=True))
        return row_score(judged, replies, self._policy)

    def _serve(self) -> None:
        self.loop.run_forever()
        self.loop.close()
