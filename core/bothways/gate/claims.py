"""Turns a check of the gate into a claim about a sum over cases, which a part of them can prove.

With d a case's distance from the line, a check compares S = sum(d) with a multiple of sqrt(Q), where Q = sum(d ** 2);
see `gate_interval`. The root lies under each of its tangents and over its chord. With one of those in its place,
the claim is linear in each case's d and d ** 2, and implies what the full run's check would find.
"""

from collections.abc import Iterable, Sequence
from math import sqrt

from bothways.gate.checks import percent
from bothways.gate.conditions import Condition
from bothways.measure.cases import Cases, Metric, Profile, distance_from, profile_of
from bothways.measure.distributions import normal_quantile
from bothways.measure.intervals import critical_ratio
from bothways.resolve.outcomes import JudgedPair

# Where the tangent touches: the mean d ** 2 of a judge that seldom ties.
_USUAL_SQUARE = 0.22


class Population:
    """The cases of a slice of the suite. Those without a differing pair are known before any call."""

    def __init__(self, pairs: Sequence[JudgedPair], stand_ins: Sequence[JudgedPair]) -> None:
        to_judge = {pair.case for pair in pairs if pair.differs}
        self.cases = len(to_judge)
        self.known = Cases(pair for pair in (*pairs, *stand_ins) if pair.case not in to_judge)
        self.claims: list[Claim] = []

    def see(self, pairs: Sequence[JudgedPair], stand_ins: Iterable[JudgedPair]) -> None:
        if any(pair.differs for pair in pairs):
            profile = profile_of([*pairs, *stand_ins])
            for claim in self.claims:
                claim.see(profile)


class Claim:
    """The claim that `sign * S + ratio * sqrt(Q)` is over zero."""

    def __init__(
        self,
        population: Population,
        metric: Metric,
        line: float,
        sign: int,
        ratio: float,
        check: str,
        finding: str,
    ) -> None:
        from bothways.measure.betting import TotalExceeds

        self.check, self.finding = check, finding
        self._metric, self._line, self._sign = metric, line, sign
        known = [
            (total - line * weight, times)
            for (total, weight), times in population.known.by_case(metric).items()
        ]
        if ratio:
            # The gate's interval adds one winning and one losing case.
            known += [(1 - line, 1), (-line, 1)]
        squares = sum(distance**2 * times for distance, times in known)
        start, slope = _line_for_root(squares, population.cases, max(line, 1 - line) ** 2, over=ratio < 0)
        self._curve = ratio * slope
        lowest = [-line, 1 - line]
        if self._curve > 0 and -line < (vertex := -sign / (2 * self._curve)) < 1 - line:
            lowest.append(vertex)
        head_start = sign * sum(distance * times for distance, times in known) + ratio * start
        self._test = TotalExceeds(population.cases, min(map(self._term, lowest)), -head_start)
        population.claims.append(self)

    @property
    def evidence(self) -> float:
        return self._test.evidence

    @property
    def peak(self) -> float:
        return self._test.peak

    def see(self, profile: Profile) -> None:
        self._test.see(self._term(distance_from(self._line, profile, self._metric)))

    def _term(self, distance: float) -> float:
        return self._sign * distance + self._curve * distance**2


def rate_claim(
    population: Population, metric: Metric, limit: float, *, over: bool, check: str = "", finding: str = ""
) -> Claim:
    """The claim that the rate itself lies over a limit, or under it."""
    return Claim(population, metric, limit, 1 if over else -1, 0.0, check, finding)


def condition_claims(
    population: Population, condition: Condition, *, always_counted: bool
) -> tuple[Claim, Claim]:
    """The claims that the full run would meet the condition, and that it would not.

    The critical ratio grows with the cases that count, which are known only if the metric is `always_counted`.
    """
    line, alpha = condition.line, condition.alpha
    cases = population.cases + len(population.known)
    most = normal_quantile(alpha)
    release_line = f"the release line of {percent(line)}"
    if condition.role == "must_reach":
        least = critical_ratio(cases if always_counted else 1, alpha)
        ratios, finding = (-most, least), f"{condition.subject} would not be shown to reach {release_line}."
    else:
        least = critical_ratio(_fewest_to_fail(line, alpha), alpha)
        ratios, finding = (least, -most), f"{condition.subject} would lie wholly under {release_line}."
    met, not_met = (
        Claim(population, condition.metric, line, sign, ratio, condition.check, finding)
        for sign, ratio in zip((1, -1), ratios, strict=True)
    )
    return met, not_met


def _line_for_root(known: float, cases: int, largest: float, *, over: bool) -> tuple[float, float]:
    """(start, slope) of a line over or under sqrt(known + q), for q up to `cases` times the `largest` square."""
    if not known:
        return 0.0, 0.0
    if over:
        root = sqrt(known + cases * _USUAL_SQUARE)
        return (known / root + root) / 2, 1 / (2 * root)
    return sqrt(known), 1 / (sqrt(known + cases * largest) + sqrt(known))


def _fewest_to_fail(line: float, alpha: float) -> int:
    """With fewer cases, the interval cannot lie under the line even if all are lost."""
    cases = 1
    while (cases + 1) * line - (1 - line) <= critical_ratio(cases, alpha) * sqrt(
        (cases + 1) * line**2 + (1 - line) ** 2
    ):
        cases += 1
    return cases
