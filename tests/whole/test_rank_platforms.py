"""One ranking across platforms."""

from statistics import fmean

import pytest

import bothways
from bothways.platforms.contract import Sample
from tests.braintrust.harness import braintrust_platform
from tests.langfuse.harness import langfuse_platform


def longer(task, a, b):
    return "A" if len(a) > len(b) else "B"


def samples(shorter, longest):
    """The second variant fails on the first five cases."""
    return [Sample(f"Question {n}?", "x" * shorter, None if n < 5 else "x" * longest) for n in range(50)]


@pytest.mark.parametrize("early_stop", [False, True])
def test_variants_on_two_platforms_are_ranked_and_pushed_twice(monkeypatch, early_stop):
    with langfuse_platform(monkeypatch) as langfuse, braintrust_platform(monkeypatch) as braintrust:
        sources = [*langfuse.load(samples(1, 4)), *braintrust.load(samples(2, 3))]
        before = langfuse.users_data(), braintrust.users_data()
        for _ in range(2):
            ranking = bothways.rank(*sources, judge=longer, push=True, early_stop=early_stop)
            assert (ranking.passed, ranking.variants[0].source, len(ranking.best)) == (True, sources[1], 1)
            assert (langfuse.users_data(), braintrust.users_data()) == before
            top, second = (platform.scores("bothways")["win"] for platform in (langfuse, braintrust))
            assert set(top) == {0, 1} and second
            if not early_stop:
                assert (len(top), fmean(top), fmean(second)) == (50, pytest.approx(0.9), pytest.approx(0.6))
