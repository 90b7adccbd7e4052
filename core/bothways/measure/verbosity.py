"""Whether length sways the judge. A longer output that wins may simply be the better one."""

from collections import defaultdict
from collections.abc import Sequence
from math import hypot
from typing import Literal

from pydantic import Field

from bothways.measure.agreement import ACCURACY, with_clear_winner
from bothways.measure.cases import Cases, Metric
from bothways.measure.estimate import Estimate, MaybeEstimated, Measured
from bothways.measure.figures import FLIP_RATE
from bothways.measure.intervals import IntervalMethod, estimate, rate, t_interval
from bothways.measure.length_control import LengthControl, length_group
from bothways.model import Policy
from bothways.resolve.outcomes import JudgedPair

# With fewer cases on a side, a bias could easily go unseen.
MIN_CASES = 20

_EDGES = (1.25, 2)
_BUCKETS = {
    "0.5 or less": (-3,),
    "0.5 to 0.8": (-2,),
    "0.8 to 1.25": (-1, 0, 1),
    "1.25 to 2": (2,),
    "2 or more": (3,),
}
_BUCKET_OF = {group: name for name, held in _BUCKETS.items() for group in held}


class Bucket(Measured):
    length_ratio: str = Field(description="The candidate's characters over the baseline's.")
    pairs: int
    win_rate: MaybeEstimated
    flip_rate: MaybeEstimated


class Accuracy(Measured):
    pairs: int
    cases: int
    accuracy: MaybeEstimated


class LengthBias(Measured):
    """From labelled clear winners, leaving out labels given because the pair was inconsistent."""

    right_is_shorter: Accuracy
    right_is_longer: Accuracy
    gap: MaybeEstimated = Field(
        description="Accuracy when the right output is longer, less that when it is shorter."
    )
    favours: Literal["longer", "shorter", "neither"] | None = Field(
        description="A side only if `gap_interval` excludes 0; null if the labels are too few to say `neither`."
    )


class Verbosity(Measured):
    buckets: list[Bucket] = Field(description="Pairs with a verdict in both orders, by length ratio.")
    longer_wins: MaybeEstimated = Field(
        description="The longer output's share of wins. By itself it does not show bias."
    )
    bias: LengthBias | None = Field(description="Null without labels.")
    length_controlled_win_rate: MaybeEstimated = Field(
        description="The win rate if each variant were the longer one equally often."
    )
    overlap: float | None = Field(description="The share of pairs that can be matched by length.")
    withheld: str | None = Field(description="Why there is no length-controlled win rate.")


def measure_verbosity(
    pairs: Sequence[JudgedPair],
    labelled: Sequence[JudgedPair],
    policy: Policy,
    method: IntervalMethod = t_interval,
) -> Verbosity | None:
    groups = defaultdict(list)
    for pair in pairs:
        if pair.differs:
            groups[length_group(pair, _EDGES)].append(pair)
    if not groups:
        return None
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
    controlled = control.win_rate(method)
    return Verbosity(
        buckets=[
            _bucket(name, [pair for group in held for pair in groups[group]], policy, method)
            for name, held in _BUCKETS.items()
        ],
        longer_wins=longer,
        bias=length_bias(labelled, method),
        length_controlled_win_rate=controlled,
        overlap=control.overlap,
        withheld=control.withheld,
    )


def length_bucket(pair: JudgedPair) -> str:
    """The `length_ratio` of the bucket that holds a pair."""
    return _BUCKET_OF[length_group(pair, _EDGES)]


def length_bias(labelled: Sequence[JudgedPair], method: IntervalMethod) -> LengthBias | None:
    sides: dict[bool, list[JudgedPair]] = {False: [], True: []}
    for pair in with_clear_winner(labelled):
        if lead := pair.candidate_length - pair.baseline_length:
            sides[(lead > 0) == (pair.best_label == "candidate")].append(pair)
    if not any(sides.values()):
        return None
    shorter, longer = _accuracy(sides[False], method), _accuracy(sides[True], method)
    gap = _gap(longer.estimate("accuracy"), shorter.estimate("accuracy"))
    interval = gap.interval
    favours: Literal["longer", "shorter", "neither"] | None = None
    if interval and not interval[0] <= 0 <= interval[1]:
        favours = "longer" if interval[0] > 0 else "shorter"
    elif min(shorter.cases, longer.cases) >= MIN_CASES:
        favours = "neither"
    return LengthBias(right_is_shorter=shorter, right_is_longer=longer, gap=gap, favours=favours)


def _bucket(name: str, pairs: Sequence[JudgedPair], policy: Policy, method: IntervalMethod) -> Bucket:
    cases = Cases(pairs)
    wins = estimate(cases.by_pair(Metric(lambda pair: pair.score(policy))), method)
    flips = estimate(cases.by_pair(FLIP_RATE), method)
    return Bucket(
        length_ratio=name,
        pairs=len(pairs),
        win_rate=wins,
        flip_rate=flips,
    )


def _accuracy(pairs: Sequence[JudgedPair], method: IntervalMethod) -> Accuracy:
    cases = Cases(pairs)
    return Accuracy(pairs=len(pairs), cases=len(cases), accuracy=estimate(cases.by_pair(ACCURACY), method))


def _gap(more: Estimate, less: Estimate) -> Estimate:
    """Each end of the interval takes its variance from the matching ends of the two accuracies' intervals."""
    if more.value is None or less.value is None or not (more.interval and less.interval):
        return Estimate()
    gap = more.value - less.value
    down = hypot(more.value - more.interval[0], less.interval[1] - less.value)
    up = hypot(more.interval[1] - more.value, less.value - less.interval[0])
    return Estimate(gap, (gap - down, gap + up))
