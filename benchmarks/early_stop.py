"""Judge calls with and without --early-stop, and how often the two exit statuses differ.

Give it files of pairs with recorded verdicts. A judge replays those through the real runner, with random
latency at the default concurrency, so that calls in flight count.
"""

import asyncio
import json
import random
import sys
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory

import bothways
from tests.support.simulations import suites_at_limits, wrong_stops

SEEDS = 30
DRAWS = 2000
SMALLEST = 400


def replayed(path, *, clustered):
    """The rows with texts that name them, and a judge that gives their verdicts."""
    recorded = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    rows = [
        {
            "input": str(n),
            "case": row["input"] if clustered else str(n),
            "baseline": "old",
            "candidate": "new",
        }
        for n, row in enumerate(recorded)
    ]

    async def judge(task, a, b):
        await asyncio.sleep(random.uniform(0, 0.004))
        verdict = recorded[int(task)]["verdict_baseline_first" if a == "old" else "verdict_candidate_first"]
        return "No idea." if verdict == "INVALID" else verdict

    return rows, judge


def saving(path, *, clustered):
    rows, judge = replayed(path, clustered=clustered)
    with TemporaryDirectory() as home:
        full = bothways.compare(rows, judge=judge, cache=False, home=home)
        stops = [
            bothways.compare(rows, judge=judge, cache=False, home=home, early_stop=True, seed=n)
            for n in range(SEEDS)
        ]
    calls = fmean(stop.judge_calls for stop in stops)
    differed = sum(stop.passed != full.passed for stop in stops)
    ratio = full.judge_calls / calls
    print(
        f"| {path.stem} | {full.cases} | {full.gate.decision} | {full.judge_calls} | {calls:.0f} | {ratio:.1f}x |",
        differed,
        "|",
    )
    return full.gate.decision == "judge_unreliable", ratio


def table(title, paths, *, clustered):
    print(
        f"\n{title}, mean of {SEEDS} seeds\n\n| Set | Cases | Decision | Calls | Early | Saving | Differed |"
    )
    print("| --- " * 7 + "|")
    results = [saving(path, clustered=clustered) for path in paths]
    print()
    for name, wanted in (("all", (True, False)), ("judge fails", (True,)), ("judge passes", (False,))):
        if ratios := [ratio for unreliable, ratio in results if unreliable in wanted]:
            print(f"Geometric mean, {name} ({len(ratios)} sets): {geometric_mean(ratios):.2f}x", flush=True)


def main(paths):
    inputs = {
        path: [json.loads(line)["input"] for line in path.read_text(encoding="utf-8").splitlines()]
        for path in paths
    }
    large = [path for path in paths if len(inputs[path]) >= SMALLEST]
    table("Each pair its own case", large, clustered=False)
    table(
        "Clustered by input",
        [path for path in large if len(set(inputs[path])) < len(inputs[path]) / 2],
        clustered=True,
    )
    print(f"\n| Suite of 400 cases | Wrong stops in {DRAWS:,} orders |\n| --- | --- |")
    for name, suite in suites_at_limits().items():
        print(f"| {name} | {wrong_stops(suite, DRAWS):.2%} |", flush=True)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
