"""What judging a run would take, without a call."""

from pydantic import BaseModel

from bothways.judges.base import Judge
from bothways.judges.prices import estimate_tokens
from bothways.measure.sampling import in_shard
from bothways.settings import Settings
from bothways.store.database import Store
from bothways.store.records import Run
from bothways.swap.caller import Caller
from bothways.swap.runner import Runner
from bothways.swap.spending import TYPICAL_OUTPUT_TOKENS


class Estimate(BaseModel):
    """For judging every pair in both orders. An early stop or a sampled swap can only lower it."""

    cases: int
    pairs: int
    identical: int
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


def estimate(
    judge: Judge | None, store: Store, run: Run, settings: Settings, shard: tuple[int, int] | None
) -> Estimate:
    pairs = [pair for pair in store.pairs.judged(run) if not shard or in_shard(pair.case, shard)]
    identical = sum(pair.identical for pair in pairs)
    found = Estimate(
        cases=len({pair.case for pair in pairs}), pairs=len(pairs) - identical, identical=identical
    )
    if judge is None:
        return found
    caller = Caller(judge, store.verdicts, settings)
    jobs = Runner(caller, store, run, settings.repeats, lambda: None).jobs(pairs)
    sizes = [estimate_tokens(messages) for _, _, messages in caller.uncached(jobs)]
    found.calls, found.input_tokens, found.output_tokens = (
        len(sizes),
        sum(sizes),
        len(sizes) * TYPICAL_OUTPUT_TOKENS,
    )
    if price := caller.spending.price:
        found.cost = sum(price.cost(size, 0, TYPICAL_OUTPUT_TOKENS) for size in sizes)
    return found
