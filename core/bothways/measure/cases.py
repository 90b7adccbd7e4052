"""Pairs grouped by case. Cases that hold the same verdicts are kept once, so a large run is measured quickly."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeAlias

from bothways.measure.intervals import Tally
from bothways.resolve.outcomes import JudgedPair

# Pairs that agree in these count alike in every figure.
_COUNTED_BY = ("baseline_first", "candidate_first", "identical", "unanswered", "label", "review_label")
_kind_of, _case_of = attrgetter(*_COUNTED_BY), attrgetter("case")

# How many pairs of each kind one case holds.
Profile: TypeAlias = frozenset[tuple[tuple[Any, ...], int]]


class Metric(NamedTuple):
    """How a rate counts each pair."""

    # From 0 to 1. None takes the pair out of its case, as if its row were not there.
    value: Callable[[JudgedPair], float | None]
    # From 0 to 1. A pair of weight 0 still takes up its share of its case.
    weight: Callable[[JudgedPair], float] = lambda _: 1.0

    def after(self, change: Callable[[JudgedPair], JudgedPair]) -> "Metric":
        return Metric(lambda pair: self.value(change(pair)), lambda pair: self.weight(change(pair)))


class Cases:
    def __init__(self, pairs: Iterable[JudgedPair]) -> None:
        self.pairs = pairs = list(pairs)
        if len(set(map(_case_of, pairs))) == len(pairs):
            # The usual suite, in which each case has one pair, needs no grouping.
            counted = Counter(map(_kind_of, pairs))
            cases: dict[tuple[Any, ...], int] = {(kind,): times for kind, times in counted.items()}
        else:
            kinds = defaultdict(list)
            for pair in pairs:
                kinds[pair.case].append(_kind_of(pair))
            cases = Counter(map(tuple, kinds.values()))
        self._profiles: Counter[Profile] = Counter()
        for case, times in cases.items():
            self._profiles[frozenset(Counter(case).items())] += times

    @classmethod
    def by_category(cls, pairs: Iterable[JudgedPair]) -> dict[str, Self]:
        return {name: cls(members) for name, members in split_by_category(pairs).items()}

    def __len__(self) -> int:
        return self._profiles.total()

    def kinds(self) -> Iterator[tuple[JudgedPair, int]]:
        """A stand-in for each kind of pair, with the number of such pairs. A kind may come several times."""
        for profile, times in self._profiles.items():
            for kind, count in profile:
                yield _stand_in(kind), count * times

    def count_with(self, wanted: Callable[[JudgedPair], object]) -> int:
        """The cases that hold such a pair."""
        return sum(
            times
            for profile, times in self._profiles.items()
            if any(wanted(_stand_in(kind)) for kind, _ in profile)
        )

    def by_pair(self, metric: Metric) -> Tally:
        """Each pair weighs the same, as in the report's figures and a platform's averages."""
        return self._tally(metric, per_case=False)

    def by_case(self, metric: Metric) -> Tally:
        """Each case weighs the same, as in the gate."""
        return self._tally(metric, per_case=True)

    def _tally(self, metric: Metric, *, per_case: bool) -> Tally:
        cases: Tally = Counter()
        for profile, times in self._profiles.items():
            total, weight, rows = _sums(profile, metric)
            if weight:
                cases[(total / rows, weight / rows) if per_case else (total, weight)] += times
        return cases


def profile_of(case: Iterable[JudgedPair]) -> Profile:
    return frozenset(Counter(map(_kind_of, case)).items())


def distance_from(line: float, profile: Profile, metric: Metric) -> float:
    """How far one case lies over a line, when each case weighs the same."""
    total, weight, rows = _sums(profile, metric)
    return (total - line * weight) / rows if rows else 0.0


def split_by_category(pairs: Iterable[JudgedPair]) -> dict[str, list[JudgedPair]]:
    groups = defaultdict(list)
    for pair in pairs:
        if pair.category is not None:
            groups[pair.category].append(pair)
    return dict(sorted(groups.items()))


def _sums(profile: Profile, metric: Metric) -> tuple[float, float, int]:
    """Values and weights are multiples of a quarter, so the sums are exact in any order."""
    total = weights = 0.0
    rows = 0
    for kind, count in profile:
        pair = _stand_in(kind)
        if (value := metric.value(pair)) is not None:
            weight = metric.weight(pair) * count
            total, weights, rows = total + value * weight, weights + weight, rows + count
    return total, weights, rows


@cache
def _stand_in(kind: tuple[Any, ...]) -> JudgedPair:
    return JudgedPair(case="", **dict(zip(_COUNTED_BY, kind, strict=True)))
