"""Seeded simulations. The tests run them small, and benchmarks/ runs them in full."""

import random
from bisect import bisect
from functools import partial

from bothways.gate.early import EarlyStop
from bothways.gate.evidence import Evidence
from bothways.gate.people import RUNNING_ERROR, settle
from bothways.gate.rules import Rules
from bothways.gate.scope import Scope
from bothways.gate.table import apply_table
from bothways.measure.betting import running_lower_bound, stopped_interval
from bothways.measure.figures import measure
from bothways.measure.sampling import shuffled_cases
from tests.support.pairs import judged, outcomes

OUTCOME_MIXES = {
    "balanced": {"candidate": 0.35, "baseline": 0.35, "tie": 0.15, "flip_first": 0.1, "flip_second": 0.05},
    "skewed wins": {"candidate": 0.88, "baseline": 0.05, "tie": 0.04, "flip_first": 0.03},
    "mostly ties": {"candidate": 0.06, "baseline": 0.02, "tie": 0.9, "flip_first": 0.02},
    "mostly flips": {"candidate": 0.1, "baseline": 0.05, "flip_first": 0.8, "flip_second": 0.05},
}
TRIALS = {
    "one": lambda rng: 1,
    "five": lambda rng: 5,
    "1 to 10": lambda rng: rng.randint(1, 10),
    "a few of 20": lambda rng: 20 if rng.random() < 0.1 else 1,
}
RATES = ("win_rate", "flip_rate", "slot_a_share")


def true_rates(mix):
    share = dict.fromkeys(("flip_second", "tie"), 0) | mix
    flips = share["flip_first"] + share["flip_second"]
    decided = share["candidate"] + share["baseline"]
    return {
        "win_rate": share["candidate"] + (share["tie"] + flips) / 2,
        "flip_rate": flips,
        "slot_a_share": (decided + 2 * share["flip_first"]) / (2 * decided + 2 * flips),
    }


def draw_case(rng, case, mix, trials):
    """Each trial repeats its case's outcome with a chance of 0.8."""
    usual, *fresh = rng.choices(list(mix), list(mix.values()), k=trials + 1)
    return [judged(case, usual if rng.random() < 0.8 else outcome) for outcome in fresh]


def _covered(figures, truth):
    intervals = {name: getattr(figures, f"{name}_interval") or (0, 1) for name in RATES}
    return [intervals[name][0] <= truth[name] <= intervals[name][1] for name in RATES]


def _shares(results):
    return dict(
        zip(RATES, (sum(column) / len(results) for column in zip(*results, strict=True)), strict=True)
    )


def coverage(mix, trials, cases, draws):
    rng = random.Random(0)
    samples = (
        [pair for case in range(cases) for pair in draw_case(rng, case, mix, trials(rng))]
        for _ in range(draws)
    )
    return _shares([_covered(measure(pairs, "tie"), true_rates(mix)) for pairs in samples])


def stop(cases, rules):
    """(decision or None, cases seen), for cases in the sampled order."""
    test = EarlyStop(Evidence(scope=Scope([pair for case in cases for pair in case]), rules=rules))
    return next(
        ((found, seen) for seen, case in enumerate(cases, 1) if (found := test.see(case))), (None, len(cases))
    )


def stopped_coverage(mix, draws, cases=300):
    rng, results = random.Random(0), []
    for _ in range(draws):
        drawn = [draw_case(rng, case, mix, 1) for case in range(cases)]
        _, seen = stop(drawn, Rules())
        figures = measure(
            [case[0] for case in drawn[:seen]], "tie", partial(stopped_interval, heaviest_case=1)
        )
        results.append(_covered(figures, true_rates(mix)))
    return _shares(results)


def full_decision(pairs, rules):
    return apply_table(Evidence(scope=Scope(pairs), rules=rules)).decision


def _suite(trials=1, **counts):
    return [[judged(case, outcome) for _ in range(trials)] for case, outcome in enumerate(outcomes(**counts))]


def _with_category(lost, won):
    suite = _suite(baseline=lost, candidate=400 - lost)
    for (pair,) in suite[: lost + won]:
        pair.category = "refunds"
    return suite


def _astride_a_pass(**fixed):
    """The two suites of 400 between which one more win makes a pass."""
    rest = 400 - sum(fixed.values())

    def suite(wins):
        return _suite(candidate=wins, baseline=rest - wins, **fixed)

    def past_edge(wins):
        return full_decision([case[0] for case in suite(wins)], Rules()) == "pass"

    edge = bisect(range(rest), False, key=past_edge)
    return suite(edge - 1), suite(edge)


def suites_at_limits():
    """Suites of 400 cases that one pair would tip into another decision."""
    short_of_pass, just_passing = _astride_a_pass(tie=40)
    return {
        "flip rate at its limit": _suite(flip_first=30, flip_second=30, candidate=270, baseline=70),
        "flip rate one pair over": _suite(flip_first=31, flip_second=30, candidate=270, baseline=69),
        "flip rate at its limit, 3 trials a case": _suite(
            3, flip_first=30, flip_second=30, candidate=270, baseline=70
        ),
        "slot share at its limit": _suite(flip_first=40, candidate=150, baseline=10, tie=200),
        "slot share one pair over": _suite(flip_first=41, candidate=150, baseline=9, tie=200),
        "slot share at its lower limit": _suite(flip_second=40, candidate=150, baseline=10, tie=200),
        "invalid rate at its limit": _suite(invalid=20, candidate=300, baseline=80),
        "invalid rate one pair over": _suite(invalid=21, candidate=300, baseline=79),
        "three limits at once": _suite(flip_first=60, invalid=20, candidate=230, baseline=60, tie=30),
        "one win short of a pass": short_of_pass,
        "just passing": just_passing,
        "one loss short of a failed category": _with_category(lost=28, won=12),
        "a category that just fails": _with_category(lost=29, won=11),
    }


def wrong_stops(suite, draws, **rules):
    """The share of random orders in which an early stop gives another exit status than the full run."""
    rng, rules = random.Random(0), Rules(**rules)
    full = full_decision([pair for case in suite for pair in case], rules)
    stops = [stop(rng.sample(suite, len(suite)), rules)[0] or full for _ in range(draws)]
    return sum((each == "pass") != (full == "pass") for each in stops) / draws


def people_pass_at_the_line(cases, ties, draws):
    """The share of suites that people's labels pass, where the candidate's true win rate is 45%."""
    rng, passed = random.Random(0), 0
    shares = {"candidate": 0.45 - ties / 2, "baseline": 0.55 - ties / 2, "tie": ties}
    for _ in range(draws):
        labels = rng.choices(list(shares), list(shares.values()), k=cases)
        pairs = [
            judged(case, "flip_first", review_label=label, drawn=True) for case, label in enumerate(labels)
        ]
        # A pass after any label would have ended the review, so the running bound is asked by itself too.
        ordered = [pair.review_label for (pair,) in shuffled_cases(pairs, 0)]
        running = running_lower_bound(
            [(label == "candidate", label != "tie") for label in ordered], RUNNING_ERROR
        )
        passed += running >= 0.45 or settle(Evidence(scope=Scope(pairs), rules=Rules())).decision == "pass"
    return passed / draws
