"""Eval, judge, push and export, with the real Promptfoo."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bothways import compare, rank
from bothways.api import compare_candidates
from tests.promptfoo.evals import cell, load, save
from tests.support.command import bothways, saved_report
from tests.support.paths import ROOT

DEMO = ROOT / "examples" / "demo"
BIASED = f"python:{DEMO / 'judges.py'}:leans_on_position"
VERSIONED = ("--judge", BIASED, "--judge-version", "1")


@pytest.fixture
def example(platform, monkeypatch):
    """Work in a copy of examples/promptfoo, set up as its README says."""
    for name in ("demo", "promptfoo"):
        shutil.copytree(ROOT / "examples" / name, name, ignore=shutil.ignore_patterns(".*", "out"))
    monkeypatch.chdir("promptfoo")
    Path("bothways.cjs").write_bytes(
        subprocess.check_output([sys.executable, "-m", "bothways_promptfoo.hook"])
    )


def exported(platform, eval_id):
    assert platform.run("export", "eval", eval_id, "-o", "exported.json").returncode == 0
    return load("exported.json")


def headers(copy):
    """What each column's header shows."""
    return [
        {
            name: total / each["namedScoreWeights"].get(name, 1)
            for name, total in each.get("namedScores", {}).items()
        }
        for each in (column["metrics"] for column in copy["results"]["prompts"])
    ]


def pass_counts(results):
    counts = ("testPassCount", "testFailCount", "assertPassCount", "assertFailCount", "score")
    return [[column["metrics"][name] for name in counts] for column in results["results"]["prompts"]]


def test_a_config_is_run_judged_and_pushed_twice(platform, example):
    # Some of its tests fail, and its hook must stand down.
    assert bothways("run", "promptfoo:promptfooconfig.yaml", *VERSIONED).exit_code == 1
    [original] = platform.eval_ids()
    before = platform.users_data()

    assert bothways("push").exit_code == 0
    stored = platform.query("SELECT * FROM eval_results")
    again = bothways("run", "promptfoo:latest", *VERSIONED, "--push")
    assert "up to date" in again.output
    assert platform.query("SELECT * FROM eval_results") == stored
    assert platform.eval_ids() == [original, f"{original}-bothways"]
    assert platform.users_data() == before

    copy, report = exported(platform, f"{original}-bothways"), saved_report()
    assert (report["pairs"], report["judge_calls"]) == (80, 0)
    shared = {"bothways_flip": report["flip_rate"], "bothways_slot_a_share": report["slot_a_share"]}
    low, high = report["win_rate_interval"]
    interval = {"bothways_win_rate_low": low, "bothways_win_rate_high": high}
    assert headers(copy) == [
        pytest.approx(shared | {"bothways_win": 1 - report["win_rate"]}),
        pytest.approx(shared | {"bothways_win": report["win_rate"]} | interval),
    ]
    assert "judge_unreliable" in copy["config"]["description"]
    latest = exported(platform, "latest")
    assert latest["evalId"] == original
    assert pass_counts(copy) == pass_counts(latest)

    # As an import that was killed half way leaves it.
    platform.query("DELETE FROM eval_results WHERE eval_id LIKE '%-bothways' AND test_idx > 40")
    assert "Imported" in bothways("push").output
    assert len(platform.scores("bothways")["win"]) == 80


def test_the_hook_ends_a_plain_eval_with_the_report(platform, example):
    result = platform.run("eval", "--no-table", "-o", "results.json")
    assert result.returncode == 100, result.stdout
    assert "Imported" in result.stdout.partition("Writing output to results.json")[2]
    assert saved_report()["gate"]["decision"] == "pass"
    assert len(platform.eval_ids()) == 2


def test_the_hook_fails_an_eval_whose_own_tests_pass(platform, example):
    # One case is too few.
    Path("one.json").write_text(json.dumps([{"vars": {"question": "When?", "policy": "In 5 days."}}]))
    config = Path("promptfooconfig.yaml")
    config.write_text(config.read_text().replace("help centre", "never said").replace(", --push", ""))
    result = platform.run("eval", "--no-table", "--tests", "one.json")
    assert (result.returncode, saved_report()["gate"]["decision"]) == (1, "too_few")


def test_a_broken_config_and_an_unknown_id_are_bad_input(platform):
    Path("config.yaml").write_text("prompts: [x]\nproviders: [no-such-vendor:model]")
    for locator, words in {
        "config.yaml": "Could not identify provider",
        "eval-none": "No eval found",
    }.items():
        result = bothways("run", f"promptfoo:{locator}", "--judge", BIASED)
        assert result.exit_code == 2 and words in result.output


@pytest.mark.parametrize(
    "names",
    [("before.json", "after.json"), ("legacy_v2.json",), ("select_best.jsonl",), ("two_providers.csv",)],
)
def test_copies_that_bothways_had_to_build_import(platform, data, names):
    result = bothways("run", *(f"promptfoo:{data / name}" for name in names), "--judge", BIASED, "--push")
    assert "Imported" in result.output, result.output
    report = saved_report()
    assert len(platform.scores("bothways")["win"]) == report["pairs"] + report["unanswered"] > 0


def longer(task, a, b):
    return "A" if len(a) > len(b) else "B"


@pytest.fixture
def matrix():
    """Six columns whose answers grow in length, though the last fails on every other test."""
    cells = [
        cell(
            test,
            at,
            None if at == 5 and test % 2 else "word " * at + "end",
            cost=0.001 * at,
            latencyMs=100 * at,
        )
        for test in range(50)
        for at in range(6)
    ]
    return save("main.json", cells)


def test_several_candidates_share_a_copy_and_a_later_push_keeps_them(platform, matrix):
    compare_candidates(matrix, judge=longer, baseline="2", candidates=["3", "5"], push=True)
    compare(matrix, judge=longer, baseline="2", candidate="1", push=True)
    assert platform.eval_ids() == ["eval-main-bothways"]
    wins = [each.get("bothways_win") for each in headers(exported(platform, "eval-main-bothways"))]
    assert wins == [None, 0, None, 1, None, 0.5]
    scored = platform.query(
        "SELECT prompt_idx, count(*) FROM eval_results WHERE named_scores LIKE '%_win%' GROUP BY 1"
    )
    assert scored == [(1, 50), (3, 50), (5, 50)]


def test_a_ranking_gives_every_column_its_scores_on_each_criterion(platform, matrix):
    def judge(task, a, b, criteria):
        return {"depth": longer(task, a, b), "brevity": longer(task, b, a)}

    criteria = {"depth": "Which says more?", "brevity": "Which is shorter?"}
    ranking = rank(matrix, judge=judge, criteria=criteria, push=True)
    top = ranking.variants[0]
    assert (top.name, top.cost, top.latency) == ("v4", pytest.approx(0.004), 0.4)
    shown = headers(exported(platform, "eval-main-bothways"))
    assert [each["bothways_depth_win"] for each in shown] == pytest.approx([0.1, 0.3, 0.5, 0.7, 0.9, 0.5])
    assert [each["bothways_brevity_win"] for each in shown] == pytest.approx([1, 0.8, 0.6, 0.4, 0.2, 0])
    assert shown[4]["bothways_rating"] == pytest.approx(top.rating)
    averages = (
        "SELECT avg(json_extract(named_scores, '$.bothways_win')) FROM eval_results GROUP BY prompt_idx"
    )
    assert [mean for (mean,) in platform.query(averages)] == pytest.approx(
        [each["bothways_win"] for each in shown]
    )
