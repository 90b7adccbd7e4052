"""Seeded simulations of the judge-quality figures: python -m benchmarks.judge_quality [DRAWS]"""

import json
import random
import sys
import time
from math import exp
from statistics import fmean

from msgspec import structs

from bothways.errors import GateError
from bothways.gate.calibration import measure_floor, refuse_bad_judge
from bothways.measure.agreement import measure_agreement
from bothways.measure.drift import measure_drift
from bothways.measure.intervals import t_interval
from bothways.measure.labelling import labelling_of
from bothways.measure.noise import measure_noise
from bothways.measure.paired import matched
from bothways.measure.verbosity import length_bias, measure_verbosity
from bothways.resolve.outcomes import JudgedPair, label_score
from tests.support.paths import SHARED

PRD = [SHARED / f"judge-data/pairs/prd__vicuna80-10matchups__{judge}.jsonl" for judge in ("gpt-4", "gpt-3.5")]


def verdicts(rng, candidate_wins, slot_a=0.0):
    """Each order is decided by itself. With the chance `slot_a`, the judge says A unread."""
    return tuple(
        "A" if rng.random() < slot_a else wins if rng.random() < candidate_wins else loses
        for wins, loses in ("BA", "AB")
    )


def pair(position, case, both, log_ratio=0.0, **fields):
    return JudgedPair(
        position=position,
        key=str(position),
        id=str(position),
        case=str(case),
        baseline_length=1000,
        candidate_length=round(1000 * exp(log_ratio)),
        baseline_first=both[0],
        candidate_first=both[1],
        **fields,
    )


def labelled_suite(rng, cases, trials=1, skill=(0.6, 1.0), by_length=0.0, slot_a=0.0):
    """The better output is the longer one in 80% of cases. A case's trials share its winner and difficulty."""
    pairs = []
    for case in range(cases):
        better, longer, right = rng.random() < 0.5, rng.random() < 0.8, rng.uniform(*skill)
        candidate_longer = better == longer
        wins = by_length * candidate_longer + (1 - by_length) * (right if better else 1 - right)
        for _ in range(trials):
            log_ratio = rng.uniform(0.05, 1) * (1 if candidate_longer else -1)
            label = "candidate" if better else "baseline"
            pairs.append(pair(len(pairs), case, verdicts(rng, wins, slot_a), log_ratio, label=label))
    return pairs


def share(draws, happens):
    return fmean(happens(random.Random(seed)) for seed in range(draws))


def holds(interval, truth):
    return interval is not None and interval[0] <= truth <= interval[1]


def bias_found(draws, cases, trials=1, by_length=0.0):
    def found(rng):
        bias = length_bias(labelled_suite(rng, cases, trials, by_length=by_length), t_interval)
        return bias.favours in ("longer", "shorter")

    return share(draws, found)


def length_controlled_coverage(draws, cases, steepness):
    """Equal quality; the candidate is the longer in 79% of pairs, and the judge likes that."""

    def covered(rng):
        ratios = [rng.gauss(0.4, 0.5) for _ in range(cases)]
        pairs = [pair(i, i, verdicts(rng, 1 / (1 + exp(-steepness * x))), x) for i, x in enumerate(ratios)]
        return holds(measure_verbosity(pairs, [], "tie").length_controlled_win_rate_interval, 0.5)

    return share(draws, covered)


def excess_coverage(draws, repeats, slot_a):
    """A judge that says A unread with the chance `slot_a` adds its square to the flip rate."""

    def covered(rng):
        pairs = []
        for case in range(100):
            wins = rng.random()
            first, *more = (verdicts(rng, wins, slot_a) for _ in range(repeats))
            pairs.append(pair(case, case, first, repeats=tuple(more)))
        return holds(measure_noise(pairs).excess_flip_rate_interval, slot_a**2)

    return share(draws, covered)


def drift_found(draws, slot_a=0.0, reversed_share=0.0):
    def found(rng):
        before, after = [], []
        for case in range(200):
            wins = rng.choice((0.05, 0.5, 0.95))
            before.append(pair(case, case, verdicts(rng, wins)))
            later = 1 - wins if rng.random() < reversed_share else wins
            after.append(pair(case, case, verdicts(rng, later, slot_a)))
        return measure_drift(matched(before, after)).decision == "drifted"

    return share(draws, found)


def accepted(draws, cases, right, slot_a=0.0):
    def passes(rng):
        pairs = labelled_suite(rng, cases, skill=(right, right), slot_a=slot_a)
        try:
            refuse_bad_judge(pairs, measure_floor(pairs))
        except GateError:
            return False
        return True

    return share(draws, passes)


def recorded(path):
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [
        pair(
            position,
            row["input"],
            (row["verdict_baseline_first"], row["verdict_candidate_first"]),
            label=row["label"],
            category=row["category"],
        )
        for position, row in enumerate(rows)
    ]


def generous_suite(cases, errors):
    """The judge gives the candidate every pair that people do, and the share `errors` of all pairs besides."""
    wins, given = cases // 2, cases // 2 + errors * cases
    return [
        pair(i, i, "BA" if i < given else "AB", label="candidate" if i < wins else "baseline")
        for i in range(cases)
    ]


def corrected_coverage(draws, pairs, labelled_cases):
    """The share of draws that hold the all-labels win rate, and the mean widths with and without the judge.

    A draw whose estimate is withheld counts as a miss.
    """
    truth = fmean(label_score(each.label) for each in pairs)
    cases = sorted({each.case for each in pairs})
    unlabelled = [structs.replace(each, label=None) for each in pairs]
    given = []
    for seed in range(draws):
        kept = set(random.Random(seed).sample(cases, labelled_cases))
        run = [each if each.case in kept else unlabelled[each.position] for each in pairs]
        corrected = labelling_of(run, 0).corrected(run, t_interval)
        if not corrected.withheld:
            given.append((corrected.win_rate_interval, corrected.labels_only_win_rate_interval))
    widths = (fmean(high - low for low, high in intervals) for intervals in zip(*given, strict=True))
    return sum(holds(interval, truth) for interval, _ in given) / draws, *widths


def seconds(count):
    """CPU time of the four figures, with half of the pairs labelled."""
    pairs = labelled_suite(random.Random(0), count)
    for each in pairs[::2]:
        each.label = None
    started = time.process_time()
    labelling = labelling_of(pairs, 0)
    measure_agreement(labelling.every)
    measure_verbosity(pairs, labelling.fair, "tie")
    measure_noise(pairs)
    labelling.corrected(pairs, t_interval)
    return time.process_time() - started


def rows(draws):
    for cases, trials in ((100, 1), (400, 1), (60, 5)):
        yield (
            f"Length bias found: length-blind judge, {cases} cases x {trials}",
            bias_found(draws, cases, trials),
        )
    yield "Length bias found: 30% of verdicts go by length, 200 cases", bias_found(draws, 200, by_length=0.3)
    for name, steepness in (("leans to", 2), ("always picks", 100)):
        yield (
            f"Length-controlled interval holds 50%: judge {name} the longer, 200 cases",
            length_controlled_coverage(draws, 200, steepness),
        )
    for name, slot_a in (("noise alone", 0), ("40% of verdicts A unread", 0.4)):
        yield (
            f"Excess flip interval holds the truth: {name}, 100 cases, 3 repeats",
            excess_coverage(draws, 3, slot_a),
        )
    yield "Drift found: unchanged noisy judge, 200 cases", drift_found(draws)
    yield "Drift found: 20% of verdicts become A unread", drift_found(draws, slot_a=0.2)
    yield "Drift found: 30% of preferences reverse, half each way", drift_found(draws, reversed_share=0.3)
    for cases in (30, 100):
        for right in (0.95, 0.7, 0.5):
            yield (
                f"Calibration accepts: each verdict {right:.0%} right, {cases} pairs",
                accepted(draws, cases, right),
            )


def main(draws):
    print(f"| Simulation | Share of {draws:,} draws |\n| --- | --- |")
    for name, value in rows(draws):
        print(f"| {name} | {value:.1%} |", flush=True)
    print(
        "\n| Pairs | Labelled cases | Coverage | Width | Width from labels alone |\n| --- | --- | --- | --- | --- |"
    )
    suites = [(path.stem, recorded(path), 20) for path in PRD if path.exists()]
    suites += [
        ("1,000 simulated, 10% wrongly given to the candidate", generous_suite(1000, 0.1), n)
        for n in (20, 100)
    ]
    for name, pairs, cases in suites:
        coverage, width, alone = corrected_coverage(draws, pairs, cases)
        print(f"| {name} | {cases} | {coverage:.1%} | {width:.3f} | {alone:.3f} |", flush=True)
    print(f"\nThe four figures for 100,000 pairs take {seconds(100_000):.2f} s of CPU.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
