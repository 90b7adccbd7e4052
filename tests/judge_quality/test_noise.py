import random

import pytest

import bothways
from benchmarks import judge_quality as simulate
from bothways.measure.noise import measure_noise
from tests.judge_quality.suites import flipping, judged, rows
from tests.support.judge_server import judge_server


def noise_of(decide):
    with judge_server(decide) as server:
        report = bothways.compare(rows(), judge="openai:any", repeats=3, concurrency=1)
        assert len(server.requests) == 600
    assert (report.pairs, report.noise.repeats) == (100, 3)
    return report.noise


def test_flips_of_a_steady_judge_are_all_due_to_order():
    noise = noise_of(flipping(30))
    assert (noise.self_disagreement, noise.noise_flip_rate) == (0, 0)
    assert noise.excess_flip_rate == pytest.approx(0.3)
    assert noise.excess_flip_rate_interval[0] > 0


def test_flips_of_a_coin_are_all_due_to_noise():
    coin = random.Random(0)
    noise = noise_of(lambda task, a, b: coin.choice("AB"))
    assert (noise.self_disagreement, noise.flip_rate) == pytest.approx((0.5, 0.5), abs=0.07)
    assert noise.excess_flip_rate_interval[0] < 0 < noise.excess_flip_rate_interval[1]


def test_a_tie_is_a_disagreement_and_no_flip():
    noise = measure_noise([judged(1, ("A", "A"), repeats=(("TIE", "B"),))])
    assert (noise.self_disagreement, noise.noise_flip_rate, noise.flip_rate) == (1, 0.5, 0.25)


@pytest.mark.parametrize("slot_a", [0, 0.4])
def test_the_excess_interval_holds_the_truth(slot_a):
    assert simulate.excess_coverage(200, 3, slot_a) >= 0.93
