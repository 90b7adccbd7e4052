import gc

import pytest

import bothways
from bothways.errors import InputError

PAIR = {"input": "Why?", "baseline": "Because.", "candidate": "Therefore."}


def test_a_run_leaves_the_collector_as_it_found_it():
    before, during = gc.get_threshold(), []

    def judge(task, a, b):
        during.append(gc.get_threshold()[0])
        return "A"

    bothways.compare([PAIR], judge=judge)
    with pytest.raises(InputError):
        bothways.compare([{"input": "Why?"}], judge=judge)
    assert min(during) > before[0]
    assert gc.get_threshold() == before
