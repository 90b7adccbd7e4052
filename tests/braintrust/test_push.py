from datetime import UTC, datetime, timedelta
from statistics import fmean

import pytest
from aiohttp import web

import bothways
from bothways.platforms.contract import (
    SAMPLES,
    Sample,
    abstains_on_some,
    assert_scores_match,
    prefers_longer,
)
from tests.braintrust.helpers import always, experiment
from tests.braintrust.standin import PAYLOAD_BYTES
from tests.support.command import bothways as cli

FLIPPED = "Equal lengths?"


def always_a(task, a, b):
    return "A"


def abstains(task, a, b):
    return "ABSTAIN"


def root_of(platform, task):
    return next(root for root in platform.roots() if root["input"] == task)


def writes(standin):
    return [call for call in standin.server.calls if call.is_write]


def test_a_row_gets_two_scores_a_metric_a_tag_and_the_outcome(platform):
    report = bothways.compare(*platform.load(SAMPLES), judge=prefers_longer, push=True)
    flipped, identical = root_of(platform, FLIPPED), root_of(platform, "Same output?")
    assert flipped["scores"] == {"bothways_win": 0.5, "bothways_no_flip": 0}
    assert flipped["metadata"]["bothways"]["outcome"] == "flip_first"
    assert identical["scores"] == {"bothways_win": 0.5}
    failed = root_of(platform, "No answer?")
    assert (failed["scores"], failed["metadata"]["bothways"]["outcome"]) == (
        {"bothways_win": 0},
        "unanswered",
    )
    roots = platform.roots()
    assert [root["input"] for root in roots if "bothways_flip" in root["tags"]] == [FLIPPED]
    flips = [root["metrics"]["bothways_flip"] for root in roots if "bothways_flip" in root["metrics"]]
    assert fmean(flips) == pytest.approx(report.flip_rate)
    assert not any(platform.scores("bothways", "baseline").values())


def test_braintrusts_own_summary_and_the_metadata_hold_the_figures(platform):
    report = bothways.compare(*platform.load(SAMPLES), judge=prefers_longer, push=True)
    path = f"/v1/experiment/{platform.ids['candidate']}/summarize?summarize_scores=true"
    scores, held = platform.call("GET", path)["scores"], platform.metadata()["bothways"]
    assert scores["bothways_win"]["score"] == pytest.approx(report.win_rate)
    assert scores["bothways_no_flip"]["score"] == pytest.approx(1 - report.flip_rate)
    assert (held["win_rate_low"], held["win_rate_high"]) == tuple(report.win_rate_interval)
    assert (held["win_rate"], held["decision"]) == (report.win_rate, report.gate.decision)


@pytest.mark.parametrize("join_tags", [False, True])
def test_another_machine_clears_every_stale_score_metric_tag_and_figure(standin, join_tags):
    standin.server.join_tags = standin.server.stale_versions = join_tags
    sources = standin.load(SAMPLES)
    before = standin.users_data()
    bothways.compare(*sources, judge=always_a, push=True)
    other = experiment(standin, "other", {"input": "Question 0?", "output": "Something else."})
    del standin.ids["other"]
    bothways.compare(other, sources[1], judge=abstains, push=True, home="elsewhere")
    assert standin.scores("bothways") == {"win": [], "flip": [0]}
    roots = standin.roots()
    assert sum("bothways_flip" in root["metrics"] for root in roots) == 1
    assert sum(bool((root["metadata"] or {}).get("bothways")) for root in roots) == 1
    assert all(root["tags"] == ["smoke"] for root in roots)
    assert standin.metadata()["bothways"]["win_rate"] == "none"
    assert standin.users_data() == before


def test_only_scores_that_differ_are_sent_and_billed(standin):
    sources = standin.load(SAMPLES)

    def billed(judge, **settings):
        standin.server.billed = 0
        standin.server.calls.clear()
        bothways.compare(*sources, judge=judge, push=True, **settings)
        return standin.server.billed

    assert billed(prefers_longer) == 22
    assert billed(prefers_longer, home="elsewhere") == 0
    assert writes(standin) == []
    assert billed(prefers_longer, policy="unresolved") == 0
    assert billed(prefers_longer) == 1


def test_a_dry_run_writes_nothing_and_a_push_prints_the_link(standin):
    bothways.compare(*standin.load(SAMPLES), judge=prefers_longer)
    standin.server.calls.clear()
    assert "Would send 22 billable scores" in cli("push", "--dry-run").output
    assert writes(standin) == []
    assert f"/p/{standin.project}/experiments/candidate" in cli("push").output


def test_what_the_user_changed_after_the_pull_survives(platform):
    bothways.compare(*platform.load(SAMPLES), judge=prefers_longer)
    edit = {"tags": ["triaged"], "scores": {"human": 1}, "metadata": {"note": "mine"}, "metrics": {"cost": 2}}
    row = {"id": root_of(platform, FLIPPED)["id"], "_is_merge": True, "_merge_paths": [["tags"]]}
    platform.insert("candidate", row | edit)
    before = platform.users_data()
    assert cli("push").exit_code == 0
    assert sorted(root_of(platform, FLIPPED)["tags"]) == ["bothways_flip", "triaged"]
    assert platform.users_data() == before


def test_a_deleted_row_stays_deleted_and_a_rerun_row_loses_its_score(platform):
    bothways.compare(*platform.load(SAMPLES), judge=prefers_longer, push=True)
    platform.insert(
        "candidate",
        {"id": root_of(platform, "Question 0?")["id"], "_object_delete": True},
        {"id": root_of(platform, "Question 1?")["id"], "_is_merge": True, "output": "Never judged."},
    )
    before = platform.users_data()
    assert "2 judged rows" in cli("push").output
    assert len(platform.scores("bothways")["win"]) == 10
    assert platform.users_data() == before


def test_nothing_is_written_once_every_row_is_gone(standin):
    bothways.compare(*standin.load(SAMPLES), judge=prefers_longer)
    standin.insert("candidate", *({"id": span["id"], "_object_delete": True} for span in standin.spans()))
    standin.server.calls.clear()
    result = cli("push")
    assert (result.exit_code, writes(standin)) == (2, [])
    assert "Run the comparison again" in result.output


def test_a_row_added_after_the_pull_keeps_no_score_of_another_run(platform):
    sources = platform.load(SAMPLES)
    first = bothways.compare(*sources, judge=prefers_longer)
    for side in ("baseline", "candidate"):
        platform.insert(side, {"input": "Late?", "output": side})
    bothways.compare(*sources, judge=abstains_on_some, push=True)
    assert cli("push", first.run).exit_code == 0
    assert_scores_match(platform, first)


@pytest.mark.parametrize("lost", ["/insert", "PATCH"])
def test_an_acknowledged_write_that_is_lost_is_no_success_and_push_finishes_it(standin, lost):
    sources = standin.load(SAMPLES)
    acknowledgement = {"row_ids": [], "id": "", "name": ""}
    standin.server.intercept = lambda call: acknowledgement if lost in call.method + call.path else None
    with pytest.raises(bothways.ServiceError, match="incomplete"):
        bothways.compare(*sources, judge=prefers_longer, push=True)
    assert "bothways" not in standin.metadata()
    standin.server.intercept = lambda call: None
    assert cli("push").exit_code == 0
    assert (len(standin.scores("bothways")["win"]), standin.metadata()["bothways"]["wins"]) == (12, 6)


def test_a_push_in_batches_under_the_limit_is_finished_without_billing_twice(standin):
    def wordy(task, a, b):
        return f"{'語' * 1400}\n[[{prefers_longer(task, a, b)}]]"

    sides = {"baseline": "Short.", "candidate": "A longer one."}
    samples = [Sample(f"Q{n}", *sides.values()) for n in range(700)]
    sources = [
        experiment(standin, side, *({"input": sample.input, "output": text} for sample in samples))
        for side, text in sides.items()
    ]
    standin.server.calls.clear()
    standin.server.intercept = lambda call: web.Response(status=503) if len(writes(standin)) == 3 else None
    with pytest.raises(bothways.ServiceError, match="bothways push"):
        bothways.compare(*sources, judge=wordy, push=True, retries=0)
    assert 0 < standin.server.billed < 1400
    standin.server.intercept = lambda call: None
    assert cli("push").exit_code == 0
    assert standin.server.billed == 1400
    sizes = [call.size for call in writes(standin)]
    assert max(sizes) < 2**20 < PAYLOAD_BYTES < sum(sizes)


def test_logs_get_scores_even_after_losing_their_tag_and_other_logs_are_left_alone(platform):
    platform.insert(
        "logs",
        {"id": "old", "input": "Q", "output": "Short.", "tags": ["v1"]},
        {"id": "new", "input": "Q", "output": "A longer one.", "tags": ["v2"]},
        {"id": "earlier", "input": "Q", "output": "Other.", "scores": {"bothways_win": 0}},
    )
    sources = [platform.source(f"logs?tag={tag}") for tag in ("v1", "v2")]
    bothways.compare(*sources, judge=prefers_longer, since=datetime.now(UTC) - timedelta(hours=1))
    platform.insert(
        "logs", {"id": "new", "_is_merge": True, "_array_delete": [{"path": ["tags"], "delete": ["v2"]}]}
    )
    assert cli("push").exit_code == 0
    wins = {span["id"]: (span["scores"] or {}).get("bothways_win") for span in platform.spans("logs")}
    assert wins == {"old": None, "new": 1, "earlier": 0}


def test_a_ranking_gives_each_variant_its_scores(platform):
    names = ("much better", "main", "no")
    for name in names:
        platform.evaluate(name, [{"input": f"Q{n}"} for n in range(3)], always(name))
    ranking = bothways.rank(*map(platform.source, names), judge=prefers_longer, push=True)
    for each, win in zip(ranking.variants, (1, 0.5, 0), strict=True):
        assert platform.scores("bothways", each.name)["win"] == [win] * 3
        assert platform.metadata(each.name)["bothways"]["rating"] == each.rating
        assert each.latency > 0
