import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.gate.rules import Rules
from tests.support import simulations
from tests.support.pairs import VERDICTS_OF, judged


@pytest.mark.parametrize("trials", simulations.TRIALS)
@pytest.mark.parametrize("mix", simulations.OUTCOME_MIXES)
def test_intervals_cover_93_percent_from_30_cases(mix, trials):
    covered = simulations.coverage(
        simulations.OUTCOME_MIXES[mix], simulations.TRIALS[trials], cases=30, draws=500
    )
    assert min(covered.values()) >= 0.93


@pytest.mark.parametrize("mix", ["skewed wins", "mostly flips"])
def test_intervals_cover_after_an_early_stop(mix):
    assert min(simulations.stopped_coverage(simulations.OUTCOME_MIXES[mix], draws=100).values()) >= 0.95


def test_an_early_stop_at_a_limit_differs_at_most_5_percent_of_the_time():
    wrong = {
        name: simulations.wrong_stops(suite, draws=30)
        for name, suite in simulations.suites_at_limits().items()
    }
    assert sum(wrong.values()) / len(wrong) <= 0.05
    # 6 of 30 or more has a chance under 0.4% at a true rate of 5%.
    assert max(wrong.values()) < 6 / 30


@given(
    st.lists(st.sampled_from([*VERDICTS_OF, "identical"]), min_size=1, max_size=8),
    st.integers(20, 150),
    st.sampled_from(["tie", "unresolved", "consistent-only", "worst-case"]),
    st.sampled_from(["not-worse", "better", "no-regression", "none"]),
)
def test_where_all_cases_are_alike_an_early_stop_never_differs(trials, cases, policy, release):
    rules = Rules(policy=policy, release=release)
    suite = [[judged(case, outcome) for outcome in trials] for case in range(cases)]
    full = simulations.full_decision([pair for case in suite for pair in case], rules)
    stopped = simulations.stop(suite, rules)[0]
    assert stopped in (None, full) or (stopped == "inconclusive" and full != "pass")
