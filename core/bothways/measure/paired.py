"""How a figure moved between two runs on the same pairs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

from bothways.measure.distributions import at_most_heads
from bothways.measure.estimate import Estimated, Measured
from bothways.measure.intervals import rate, t_interval
from bothways.measure.weighted import mean_difference
from bothways.model import Outcome
from bothways.resolve.outcomes import JudgedPair


class Match(NamedTuple):
    before: JudgedPair
    after: JudgedPair


class Shift(Measured):
    pairs: int
    before: Estimated
    after: Estimated
    change: Estimated
    p_value: float = Field(description="An exact two-sided sign test over cases.")


class PairOutcomes(BaseModel):
    id: str
    category: str | None
    before: Outcome | None
    after: Outcome | None


def matched(before: Iterable[JudgedPair], after: Iterable[JudgedPair]) -> list[Match]:
    """The pairs that both runs judged in both orders, by their case and texts."""
    waiting = defaultdict(list)
    for pair in reversed(_judged(before)):
        waiting[pair.case, pair.key].append(pair)
    return [
        Match(twins.pop(), pair) for pair in _judged(after) if (twins := waiting.get((pair.case, pair.key)))
    ]


def outcomes_of(matches: Iterable[Match]) -> list[PairOutcomes]:
    return [
        PairOutcomes(id=after.id, category=after.category, before=before.outcome, after=after.outcome)
        for before, after in matches
    ]


def shift_of(matches: Sequence[Match], value: Callable[[JudgedPair], float | None]) -> Shift | None:
    return shift((after.case, value(before), value(after)) for before, after in matches)


def shift(values: Iterable[tuple[str, float | None, float | None]]) -> Shift | None:
    """From (case, before, after), each in [0, 1]. A pair counts only if it has both values."""
    rows = [
        (case, before, after) for case, before, after in values if before is not None and after is not None
    ]
    if not rows:
        return None
    before = rate((case, value) for case, value, _ in rows)
    after = rate((case, value) for case, _, value in rows)
    changes = [(case, new - old, 1) for case, old, new in rows]
    change = mean_difference(changes, t_interval)
    return Shift(
        pairs=len(rows),
        before=before,
        after=after,
        change=change,
        p_value=_sign_test((case, amount) for case, amount, _ in changes),
    )


def _judged(pairs: Iterable[JudgedPair]) -> list[JudgedPair]:
    return sorted((pair for pair in pairs if pair.outcome), key=lambda pair: (pair.id, pair.case, pair.key))


def _sign_test(changes: Iterable[tuple[str, float]]) -> float:
    cases: dict[str, float] = defaultdict(float)
    for case, change in changes:
        cases[case] += change
    up, down = sum(total > 0 for total in cases.values()), sum(total < 0 for total in cases.values())
    return min(1.0, 2 * at_most_heads(min(up, down), up + down))
