"""Simulated and recorded results of several variants."""

import json
from collections import defaultdict
from itertools import combinations
from random import Random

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
    random = Random(seed)
    orders = {sides: random.sample(sorted(scores), len(scores)) for sides, scores in results.items()}
    race, seen = Race(variants, orders), defaultdict(dict)
    while heats := race.next_round():
        for sides, case in heats:
            seen[sides][case] = results[sides][case]
            race.see(sides, results[sides][case])
    return race, seen


def prd_verdicts(path, name):
    """From PRD's panel file: one judge's verdict by the question and the variants in slots A and B."""
    verdicts = {}
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        baseline, candidate, question = row["id"].split(":")
        both = row["verdicts"][name]
        verdicts[question, baseline, candidate], verdicts[question, candidate, baseline] = both
    return verdicts


def prd_judge(path, name):
    """Rows whose outputs name their variants, and a judge that replays one judge's verdicts."""
    verdicts = prd_verdicts(path, name)
    answered = sorted({key[:2] for key in verdicts})
    rows = [{"input": question, "variant": variant, "output": variant} for question, variant in answered]

    async def judge(task, a, b):
        return verdicts[task, a, b]

    return rows, judge
