"""What judging would take, without a call."""

from collections.abc import Iterable

from pydantic import BaseModel

from bothways.judges.base import Judge, Presentation
from bothways.judges.prices import estimate_tokens
from bothways.measure.sampling import in_shard
from bothways.store.database import Store
from bothways.store.records import Run
from bothways.swap.members import Members
from bothways.swap.session import Session
from bothways.swap.settings import SwapSettings
from bothways.swap.spending import TYPICAL_OUTPUT_TOKENS
from bothways.swap.work import Work


class Forecast(BaseModel):
    """An upper bound on the calls. An early stop, a sampled swap or a panel that agrees can only lower it."""

    cases: int = 0
    pairs: int = 0
    identical: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    # None if a judge that would be called has no known price.
    cost: float | None = None


def forecast_run(
    judge: Judge | None, store: Store, run: Run, settings: SwapSettings, shard: tuple[int, int] | None = None
) -> Forecast:
    session = judge and Session(judge, store, settings)
    work = session.work(run) if session else Work(store, run)
    pairs = [pair for pair in work.pairs if not shard or in_shard(pair.case, shard)]
    shown = ((job.presentation, job.repeat) for job in work.jobs(pairs))
    forecast = forecast_calls(session.members, shown) if session else Forecast()
    forecast.cases = len({pair.case for pair in pairs})
    forecast.identical = sum(pair.identical for pair in pairs)
    forecast.pairs = len(pairs) - forecast.identical
    return forecast


def forecast_calls(
    members: Members, presentations: Iterable[tuple[Presentation, int]], *, everyone: bool = False
) -> Forecast:
    """For these presentations, each with its repeat."""
    calls = [
        (members.callers[member].spending.price, estimate_tokens(request.messages))
        for member, request in members.possible_calls(presentations, everyone=everyone)
    ]
    costs = [price.cost(tokens, 0, TYPICAL_OUTPUT_TOKENS) for price, tokens in calls if price]
    return Forecast(
        calls=len(calls),
        input_tokens=sum(tokens for _, tokens in calls),
        output_tokens=len(calls) * TYPICAL_OUTPUT_TOKENS,
        cost=sum(costs) if len(costs) == len(calls) else None,
    )
