"""The scores that an adapter is handed."""

from statistics import fmean

import pytest

import bothways
from bothways.platforms.contract import Sample
from tests.langfuse.harness import langfuse_platform
from tests.report.runs import prefers_new


@pytest.fixture
def platform(monkeypatch):
    with langfuse_platform(monkeypatch) as platform:
        yield platform


def samples(answered, failed=0):
    return [
        Sample(f"Question {n}?", f"old {n}", f"new {n}" if n < answered else None)
        for n in range(answered + failed)
    ]


def test_a_crash_is_pushed_as_a_loss(platform):
    report = bothways.compare(*platform.load(samples(53, 27)), judge=prefers_new, push=True)
    wins = platform.scores("bothways")["win"]
    assert (len(wins), fmean(wins), report.win_rate) == (80, 53 / 80, 53 / 80)


def test_each_comment_names_the_baseline(platform):
    report = bothways.compare(*platform.load(samples(2, 1)), judge=prefers_new, push=True)
    comments = {score["comment"].partition(".")[0] for score in platform.stored("bothways_win")}
    assert comments == {"Outcome: candidate", "Outcome: unanswered"}
    assert all(
        f"Baseline: {report.baseline.name}." in score["comment"] for score in platform.stored("bothways_win")
    )


def test_the_experiment_shows_the_rate_that_decided_where_the_plain_one_would_mislead(platform):
    def flips_on_half(task, a, b):
        return "A" if task.endswith(("0?", "2?", "4?", "6?", "8?")) else prefers_new(task, a, b)

    report = bothways.compare(
        *platform.load(samples(30)), judge=flips_on_half, policy="worst-case", push=True
    )
    figures = platform.figures()
    assert (report.gate.decision, figures["bothways_win_rate"]) == ("inconclusive", 1)
    assert figures["bothways_gate_win_rate"] == report.gate.reading.win_rate
