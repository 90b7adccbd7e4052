"""The four properties behind the gate's table, and the interval that it uses."""

from collections import Counter
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from bothways.gate.claims import Population, condition_claims
from bothways.gate.release import release_findings
from bothways.measure.intervals import gate_interval, t_interval, tally
from bothways.measure.sampling import shuffled_cases
from bothways.model import INCONSISTENT
from tests.support.pairs import evidence, gate, judged

POLICIES = st.sampled_from(["tie", "unresolved", "review", "consistent-only", "worst-case"])
RELEASES = st.sampled_from(["not-worse", "better", "no-regression"])
# The judge's limits are wide open, so that the release rule is what is tested.
ANY_JUDGE = {
    "max_flip_rate": 1,
    "min_slot_a_share": 0,
    "max_slot_a_share": 1,
    "max_invalid_rate": 1,
    "min_cases": 1,
}
MOST = {
    "candidate": 150,
    "baseline": 80,
    "tie": 200,
    "identical": 300,
    "flip_first": 25,
    "flip_second": 25,
    "unstable": 90,
    "invalid": 6,
}


@st.composite
def suites(draw):
    """Most cases have one pair; some have several trials with mixed outcomes."""
    cases = [[outcome] for outcome, most in MOST.items() for _ in range(draw(st.integers(0, most)))]
    for trials in draw(st.lists(st.lists(st.sampled_from(list(MOST)), min_size=2, max_size=5), max_size=3)):
        cases += [trials] * draw(st.integers(1, 30))
    return [
        judged(case, outcome, category="ab"[case % 2])
        for case, trials in enumerate([["tie"], *cases])
        for outcome in trials
    ]


def release_holds(found):
    return all(check.result in ("pass", "skipped") for check in found.checks if check.about == "release")


@given(suites(), POLICIES, st.sampled_from(["not-worse", "better"]))
def test_doubt_never_helps(pairs, policy, release):
    sure = [pair for pair in pairs if pair.outcome not in (*INCONSISTENT, "invalid")]
    options = {"policy": policy, "release": release, **ANY_JUDGE}
    if gate(pairs, **options).decision == "pass":
        without = gate(sure, **options)
        assert all(reading.result in ("pass", "skipped") for reading in without.readings)
        assert all(
            each.win_rate_interval[0] >= each.line for each in without.readings if each.role == "must_reach"
        )


@given(
    st.integers(0, 60),
    st.integers(25, 200),
    st.integers(0, 3000),
    st.sampled_from(["tie", "identical", "unstable"]),
    st.booleans(),
    POLICIES,
    RELEASES,
)
def test_ties_carry_nobody(wins, more_losses, ties, kind, crashes, policy, release):
    losses = 2 * wins + more_losses
    outcomes = ["candidate"] * wins + ["baseline"] * (0 if crashes else losses) + [kind] * ties
    pairs = [judged(case, outcome) for case, outcome in enumerate(["tie", *outcomes])]
    found = gate(pairs, unanswered=losses * crashes, policy=policy, release=release, **ANY_JUDGE)
    assert found.decision == "fail" or (found.decision, policy, kind) == (
        "inconclusive",
        "worst-case",
        "unstable",
    )


@given(suites(), st.lists(st.integers(1, 7), min_size=1, max_size=9), POLICIES, RELEASES, st.booleans())
def test_rows_are_not_evidence(pairs, times, policy, release, any_judge):
    options = {"policy": policy, "release": release} | (ANY_JUDGE if any_judge else {})
    repeated = [pair for pair in pairs for _ in range(times[int(pair.case) % len(times)])]
    once, again = gate(pairs, **options), gate(repeated, **options)
    assert (again.decision, again.checks, again.readings) == (once.decision, once.checks, once.readings)


@given(suites(), POLICIES, RELEASES)
def test_people_who_prefer_the_baseline_always_block(pairs, policy, release):
    pairs = [*pairs, *(judged(f"more {n}", "candidate") for n in range(10))]
    labelled = [structs.replace(pair, label=None if pair.identical else "baseline") for pair in pairs]
    assert gate(labelled, policy=policy, release=release, **ANY_JUDGE).decision != "pass"


@given(suites(), POLICIES, RELEASES, st.sampled_from([("candidate", "pass"), ("baseline", "fail")]))
def test_people_who_label_a_sample_decide_whatever_the_judge_did(pairs, policy, release, said):
    pairs = [*pairs, *(judged(f"more {n}", "flip_first") for n in range(60))]
    labelled = [structs.replace(pair, review_label=said[0], drawn=True) for pair in pairs]
    found = gate(labelled, policy=policy, release=release)
    assert (found.decision, found.decided_by) == (said[1], "people")


@given(suites(), st.sampled_from(["not-worse", "better"]))
def test_a_worst_case_decision_stands_however_the_flips_fall(pairs, release):
    pairs = [structs.replace(pair, category=None) for pair in pairs]
    decision = gate(pairs, policy="worst-case", release=release, **ANY_JUDGE).decision
    against = {"pass": "baseline", "fail": "candidate"}.get(decision)
    if against:
        settled = [judged(pair.case, against) if pair.outcome in INCONSISTENT else pair for pair in pairs]
        assert gate(settled, release=release, **ANY_JUDGE).decision == decision


@given(suites(), st.integers(0, 40), POLICIES, RELEASES)
def test_a_claim_that_is_true_of_all_cases_says_what_the_full_gate_says(pairs, unanswered, policy, release):
    """The early stop is only as sound as this algebra."""
    found = evidence(pairs, unanswered=unanswered, policy=policy, release=release)
    for finding in release_findings(found):
        if (condition := finding.condition).category is None:
            population = Population(pairs, found.scope.lost)
            counted = (
                condition.role == "must_reach" and not condition.counting and policy != "consistent-only"
            )
            met, not_met = condition_claims(population, condition, always_counted=counted)
            for case in shuffled_cases(pairs, 0):
                population.see(case, ())
            assert met.evidence < inf or finding.result == "pass"
            assert not_met.evidence < inf or finding.result != "pass"
            # Nor may the claims be so cautious that they miss a clear result.
            assert abs(finding.room) < 0.1 or len(population.known) or inf in (met.evidence, not_met.evidence)


@given(st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=1, max_size=200), st.sampled_from([0.05, 0.001]))
def test_where_cases_weigh_the_same_the_gates_interval_is_the_reports(values, alpha):
    cases = tally(enumerate(values))
    assert gate_interval(cases, alpha) == pytest.approx(t_interval(cases, alpha), abs=1e-9)


@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0.1, 0.5, 1])), min_size=1, max_size=80))
def test_the_gates_interval_has_width_for_any_weights(cases):
    low, high = gate_interval(Counter((value * weight, weight) for value, weight in cases))
    assert 0 <= low < high <= 1
