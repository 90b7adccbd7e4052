"""Evals that were interrupted, filtered, resumed or retried."""

import json
from pathlib import Path

import pytest
import yaml

import bothways
from bothways.settings import Settings
from bothways_promptfoo import PromptfooAdapter
from tests.promptfoo.evals import cell, load, save

SUITE = [{"vars": {"question": f"Question {test}?"}} for test in range(100)]
# Its nth call pauses the eval, as Ctrl+C does.
BOT = """
let calls = 0;
module.exports = class {
  constructor({ config }) { this.config = config; }
  id() { return "bot"; }
  async callApi(prompt) {
    if (++calls === Number(process.env.PAUSE_AT)) {
      process.kill(process.pid, "SIGINT");
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
    return process.env.FAIL === prompt ? { error: "Overloaded" } : { output: this.config.says };
  }
};
"""


def prefers_good(task, a, b):
    return "A" if a == "good" else "B"


def compared(*sources, **settings):
    return bothways.compare(*sources, judge=prefers_good, **settings)


def won(tests):
    return [cell(test, column, output) for test in tests for column, output in enumerate(("bad", "good"))]


def pending(locator):
    return [variant.pending for variant in PromptfooAdapter(Settings()).pull(locator, alone=True)]


def test_part_of_a_suite_does_not_pass():
    assert compared(save("whole.json", won(range(100)), tests=SUITE)).passed
    report = compared(save("part.json", won(range(90)), tests=SUITE))
    assert (report.gate.decision, report.losses, report.skipped["candidate_pending"]) == (
        "inconclusive",
        0,
        10,
    )


def test_the_user_may_ask_for_the_part():
    assert compared(save("part.json", won(range(90)), tests=SUITE), partial=True).passed


def test_the_copy_of_part_of_a_suite_does_not_pass_either(not_installed):
    compared(save("part.json", won(range(90)), tests=SUITE), push=True)
    assert pending("out/promptfoo_bothways.json") == [10, 10]


def test_calls_that_an_eval_had_no_time_for_are_pending():
    late = {"response": None, "error": "Evaluation exceeded max duration of 5000ms"}
    cells = won(range(90)) + [
        cell(test, column, None, **late) for test in range(90, 100) for column in (0, 1)
    ]
    save("e.json", cells, tests=SUITE)
    assert pending("e.json") == [10, 10]


def test_jsonl_shows_its_gaps():
    Path("e.jsonl").write_text("\n".join(map(json.dumps, won([0, 2, 3])[:-1])))
    assert pending("e.jsonl") == [1, 2]


@pytest.mark.parametrize(
    ("suite", "skipped", "unanswered", "decision"),
    [
        (SUITE[:95], "candidate_not_asked", 0, "pass"),
        (SUITE, "candidate_pending", 0, "inconclusive"),
        # Nothing says that the tests were removed.
        (None, "baseline_only", 5, "pass"),
    ],
)
def test_a_removed_test_is_left_out_and_a_filtered_one_is_missed(suite, skipped, unanswered, decision):
    before = save("before.json", [cell(test, 0, "bad") for test in range(100)], tests=SUITE)
    report = compared(before, save("after.json", [cell(test, 0, "good") for test in range(95)], tests=suite))
    assert (report.skipped, report.unanswered, report.gate.decision) == ({skipped: 5}, unanswered, decision)


@pytest.mark.parametrize("name", ["e.json", "e.jsonl"])
def test_a_test_for_another_provider_is_not_a_loss(name):
    cells = [*won([0]), cell(1, 0, "bad", case={"providers": ["v0"]})]
    save("e.json", cells, tests=SUITE[:2])
    Path("e.jsonl").write_text("\n".join(map(json.dumps, cells)))
    assert compared(f"promptfoo:{name}").skipped == {"candidate_not_asked": 1}


@pytest.mark.parametrize("step", [1, -1])
def test_a_retry_replaces_its_error_in_either_order(not_installed, step):
    report = compared(save("e.json", [cell(0, 1, None), *won([0])][::step]), push=True)
    assert (report.wins, report.unanswered) == (1, 0)
    copied = load("out/promptfoo_bothways.json")["results"]["results"]
    assert sorted(each["response"]["output"] for each in copied) == ["bad", "good"]


def test_an_unanswered_test_is_pushed_as_0(not_installed):
    compared(save("e.json", [*won([0]), cell(1, 0, "bad"), cell(1, 1, None)]), push=True)
    copy = load("out/promptfoo_bothways.json")["results"]
    assert [each["namedScores"].get("bothways_win") for each in copy["results"][1::2]] == [1, 0]
    metrics = copy["prompts"][1]["metrics"]
    assert metrics["namedScores"]["bothways_win"] / metrics["namedScoresCount"]["bothways_win"] == 0.5


def test_the_real_promptfoo_is_paused_resumed_retried_and_filtered(platform, monkeypatch):
    for name in ("q1.txt", "q2.txt", "bot.cjs"):
        Path(name).write_text(BOT if name == "bot.cjs" else name)
    config = {
        "prompts": ["{{q}}"],
        "providers": [
            {"id": "file://bot.cjs", "label": says, "config": {"says": says}} for says in ("bad", "good")
        ],
        "defaultTest": {"vars": {"language": ["en", "fr"]}},
        "tests": [
            {"vars": {"q": "plain"}},
            {"vars": {"q": ["one", "two"], "language": "de"}, "options": {"repeat": 3}},
            {"vars": {"q": ["kept", "whole"]}, "options": {"disableVarExpansion": True}},
            {"vars": {"q": "file://q*.txt"}},
        ],
        "scenarios": [
            {"config": [{"vars": {"q": "x"}}, {"vars": {"q": "y"}}], "tests": [{"vars": {"n": 1}}]}
        ],
    }
    Path("promptfooconfig.yaml").write_text(yaml.safe_dump(config))
    rows = 4 + 6 + 2 + 8 + 8

    def evaluated(*arguments, **variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            platform.run("eval", "--no-table", "-j", 1, *arguments)
        return compared("promptfoo:latest")

    paused = evaluated("--repeat", 2, PAUSE_AT="45")
    assert paused.pairs + paused.skipped["candidate_pending"] == rows > paused.pairs
    resumed = evaluated("--resume", FAIL="y")
    assert "candidate_pending" not in resumed.skipped and resumed.skipped["candidate_error"] == 4
    retried = evaluated("--retry-errors")
    assert (retried.pairs, retried.skipped) == (rows, {})
    assert evaluated("--filter-first-n", 1).skipped["candidate_pending"] > 0
