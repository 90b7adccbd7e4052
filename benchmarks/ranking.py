"""What a race saves, how often it errs, and how often the ratings' intervals cover the truth.

Give it PRD's panel file. Calls are counted through `bothways.rank`, so they include the judge's checks.
"""

import sys
from itertools import combinations
from math import log
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

import bothways
from bothways.measure.ranking import best_of, ratings
from tests.support.rankings import prd_judge, raced, simulated

SEEDS = 100
SIMULATED_SEEDS = 30
DRAWS = 1000
VARIANTS, CASES = 8, 200
# The share of a simulated judge's pairs in which it goes by position.
FLIPS = 0.08


def ranked(rows, judge, **settings):
    with TemporaryDirectory() as home:
        return bothways.rank(rows, judge=judge, home=home, **settings)


def print_races(name, races, tops, round_robin):
    calls = [race.judge_calls for race in races]
    dropped = sum(
        next(each.dropped for each in race.variants if each.name == top)
        for race, top in zip(races, tops, strict=True)
    )
    named = sum(top in race.best for race, top in zip(races, tops, strict=True))
    sole = sum(race.best == [top] for race, top in zip(races, tops, strict=True))
    print(
        f"| {name} | {round_robin:,} | {fmean(calls):,.0f} | {max(calls):,} |",
        f"{named} of {len(races)} | {sole} | {dropped} |",
        flush=True,
    )


def prd(path):
    rows, judge = prd_judge(path, "gpt-3.5")
    full = ranked(rows, judge)
    print("PRD in full:", ", ".join(f"{each.name} {each.rating:.0f}" for each in full.variants))
    print(
        "\n| Suite | Round robin | Race, mean | Most | Top in `best` | Alone | Dropped |\n"
        + "| --- " * 7
        + "|"
    )
    races = [ranked(rows, judge, early_stop=True, seed=seed) for seed in range(SEEDS)]
    print_races("PRD", races, [full.best[0]] * SEEDS, full.judge_calls)


def simulated_race(step, seed):
    """Returns the race and the full run's top variant. Neighbours differ by `step` in log odds."""
    results = simulated(-step * np.arange(VARIANTS), CASES, seed)
    random = np.random.default_rng(seed)
    flips = {(sides, case): random.choice(["A", "B"]) for sides in results for case in results[sides]}
    flips = {key: slot for key, slot in flips.items() if random.random() < FLIPS}
    for sides, case in flips:
        results[sides][case] = 0.5

    async def judge(task, a, b):
        sides = tuple(sorted((int(a), int(b))))
        score = results[sides][task]
        return flips.get((sides, task)) or ("TIE" if score == 0.5 else "AB"[sides[int(score)] == int(b)])

    rows = [
        {"input": case, "variant": f"v{each}", "output": str(each)}
        for each in range(VARIANTS)
        for case in results[0, 1]
    ]
    return ranked(rows, judge, early_stop=True, seed=seed), f"v{ratings(results, VARIANTS).values.argmax()}"


def coverage(truth, cases):
    """Of a full run's intervals, and of the contenders' after a race; and how often one variant is best alone."""
    true_ratings = 1000 + 400 / log(10) * (np.array(truth) - fmean(truth))
    variants, full, contenders, sole, sole_raced = range(len(truth)), [], [], 0, 0
    for seed in range(DRAWS):
        results = simulated(truth, cases, seed, ties=0)
        race, seen = raced(results, len(truth), seed)
        for used, dropped, covered in ((results, set(), full), (seen, race.dropped, contenders)):
            found = ratings(used, len(truth))
            for each in set(variants) - dropped:
                low, high = found.interval(each)
                covered.append(low < true_ratings[each] < high)
            top = max(set(variants) - dropped, key=found.values.__getitem__)
            alone = len(best_of(used, len(truth), top, dropped)) == 1
            sole, sole_raced = sole + alone * (used is results), sole_raced + alone * (used is seen)
    shares = (fmean(full), fmean(contenders), sole / DRAWS, sole_raced / DRAWS)
    print(f"| {truth} | {cases} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)


def main(path):
    prd(path)
    for step in (0.25, 0.4, 0.6):
        races, tops = zip(*(simulated_race(step, seed) for seed in range(SIMULATED_SEEDS)), strict=True)
        name = f"{VARIANTS} simulated, each beating the next {1 / (1 + np.exp(-step)):.0%}"
        print_races(name, races, tops, 2 * CASES * len(list(combinations(range(VARIANTS), 2))))
    print(
        "\n| Log strengths | Cases | Covered | After a race | Sole best | After a race |\n"
        + "| --- " * 6
        + "|"
    )
    for truth, cases in (([0, 0], 100), ([0, 0, 0, 0, 0], 50), ([1, 1, 0, -1], 100), ([2, 1, 0, -1, -2], 50)):
        coverage(truth, cases)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
