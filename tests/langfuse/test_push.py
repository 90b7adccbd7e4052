import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import bothways
from bothways import ServiceError
from bothways.api import compare_candidates
from bothways.platforms.contract import SAMPLES, Sample, abstains_on_some, assert_scores_match, prefers_longer
from tests.langfuse.harness import span
from tests.langfuse.helpers import judged, prefers_shorter, push, requests_to, samples
from tests.langfuse.server.common import Refusal
from tests.support.command import bothways as command


@pytest.fixture
def brief_wait(v4, monkeypatch):
    monkeypatch.setenv("BOTHWAYS_PLATFORMS__LANGFUSE__WAIT", "0.1")


def test_rows_and_the_experiment_get_their_scores_and_the_link_is_printed(platform):
    sources = platform.load(SAMPLES)
    report = judged(sources, prefers_longer)
    result = command("push")
    assert result.exit_code == 0
    low, high = report.win_rate_interval
    assert platform.figures() == {
        "bothways_win_rate": report.win_rate,
        "bothways_win_rate_low": low,
        "bothways_win_rate_high": high,
        "bothways_flip_rate": report.flip_rate,
        "bothways_slot_a_share": report.slot_a_share,
        "bothways_decision": "too_few",
    }
    rows = platform.stored("bothways_win")
    assert {row["environment"] for row in rows} == {"sdk-experiment"}
    assert {row["observationId"] for row in rows} == {
        row["spanId"] for row in platform.rows[platform.candidate]
    }
    assert any("flip_first" in row["comment"] for row in rows)
    old, new = platform.ids.values()
    link = f"experiments/results?baseline={old}&c={new}" if platform.v4 else f"compare?runs={old}&runs={new}"
    assert link in result.output
    assert "confirmed 28 of 28" in result.output


def test_a_repeated_push_sends_nothing(platform):
    sources = platform.load(SAMPLES)
    push(sources, prefers_longer)
    platform.server.requests.clear()
    assert_scores_match(platform, push(sources, prefers_longer))
    assert {method for method, _ in platform.server.requests} == {"GET"}


def test_a_dry_run_counts_and_writes_nothing(v4):
    sources = v4.load(SAMPLES)
    push(sources, prefers_longer)
    judged(sources, abstains_on_some)
    v4.server.requests.clear()
    result = command("push", "--dry-run")
    assert "Would write 0 new scores" in result.output
    assert "delete 5" in result.output
    assert {method for method, _ in v4.server.requests} == {"GET"}


@pytest.mark.parametrize("log_expires", [False, True])
@pytest.mark.parametrize("at", [None, datetime(2026, 3, 1, 23, 59, 59, 999_000, tzinfo=UTC)])
def test_no_old_value_survives_a_rewrite(platform, at, log_expires):
    """Not through an equal timestamp, an earlier one, or one on another day."""
    sources = platform.load(samples(6), at=at)
    platform.server.scores.skips_seen_events = True
    for judge in (prefers_longer, prefers_shorter, prefers_longer, prefers_shorter):
        report = push(sources, judge)
        assert_scores_match(platform, report)
        assert platform.figures()["bothways_win_rate"] == report.win_rate
        if log_expires:
            platform.server.scores.log.clear()
    assert requests_to(platform, "scores/", "DELETE") == 0


def test_scores_are_dated_at_their_rows(v4):
    at = datetime.now(UTC) - timedelta(days=40)
    push(v4.load(samples(3), at=at), prefers_longer)
    dates = {row["timestamp"][:10] for row in v4.server.scores.all() if row["name"].startswith("bothways")}
    assert dates == {at.date().isoformat()}


def test_a_figure_that_no_longer_exists_is_removed(v4):
    sources = v4.load(samples(3))
    push(sources, prefers_longer)
    push(sources, lambda task, a, b: "TIE", controls=False)
    assert "bothways_slot_a_share" not in v4.figures()


@pytest.mark.parametrize("log_outlives_deletion", [False, True])
def test_a_score_can_be_written_again_after_its_deletion(v4, log_outlives_deletion):
    sources = v4.load(SAMPLES)
    v4.server.scores.log_outlives_deletion = log_outlives_deletion
    v4.server.scores.skips_seen_events = True
    for judge in (prefers_longer, abstains_on_some) * 3:
        assert_scores_match(v4, push(sources, judge))


def test_a_push_that_died_halfway_is_finished_with_no_judge_call(platform):
    # Long reasons make several batches out of few rows.
    sources = platform.load(samples(60))
    calls = []

    def wordy(task, a, b):
        calls.append(task)
        return f"{'理由' * 1000}\n[[{prefers_longer(task, a, b)}]]"

    def die(method, path, reply):
        if path == "ingestion":
            raise Refusal(503, "gone")
        return reply

    platform.server.after = die
    with pytest.raises(ServiceError):
        bothways.compare(*sources, judge=wordy, push=True, retries=0)
    paid = len(calls)
    platform.server.scores.catch_up()
    assert 0 < sum(map(len, platform.scores("bothways").values())) < 120
    platform.server.after = lambda method, path, reply: reply
    assert command("push").exit_code == 0
    assert len(calls) == paid
    assert_scores_match(platform, judged(sources, prefers_longer))


@pytest.mark.parametrize("at", [("POST", "ingestion"), ("DELETE", "scores/")])
def test_a_killed_push_is_finished_by_the_next(v4, at):
    sources = v4.load(SAMPLES)
    push(sources, prefers_longer)
    report = judged(sources, abstains_on_some)

    def kill(method, path, reply):
        if (method, path[: len(at[1])]) == at:
            process.kill()
        return reply

    v4.server.after = kill
    process = subprocess.Popen([Path(sys.executable).with_name("bothways"), "push"])
    assert process.wait() < 0
    assert command("push").exit_code == 0
    assert_scores_match(v4, report)


@pytest.mark.parametrize("before", [None, prefers_longer])
def test_writes_that_a_dead_push_left_in_the_queue_do_not_win(v4, before):
    sources, scores = v4.load(samples(6)), v4.server.scores
    if before:
        push(sources, before)
    scores.delay = 0.5
    with pytest.raises(ServiceError):
        push(sources, prefers_shorter, platforms={"langfuse": {"wait": 0}})
    report = push(sources, prefers_longer, platforms={"langfuse": {"delay": 0.6, "wait": 10}})
    scores.catch_up(everything=True)
    assert_scores_match(v4, report)
    assert requests_to(v4, "scores/", "DELETE") == 0


def test_a_slow_server_gets_each_score_once(v4):
    sources = v4.load(samples(3))
    v4.server.scores.delay, v4.server.scores.written = 0.2, 0
    assert_scores_match(v4, push(sources, prefers_longer))
    assert v4.server.scores.written == 3 * 2 + 6


def test_accepted_is_not_stored(v4, brief_wait):
    judged(v4.load(samples(3)), prefers_longer)
    v4.server.scores.drops = lambda body: body["name"] == "bothways_flip"
    v4.server.scores.refuses = lambda body: 400 if body["name"] == "bothways_decision" else None
    result = command("push")
    assert result.exit_code == 3
    for words in ("confirmed 8 of 12", "refused 1, the first with: 400", "accepted 3 that it does not show"):
        assert words in result.output


def test_an_event_that_failed_inside_a_207_is_sent_again(v4):
    sources, failures = v4.load(samples(3)), iter([500, None, 500])
    v4.server.scores.refuses = lambda body: next(failures, None)
    assert_scores_match(v4, push(sources, prefers_longer))


def test_a_persons_score_of_the_same_name_is_left_alone(v4):
    sources = v4.load([*samples(2), Sample("No answer?", "A", None)])
    v4.score(v4.rows[v4.candidate][2], "bothways_win", 0.25, source="ANNOTATION")
    push(sources, prefers_longer)
    assert sorted(v4.scores("bothways")["win"]) == [0, 0, 0.25, 1]


def test_another_projects_keys_write_nothing(v4):
    judged(v4.load(samples(3)), prefers_longer)
    v4.server.project_id = "another"
    result = command("push")
    assert (result.exit_code, requests_to(v4, "ingestion", "POST")) == (2, 0)
    assert "demo-project" in result.output


def test_a_second_baseline_is_named_in_the_comments_and_in_the_receipt(v4):
    items, v4.candidate = v4.dataset([{"input": "Q"}]), "new"
    main, release, new = (v4.experiment(name, items, [name]) for name in ("main", "release", "new"))
    push([main, new], prefers_longer)
    judged([release, new], prefers_longer)
    assert "would replace those against 'main'" in command("push", "--dry-run").output
    assert "replace those against 'main'. To keep both, use --name" in command("push").output
    assert all("release" in score["comment"] for score in v4.server.scores.all())


def test_scores_of_a_prompt_experiment_add_no_environment_to_the_project(v4):
    sources = v4.load(samples(2))
    for row in v4.server.spans:
        row["environment"] = "langfuse-prompt-experiment"
    push(sources, prefers_longer)
    assert {score["environment"] for score in v4.server.scores.all()} == {"default"}


def test_each_of_several_candidates_gets_its_own_scores(v4):
    items = v4.dataset([{"input": "Q"}])
    sources = [v4.experiment(name, items, [name]) for name in ("main", "no", "much better")]
    compare_candidates(*sources, judge=prefers_longer, push=True)
    assert [v4.figures(name)["bothways_win_rate"] for name in ("no", "much better")] == [0, 1]


def test_a_ranking_shows_each_variants_cost_and_gives_each_its_scores(platform):
    items = platform.dataset([{"input": f"Q{n}"} for n in range(3)])
    sources = [platform.experiment(name, items, [name] * 3) for name in ("no", "main", "much better")]
    for task in platform.rows["main"]:
        platform.send(
            [span("llm", under=task, observation_type="generation", observation_cost__details={"total": 0.5})]
        )
    ranking = bothways.rank(*sources, judge=prefers_longer, push=True)
    assert [(each.name, each.cost) for each in ranking.variants] == [
        ("much better", None),
        ("main", 0.5),
        ("no", None),
    ]
    for each, win in zip(ranking.variants, (1, 0.5, 0), strict=True):
        platform.candidate = each.name
        assert platform.scores("bothways")["win"] == [win] * 3
        assert platform.figures()["bothways_rating"] == each.rating
