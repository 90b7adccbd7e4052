"""A default server deletes one score every two minutes, for all of its projects."""

from statistics import fmean

import pytest

import bothways
from bothways import InputError
from bothways.platforms.contract import SAMPLES, abstains_on_some, assert_scores_match, prefers_longer
from tests.langfuse.helpers import judged, prefers_shorter, push, samples
from tests.support.command import bothways as command


@pytest.fixture
def scores(v4):
    v4.server.scores.deletion_pace = 120
    return v4.server.scores


def abstains_on_few(task, a, b):
    return "ABSTAIN" if task < "Question 3" else prefers_longer(task, a, b)


def test_queued_deletions_fail_no_build_and_are_asked_for_once(v4, scores):
    sources = v4.load(SAMPLES)
    push(sources, prefers_longer)
    for judge in (abstains_on_some, abstains_on_some, abstains_on_few):
        report = push(sources, judge)
        assert fmean(v4.scores("bothways")["win"]) == pytest.approx(report.win_rate)
        assert len(scores.deletions) == len(set(scores.deletions)) == 5
    scores.catch_up(everything=True)
    assert_scores_match(v4, report)


def test_the_receipt_counts_the_queued_deletions(v4, scores):
    sources = v4.load(SAMPLES)
    push(sources, prefers_longer)
    judged(sources, abstains_on_some)
    result = command("push")
    assert result.exit_code == 0
    assert "4 stale scores remain; Langfuse has queued the deletion of 4. They change no" in result.output


def test_a_late_deletion_does_not_take_a_newer_score(v4, scores):
    sources = v4.load(SAMPLES)
    for judge in (prefers_longer, abstains_on_some, prefers_longer):
        report = push(sources, judge)
    scores.catch_up(everything=True)
    assert_scores_match(v4, report)


def test_a_push_that_needs_many_deletions_writes_nothing_and_a_name_gets_it_through(v4, scores):
    sources = v4.load(samples(40))
    first = push(sources, prefers_longer)
    second, written = judged(sources, abstains_on_some), scores.written
    result = command("push")
    assert (result.exit_code, scores.written, scores.deletions) == (2, written, [])
    assert "delete 23 scores" in result.output
    assert "--name" in result.output
    assert command("push", "--name", "second").exit_code == 0
    assert_scores_match(v4, first)
    assert_scores_match(v4, second, "bothways_second")


def never(task, a, b):
    pytest.fail("judged")


def test_an_early_stop_over_a_full_push_is_refused_before_judging(v4, scores):
    sources = v4.load(samples(30))
    push(sources, prefers_longer)
    with pytest.raises(InputError, match=r"up to 60 scores.*--name"):
        push(sources, never, early_stop=True)


def test_an_early_stopped_push_can_be_repeated(v4, scores):
    sources = v4.load(samples(30))
    for _ in range(2):
        assert_scores_match(v4, push(sources, prefers_longer, early_stop=True))


def test_deletions_that_no_verdict_could_avoid_are_refused_before_judging(v4, scores):
    items = v4.dataset([{"input": f"Q{n}"} for n in range(12)])
    main, same, new = (
        v4.experiment(name, items, [text] * 12) for name, text in zip("abc", "xyy", strict=True)
    )
    push([main, new], prefers_shorter)
    with pytest.raises(InputError, match="delete 12 scores"):
        bothways.compare(same, new, judge=never, push=True)


def test_past_the_daily_limit_the_averages_hold_and_tomorrows_push_finishes(v4):
    sources, scores = v4.load(SAMPLES), v4.server.scores
    push(sources, prefers_longer)
    report = judged(sources, abstains_on_some)
    scores.deletions_left = 2
    result = command("push")
    assert result.exit_code == 0
    assert "3 stale scores remain" in result.output
    assert "limit on score deletions" in result.output
    assert fmean(v4.scores("bothways")["win"]) == pytest.approx(report.win_rate)
    scores.deletions_left = 50
    assert command("push").exit_code == 0
    assert_scores_match(v4, report)
