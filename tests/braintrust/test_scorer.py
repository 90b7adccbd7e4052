import subprocess
import sys
from dataclasses import dataclass

import braintrust
import pytest

import bothways
from bothways.platforms.contract import SAMPLES, abstains_on_some, assert_scores_match, prefers_longer
from bothways_braintrust import BothWays, compare_eval
from tests.braintrust.helpers import always, experiment, watching
from tests.support.paths import ROOT

CASES = [{"input": sample.input, "expected": sample.baseline} for sample in SAMPLES]
ANSWERS = {sample.input: sample.candidate for sample in SAMPLES if sample.candidate}


def answer(input):
    return ANSWERS[input]


def figures(report):
    return report.wins, report.losses, report.ties, report.unanswered, report.judge_calls


@pytest.mark.parametrize("no_send_logs", [False, True])
def test_it_judges_against_expected_and_the_report_makes_no_further_call(platform, no_send_logs):
    scorer = BothWays(prefers_longer, controls=False)
    result = platform.evaluate("candidate", CASES, answer, scores=[scorer], no_send_logs=no_send_logs)
    report = compare_eval(result, scorer)
    assert (figures(report), report.gate.decision) == ((6, 4, 2, 1, 0), "too_few")
    # Eval() calls no scorer for the task that raised.
    assert result.summary.scores["bothways_win"].score * 11 / 12 == pytest.approx(report.win_rate)
    assert result.summary.scores["bothways_no_flip"].score == pytest.approx(1 - report.flip_rate)


def test_it_shows_both_orders_with_no_reference_and_allows_a_tie():
    seen = []
    scores = BothWays(watching(seen), name="tone")(instructions="Q", output="new", expected="old")
    assert sorted(seen) == [("Q", "new", "old", None), ("Q", "old", "new", None)]
    assert {score.name: score.score for score in scores} == {
        "bothways_tone_win": 0.5,
        "bothways_tone_no_flip": 1,
    }


def test_objects_are_judged_as_logged_and_attachments_not_at_all():
    @dataclass
    class Reply:
        text: str

    seen = []
    scorer = BothWays(watching(seen))
    assert scorer(input="Q", output=Reply("same"), expected={"text": "same"})[0].score == 0.5
    file = braintrust.Attachment(data=b"", filename="chart.png", content_type="image/png")
    assert [score.score for score in scorer(input="Q", output={"see": file}, expected="old")] == [0, None]
    assert [score.score for score in scorer(input="Q", output="new")] == [None, None]
    assert seen == []


def test_a_base_experiment_is_the_baseline_and_expected_is_then_the_reference(platform):
    platform.evaluate("old", [{"input": "Q1"}, {"input": "Dropped"}], lambda _: "Old.")
    seen = []
    scorer = BothWays(watching(seen), base=f"{platform.project}/old", controls=False)
    cases = [{"input": "Q1", "expected": "Gold."}, {"input": "Added"}]
    report = compare_eval(platform.evaluate("new", cases, lambda _: "New.", scores=[scorer]), scorer)
    assert sorted(seen) == [("Q1", "New.", "Old.", "Gold."), ("Q1", "Old.", "New.", "Gold.")]
    assert figures(report) == (0, 1, 1, 1, 0)


@pytest.mark.parametrize("push", [False, True])
def test_with_trials_the_report_has_the_pairs_that_were_scored(platform, push):
    def task(input, hooks):
        return "word " * (1 + hooks.trial_index) + input

    cases = [{"input": f"Q{n}"} for n in range(4)]
    platform.evaluate("old", cases, lambda input, hooks: task(input, hooks).upper(), trial_count=3)
    scorer = BothWays(prefers_longer, base=platform.ids["old"], controls=False)
    result = platform.evaluate("candidate", cases, task, scores=[scorer], trial_count=3)
    report = compare_eval(result, scorer, push=push)
    assert (report.cases, report.pairs + report.identical, report.judge_calls) == (4, 12, 0)
    assert_scores_match(platform, report)


def test_a_spare_trial_does_not_replace_one_that_crashed(standin):
    def task(input, hooks):
        if hooks.trial_index == 0:
            raise RuntimeError("crashed")
        return "A much fuller answer."

    cases = [{"input": f"Q{n}"} for n in range(4)]
    standin.evaluate("old", cases, lambda input: "Fair.")
    scorer = BothWays(prefers_longer, base=standin.ids["old"], controls=False)
    result = standin.evaluate("candidate", cases, task, scores=[scorer], trial_count=3)
    assert compare_eval(result, scorer).unanswered == 4


def test_a_result_stands_for_its_own_rows_only(standin):
    scorer = BothWays(prefers_longer, controls=False)
    cases = [{"input": f"Q{n}", "expected": "Fair."} for n in range(4)]
    results = [
        standin.evaluate("candidate", cases, always(text), scores=[scorer], update=True)
        for text in ("Much fuller.", "No.")
    ]
    for result, win_rate in zip(results, (1, 0), strict=True):
        report = compare_eval(result, scorer, push=True)
        assert report.win_rate == compare_eval(result, scorer).win_rate == win_rate
        assert_scores_match(standin, report)


def test_a_case_that_left_the_dataset_is_not_a_loss(standin):
    dataset = standin.dataset("cases", [{"id": f"c{n}", "input": f"Q{n}"} for n in range(3)])
    standin.evaluate("old", dataset, lambda _: "Old.")
    dataset.delete("c2")
    dataset.flush()
    scorer = BothWays(prefers_longer, base=f"{standin.project}/old", controls=False)
    result = standin.evaluate("new", standin.dataset("cases", []), lambda _: "Newer.", scores=[scorer])
    assert compare_eval(result, scorer).skipped == {"candidate_not_asked": 1}


def test_a_mistyped_base_stops_before_the_eval(platform):
    experiment(platform, "old")
    with pytest.raises(bothways.InputError, match="Nearest: 'old'"):
        BothWays(prefers_longer, base=f"{platform.project}/odl")


def test_a_push_adds_tags_figures_and_the_failed_tasks_zero_but_bills_no_score_twice(standin):
    scorer = BothWays(prefers_longer, controls=False)
    result = standin.evaluate("candidate", CASES, answer, scores=[scorer])
    standin.server.billed = 0
    report = compare_eval(result, scorer, push=True)
    assert (figures(report), standin.server.billed) == ((6, 4, 2, 1, 0), 1)
    assert_scores_match(standin, report)
    assert standin.metadata()["bothways"]["win_rate"] == report.win_rate
    assert sum(root["tags"] == ["bothways_flip"] for root in standin.roots()) == 1


def test_a_later_comparison_replaces_the_scorers_scores(platform):
    platform.evaluate("candidate", CASES, answer, scores=[BothWays(prefers_longer)])
    old = experiment(platform, "old", *({"input": s.input, "output": s.baseline} for s in SAMPLES))
    before = platform.users_data()
    report = bothways.compare(old, platform.source("candidate"), judge=abstains_on_some, push=True)
    assert_scores_match(platform, report)
    assert platform.users_data() == before


def test_rows_that_the_logger_dropped_stop_a_push(platform):
    scorer = BothWays(prefers_longer)
    result = platform.evaluate("candidate", CASES, answer, scores=[scorer])
    platform.insert("candidate", {"id": platform.roots()[0]["id"], "_object_delete": True})
    with pytest.raises(bothways.ServiceError, match="11 of the Eval's 12"):
        compare_eval(result, scorer, push=True)


def test_the_example_runs(standin):
    script = ROOT / "examples/braintrust/support_bot.py"
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    held = [
        made["metadata"]["bothways"]
        for made in standin.server.objects["experiment"].values()
        if made["metadata"]
    ]
    assert [(figures["decision"], figures["cases"]) for figures in held] == [("pass", 60)]
    assert f"Win rate {held[0]['win_rate']:.0%}" in result.stdout
