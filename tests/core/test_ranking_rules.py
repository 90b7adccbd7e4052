"""Bradley-Terry ratings and the race, without a judge."""

from itertools import combinations
from math import log10

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.measure.ranking import circle, ratings
from tests.support.rankings import raced, simulated

tournaments = st.lists(
    st.lists(st.sampled_from([0, 0.5, 1]), min_size=6, max_size=6), min_size=1, max_size=12
)


def results_of(rows):
    return {
        sides: {str(case): row[number] for case, row in enumerate(rows)}
        for number, sides in enumerate(combinations(range(4), 2))
    }


def test_two_variants_differ_by_their_odds_with_one_win_and_loss_added():
    scores = dict(zip(map(str, range(100)), [1] * 70 + [0.5] * 10 + [0] * 20, strict=True))
    first, second = ratings({(0, 1): scores}, 2).values
    assert second - first == pytest.approx(400 * log10(76 / 26))
    assert first + second == pytest.approx(2000)


@given(tournaments)
def test_ratings_follow_total_scores_and_every_interval_has_width(rows):
    results, totals = results_of(rows), np.zeros(4)
    for (first, second), scores in results.items():
        totals[second] += sum(scores.values())
        totals[first] += len(scores) - sum(scores.values())
    found = ratings(results, 4)
    for one, other in combinations(range(4), 2):
        assert np.sign(found.values[one] - found.values[other]) == np.sign(totals[one] - totals[other])
    assert all(found.interval(each)[0] < found.values[each] < found.interval(each)[1] for each in range(4))


@given(tournaments, st.permutations(range(4)))
def test_the_order_of_the_variants_moves_nothing(rows, order):
    results = results_of(rows)
    renamed = {(order[first], order[second]): scores for (first, second), scores in results.items()}
    before, after = ratings(results, 4), ratings(renamed, 4)
    for each in range(4):
        assert after.interval(order[each]) == pytest.approx(before.interval(each))


def test_intervals_cover_the_truth_and_equal_variants_rarely_have_a_sole_winner():
    truth = np.array([0.5, 0.5, -0.2, -0.8])
    covered = sole = 0
    for seed in range(300):
        found = ratings(simulated(truth, 60, seed, ties=0), 4)
        for each, strength in enumerate(truth):
            low, high = found.interval(each)
            covered += low < 1000 + 400 * strength / np.log(10) < high
        top = found.values.argmax()
        sole += all(found.is_behind(each, top) for each in range(4) if each != top)
    assert covered / 1200 > 0.935
    assert sole / 300 < 0.05


@pytest.mark.parametrize(
    ("beats", "found"),
    [({(0, 1), (1, 2), (0, 2)}, []), ({(3, 0), (0, 1), (1, 2), (2, 0), (2, 3)}, [0, 1, 2]), (set(), [])],
)
def test_a_circle_is_found(beats, found):
    assert circle(beats) == found


def test_a_race_drops_the_weak_early_and_judges_equal_contenders_in_full():
    race, seen = raced(simulated([2, 2, -1, -1, -2], 200, seed=1), 5, seed=1)
    assert race.dropped == {2, 3, 4}
    assert len(seen[0, 1]) == 200
    assert sum(map(len, seen.values())) < 300


def test_a_race_rarely_drops_a_best_variant_that_leads_by_a_hair():
    cases = [str(case) for case in range(101)]
    even = {case: float(int(case) % 2) for case in cases}
    results = dict.fromkeys(combinations(range(3), 2), even)
    assert sum(0 in raced(results, 3, seed)[0].dropped for seed in range(60)) <= 3


def test_a_race_in_a_circle_drops_nobody():
    won, lost = (dict.fromkeys(map(str, range(40)), score) for score in (1.0, 0.0))
    results = {(0, 1): won, (1, 2): won, (0, 2): lost}
    race, seen = raced(results, 3, seed=0)
    assert (race.dropped, seen) == (set(), results)
