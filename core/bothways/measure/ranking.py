"""Bradley-Terry ratings of several variants. The unit of uncertainty is the case.

Ties count as half a win. The covariance is the sandwich estimator clustered by case (Liang and Zeger, 1986),
since one bad answer loses all of its match-ups at once.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from math import log, sqrt
from statistics import fmean
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bothways.measure.distributions import t_quantile
from bothways.measure.intervals import ALPHA

# The numbers of two variants.
Sides: TypeAlias = tuple[int, int]
# For each match-up, the second variant's mean score on each case: 1 for a win, 0.5 for a tie, 0 for a loss.
Results: TypeAlias = Mapping[Sides, Mapping[str, float]]
Floats: TypeAlias = NDArray[np.float64]

# The Elo scale: the mean rating is 1000, and a lead of 400 means odds of 10 to 1.
_MEAN_RATING = 1000
_POINTS = 400 / log(10)
_MOST_STEPS = 100


def strengths(wins: Floats) -> Floats:
    """Log strengths with a mean of 0, by Newton's method. `wins[i, j]` is what i scored against j.

    Each variant gets one more win and one more loss, spread over its opponents, so that a variant that
    never lost has a finite rating.
    """
    wins = wins + _added(len(wins))
    games, found = wins + wins.T, np.zeros(len(wins))
    for _ in range(_MOST_STEPS):
        chances = _chances(found)
        step = _inverse_information(games, chances) @ (wins - games * chances).sum(axis=1)
        longest = np.abs(step).max()
        found += step / max(1.0, longest)
        if longest < 1e-9:
            break
    return found


@dataclass(frozen=True)
class Ratings:
    values: Floats
    _covariance: Floats
    _degrees: int

    def interval(self, variant: int) -> tuple[float, float]:
        half = t_quantile(self._degrees, ALPHA) * sqrt(self._covariance[variant, variant])
        return float(self.values[variant] - half), float(self.values[variant] + half)

    def is_behind(self, variant: int, top: int) -> bool:
        """Whether it is clearly worse than `top`, allowing for any of the others having come out on top."""
        covariance = self._covariance
        spread = sqrt(covariance[top, top] + covariance[variant, variant] - 2 * covariance[top, variant])
        lead = self.values[top] - self.values[variant]
        return bool(lead > t_quantile(self._degrees, 2 * ALPHA / len(self.values)) * spread)


def ratings(results: Results, variants: int) -> Ratings:
    cases = {case: row for row, case in enumerate(sorted(set[str]().union(*results.values())))}
    wins = np.zeros((variants, variants))
    for (first, second), scores in results.items():
        wins[second, first] += (total := sum(scores.values()))
        wins[first, second] += len(scores) - total
    found = strengths(wins)
    chances = _chances(found)

    surprises = np.zeros((len(cases), variants))
    for (first, second), scores in sorted(results.items()):
        rows = [cases[case] for case in scores]
        surprise = np.fromiter(scores.values(), float) - chances[second, first]
        surprises[rows, second] += surprise
        surprises[rows, first] -= surprise
    added = _added(variants)
    # The added win and loss vary too, which keeps an interval from having no width.
    spread = surprises.T @ surprises + _laplacian(added * (chances**2 + chances.T**2))
    inverse = _inverse_information(wins + wins.T + 2 * added, chances)
    count = len(cases) + 2
    covariance = inverse @ spread @ inverse * count / (count - 1)
    # Rounded, so that equal variants have equal ratings.
    return Ratings(np.round(_MEAN_RATING + _POINTS * found, 6), _POINTS**2 * covariance, count - 1)


def best_of(results: Results, variants: int, top: int, dropped: Set[int] = frozenset()) -> set[int]:
    """The variants that cannot be told from `top`. That includes any that came out ahead of it directly."""
    # A race judges the contenders' match-ups with the leader in full, so these are free of its stopping.
    among = {sides: scores for sides, scores in results.items() if scores and dropped.isdisjoint(sides)}
    found = ratings(among, variants)
    ahead = {
        first + second - top
        for (first, second), scores in among.items()
        if top in (first, second) and (fmean(scores.values()) - 0.5) * (1 if first == top else -1) > 0
    }
    return ahead | {
        each for each in range(variants) if each not in dropped and not found.is_behind(each, top)
    }


def circle(beats: set[Sides]) -> list[int]:
    """A shortest chain of variants in which each beats the next and the last beats the first, if there is one."""
    chains = sorted(map(list, beats))
    reached = set(beats)
    for chain in chains:
        if (chain[-1], chain[0]) in beats:
            return chain
        for winner, loser in sorted(beats):
            if winner == chain[-1] and (chain[0], loser) not in reached:
                reached.add((chain[0], loser))
                chains.append([*chain, loser])
    return []


def _added(variants: int) -> Floats:
    return (1 - np.eye(variants)) / (variants - 1)


def _chances(found: Floats) -> Floats:
    odds_against: Floats = np.exp(found[None, :] - found[:, None])
    return 1 / (1 + odds_against)


def _laplacian(weights: Floats) -> Floats:
    totals: Floats = np.diag(weights.sum(axis=1))
    return totals - weights


def _inverse_information(games: Floats, chances: Floats) -> Floats:
    """Only differences of strength are determined, so this is the inverse among those with a mean of 0."""
    constant = 1 / len(games)
    inverse = np.linalg.inv(_laplacian(games * chances * chances.T) + constant) - constant
    return np.asarray(inverse, dtype=np.float64)
