"""Resolve, measure and gate, on verdicts alone."""

import itertools
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from bothways.gate.checks import Controls
from bothways.measure.betting import stopped_interval
from bothways.measure.figures import measure
from bothways.measure.intervals import t_interval
from bothways.model import INCONSISTENT, VERDICTS
from bothways.resolve.outcomes import JudgedPair, resolve
from tests.support.pairs import gate, suite

POLICIES = st.sampled_from(["tie", "unresolved", "review", "consistent-only", "worst-case"])
METHODS = st.sampled_from([t_interval, partial(stopped_interval, heaviest_case=60)])
CASES = st.integers(0, 25).map(str)
PAIRS = st.lists(
    st.builds(
        JudgedPair,
        case=CASES,
        baseline_first=st.sampled_from(VERDICTS),
        candidate_first=st.sampled_from(VERDICTS),
    )
    | st.builds(JudgedPair, case=CASES, identical=st.just(True)),
    min_size=1,
    max_size=60,
)


def test_the_decision_table():
    table = {both: resolve(*both) for both in itertools.product(VERDICTS, repeat=2)}
    assert {both: outcome for both, outcome in table.items() if outcome != "invalid"} == {
        ("B", "A"): "candidate",
        ("A", "B"): "baseline",
        ("TIE", "TIE"): "tie",
        ("A", "A"): "flip_first",
        ("B", "B"): "flip_second",
        **dict.fromkeys([("TIE", "A"), ("TIE", "B"), ("A", "TIE"), ("B", "TIE")], "unstable"),
    }


@pytest.mark.parametrize(
    ("policy", "counts"),
    [("tie", (4, 1, 0)), ("unresolved", (1, 4, 0)), ("review", (1, 4, 0)), ("consistent-only", (1, 1, 3))],
)
def test_policies_place_the_inconsistent_pairs(policy, counts):
    figures = measure(
        suite(candidate=2, identical=1, flip_first=1, flip_second=1, unstable=1, invalid=1), policy
    )
    assert (figures.wins, figures.losses) == (2, 0)
    assert (figures.ties, figures.unresolved, figures.excluded) == counts


@given(PAIRS, POLICIES)
def test_counts_add_up(pairs, policy):
    figures = measure(pairs, policy)
    assert sum(figures.outcomes.values()) == figures.pairs
    assert figures.wins + figures.losses + figures.ties + figures.unresolved + figures.excluded == len(pairs)
    assert figures.pairs + figures.identical == len(pairs)
    assert figures.wins == figures.outcomes["candidate"]


@given(PAIRS, POLICIES, METHODS)
def test_exchanging_the_variants_mirrors_the_figures(pairs, policy, method):
    exchanged = [
        structs.replace(p, baseline_first=p.candidate_first, candidate_first=p.baseline_first) for p in pairs
    ]
    one, other = measure(pairs, policy, method), measure(exchanged, policy, method)
    assert (one.wins, one.losses, one.ties) == (other.losses, other.wins, other.ties)
    assert (one.flip_rate_interval, one.slot_a_share_interval) == (
        other.flip_rate_interval,
        other.slot_a_share_interval,
    )
    if one.win_rate is not None:
        assert one.win_rate == pytest.approx(1 - other.win_rate)
        assert one.win_rate_interval == pytest.approx(
            [1 - end for end in reversed(other.win_rate_interval)], abs=1e-6
        )
    if one.win_rate_candidate_first is not None:
        assert one.win_rate_candidate_first == pytest.approx(1 - other.win_rate_baseline_first)


@given(PAIRS, POLICIES, st.randoms())
def test_row_order_changes_nothing(pairs, policy, random):
    shuffled = random.sample(pairs, len(pairs))
    assert measure(pairs, policy) == measure(shuffled, policy)
    assert gate(pairs, policy=policy, min_cases=1) == gate(shuffled, policy=policy, min_cases=1)


@given(PAIRS, POLICIES, METHODS)
def test_an_interval_holds_its_figure_and_has_width(pairs, policy, method):
    figures = measure(pairs, policy, method)
    for name in ("win_rate", "flip_rate", "slot_a_share", "invalid_rate"):
        value, interval = getattr(figures, name), getattr(figures, f"{name}_interval")
        assert (value is None) == (interval is None)
        if interval:
            assert 0 <= interval[0] <= value <= interval[1] <= 1
            assert interval[0] < interval[1]


@given(PAIRS, POLICIES)
def test_no_policy_turns_an_inconsistent_pair_into_a_win(pairs, policy):
    assert all(pair.standing(policy) != "win" for pair in pairs if pair.outcome in INCONSISTENT)


@given(
    st.sampled_from(VERDICTS),
    st.lists(st.integers(1, 4), min_size=1, max_size=300),
    POLICIES,
    st.sampled_from(["not-worse", "better", "no-regression", "none"]),
)
def test_a_judge_with_one_answer_never_passes(verdict, trials, policy, release):
    pairs = [
        JudgedPair(case=str(case), baseline_first=verdict, candidate_first=verdict)
        for case, count in enumerate(trials)
        for _ in range(count)
    ]
    assert gate(pairs, policy=policy, release=release, min_cases=1).decision != "pass"


def test_trials_do_not_count_as_cases():
    once = suite(candidate=20, baseline=10)
    assert measure(once * 5, "tie").win_rate_interval == pytest.approx(measure(once, "tie").win_rate_interval)
    assert gate(once * 5).decision == "too_few"


@pytest.mark.parametrize(
    ("counts", "options", "decision"),
    [
        ({"candidate": 49}, {}, "too_few"),
        ({"candidate": 50}, {}, "pass"),
        ({"baseline": 50}, {}, "fail"),
        ({"baseline": 50}, {"release": "none"}, "pass"),
        ({"candidate": 25, "identical": 25}, {"release": "none"}, "too_few"),
        ({"candidate": 85, "flip_first": 8, "flip_second": 7}, {}, "pass"),
        ({"candidate": 84, "flip_first": 8, "flip_second": 8}, {}, "judge_unreliable"),
        ({"candidate": 40, "flip_first": 10, "tie": 50}, {}, "pass"),
        ({"candidate": 39, "flip_first": 11, "tie": 50}, {}, "judge_unreliable"),
        ({"candidate": 39, "flip_second": 11, "tie": 50}, {}, "judge_unreliable"),
        ({"candidate": 95, "invalid": 5}, {}, "pass"),
        ({"candidate": 94, "invalid": 6}, {}, "judge_unreliable"),
        ({"candidate": 30, "baseline": 30}, {}, "inconclusive"),
        ({"candidate": 300, "baseline": 300}, {}, "pass"),
        ({"candidate": 300, "baseline": 300}, {"release": "better"}, "inconclusive"),
        ({"candidate": 300, "baseline": 300}, {"unanswered": 30}, "inconclusive"),
        ({"candidate": 300, "baseline": 300, "invalid": 25}, {}, "inconclusive"),
        ({"candidate": 220, "baseline": 220}, {}, "pass"),
        ({"candidate": 220, "baseline": 220}, {"candidates": 3}, "inconclusive"),
        ({"candidate": 9, "tie": 200}, {}, "inconclusive"),
        ({"candidate": 10, "tie": 200}, {}, "inconclusive"),
        ({"candidate": 23, "tie": 200}, {}, "pass"),
        ({"tie": 200}, {"controls": Controls(pairs=12, found=10, needed=10)}, "pass"),
        ({"tie": 200}, {"controls": Controls(pairs=12, found=9, needed=10)}, "inconclusive"),
        ({"identical": 200, "flip_first": 3}, {}, "pass"),
        ({"identical": 200, "flip_first": 3}, {"unanswered": 20}, "judge_unreliable"),
        ({"identical": 200}, {"release": "better"}, "inconclusive"),
    ],
)
def test_decisions(counts, options, decision):
    assert gate(suite(**counts), **options).decision == decision


def test_who_won_is_not_considered_after_the_judge_fails():
    checks = {check.name: check.result for check in gate(suite(candidate=70, flip_first=30)).checks}
    assert (checks["flip_rate"], checks["release"]) == ("fail", "skipped")


def test_the_cases_said_to_be_missing_do_settle_it():
    missing = gate(suite(candidate=30, baseline=30)).more_cases
    half = (60 + missing) // 2
    assert gate(suite(candidate=int(half * 1.1), baseline=int(half * 1.1))).decision == "pass"
    assert gate(suite(candidate=int(half * 0.8), baseline=int(half * 0.8))).decision == "inconclusive"
