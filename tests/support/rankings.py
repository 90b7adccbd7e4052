"""Simulated and recorded results of several variants."""

import json
from collections import defaultdict
from itertools import combinations

import numpy as np

from bothways.measure.race import Race


def simulated(strengths, cases, seed, ties=0.15):
    """Each answer has a quality of its own, so that a case's match-ups depend on each other.

    With Gumbel noise, the better answer wins as often as Bradley-Terry says. A share of pairs ties instead.
    """
    random = np.random.default_rng(seed)
    quality = np.asarray(strengths) + random.gumbel(size=(cases, len(strengths)))
    names = [f"case {number}" for number in range(cases)]
    results = {}
    for first, second in combinations(range(len(strengths)), 2):
        scores = np.where(random.random(cases) < ties, 0.5, quality[:, second] > quality[:, first])
        results[first, second] = dict(zip(names, scores.tolist(), strict=True))
    return results


def raced(results, variants, seed):
    """The finished race, and the results that it asked for."""
    race, seen = Race(variants, results, seed), defaultdict(dict)
    while heats := race.next_round():
        for sides, case in heats:
            seen[sides][case] = results[sides][case]
            race.see(sides, results[sides][case])
    return race, seen


def prd_verdicts(path, judge):
    """From PRD's panel file: the verdict for each (question, variant in slot A, variant in slot B)."""
    verdicts = {}
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        baseline, candidate, question = row["id"].split(":")
        verdicts[question, baseline, candidate], verdicts[question, candidate, baseline] = row["verdicts"][
            judge
        ]
    return verdicts
