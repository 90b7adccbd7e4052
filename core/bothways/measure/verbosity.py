"""Whether length sways the judge. That the longer output wins is no bias by itself: it may be the better one."""

from collections import defaultdict
from collections.abc import Sequence
from math import hypot
from typing import Literal

from pydantic import BaseModel, Field

from bothways.measure.agreement import is_right, with_clear_winner
from bothways.measure.intervals import Interval, IntervalMethod, interval_method, rate
from bothways.measure.length_control import FULL_WEIGHT, LengthControl, length_group
from bothways.model import FLIPS, Policy
from bothways.resolve.outcomes import JudgedPair

# Cases on each side without which finding no bias says nothing.
MIN_CASES = 20

_EDGES = (1.25, 2)
_BUCKETS = {
    "0.5 or less": (-3,),
    "0.5 to 0.8": (-2,),
    "0.8 to 1.25": (-1, 0, 1),
    "1.25 to 2": (2,),
    "2 or more": (3,),
}


class Bucket(BaseModel):
    length_ratio: str = Field(description="The candidate's characters over the baseline's.")
    pairs: int
    win_rate: float | None
    win_rate_interval: Interval | None
    flip_rate: float | None
    flip_rate_interval: Interval | None


class Accuracy(BaseModel):
    pairs: int
    cases: int
    accuracy: float | None
    accuracy_interval: Interval | None


class LengthBias(BaseModel):
    """From labelled clear winners, leaving out labels given because the pair was inconsistent."""

    right_is_shorter: Accuracy
    right_is_longer: Accuracy
    gap: float | None = Field(
        description="Accuracy when the right output is longer, less that when it is shorter."
    )
    gap_interval: Interval | None
    favours: Literal["longer", "shorter", "neither"] | None = Field(
        description="A side only if `gap_interval` excludes 0; null if the labels are too few to say `neither`."
    )


class Verbosity(BaseModel):
    buckets: list[Bucket] = Field(description="Pairs with a verdict in both orders, by length ratio.")
    longer_wins: float | None = Field(description="The longer output's share of wins. No bias by itself.")
    longer_wins_interval: Interval | None
    bias: LengthBias | None = Field(description="Null without labels.")
    length_controlled_win_rate: float | None = Field(
        description="The win rate if each variant were the longer one equally often."
    )
    length_controlled_win_rate_interval: Interval | None
    overlap: float | None = Field(description="The share of pairs that can be matched by length.")
    withheld: str | None = Field(description="Why there is no length-controlled win rate.")


def measure_verbosity(
    pairs: Sequence[JudgedPair],
    labelled: Sequence[JudgedPair],
    policy: Policy,
    largest_case: int | None = None,
) -> Verbosity | None:
    groups = defaultdict(list)
    for pair in pairs:
        if not pair.identical:
            groups[length_group(pair, _EDGES)].append(pair)
    if not groups:
        return None
    method = interval_method(largest_case)
    longer = rate(
        (
            (pair.case, (outcome == "candidate") == (group > 0))
            for group, members in groups.items()
            for pair in members
            if group and (outcome := pair.outcome) in ("candidate", "baseline")
        ),
        method,
    )
    control = LengthControl(pairs, lambda pair: pair.score(policy))
    controlled = control.win_rate(interval_method(largest_case and largest_case * FULL_WEIGHT))
    return Verbosity(
        buckets=[
            _bucket(name, [pair for group in held for pair in groups[group]], policy, method)
            for name, held in _BUCKETS.items()
        ],
        longer_wins=longer.value,
        longer_wins_interval=longer.interval,
        bias=length_bias(labelled, method),
        length_controlled_win_rate=controlled.value,
        length_controlled_win_rate_interval=controlled.interval,
        overlap=control.overlap,
        withheld=control.withheld,
    )


def length_bias(labelled: Sequence[JudgedPair], method: IntervalMethod) -> LengthBias | None:
    sides: dict[bool, list[JudgedPair]] = {False: [], True: []}
    for pair in with_clear_winner(labelled):
        if lead := pair.candidate_length - pair.baseline_length:
            sides[(lead > 0) == (pair.best_label == "candidate")].append(pair)
    if not any(sides.values()):
        return None
    shorter, longer = _accuracy(sides[False], method), _accuracy(sides[True], method)
    gap, interval = _gap(longer, shorter)
    favours: Literal["longer", "shorter", "neither"] | None = None
    if interval and not interval[0] <= 0 <= interval[1]:
        favours = "longer" if interval[0] > 0 else "shorter"
    elif min(shorter.cases, longer.cases) >= MIN_CASES:
        favours = "neither"
    return LengthBias(
        right_is_shorter=shorter, right_is_longer=longer, gap=gap, gap_interval=interval, favours=favours
    )


def _bucket(name: str, pairs: Sequence[JudgedPair], policy: Policy, method: IntervalMethod) -> Bucket:
    wins = rate(((pair.case, pair.score(policy)) for pair in pairs), method)
    flips = rate(((pair.case, pair.outcome in FLIPS) for pair in pairs), method)
    return Bucket(
        length_ratio=name,
        pairs=len(pairs),
        win_rate=wins.value,
        win_rate_interval=wins.interval,
        flip_rate=flips.value,
        flip_rate_interval=flips.interval,
    )


def _accuracy(pairs: Sequence[JudgedPair], method: IntervalMethod) -> Accuracy:
    value, interval = rate(((pair.case, is_right(pair)) for pair in pairs), method)
    cases = len({pair.case for pair in pairs})
    return Accuracy(pairs=len(pairs), cases=cases, accuracy=value, accuracy_interval=interval)


def _gap(more: Accuracy, less: Accuracy) -> tuple[float | None, Interval | None]:
    """Each end of the interval takes its variance from the matching ends of the two accuracies' intervals."""
    if (
        more.accuracy is None
        or less.accuracy is None
        or not (more.accuracy_interval and less.accuracy_interval)
    ):
        return None, None
    gap = more.accuracy - less.accuracy
    down = hypot(more.accuracy - more.accuracy_interval[0], less.accuracy_interval[1] - less.accuracy)
    up = hypot(more.accuracy_interval[1] - more.accuracy, less.accuracy - less.accuracy_interval[0])
    return gap, (gap - down, gap + up)
