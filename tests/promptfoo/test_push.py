"""The annotated copy, where Promptfoo is not installed."""

import shutil
from pathlib import Path
from statistics import fmean

import pytest

from tests.promptfoo.evals import cell, load, save
from tests.support.command import bothways, saved_report

COPY = Path("out/promptfoo_bothways.json")
JUDGE = "python:judge.py:judge"

pytestmark = pytest.mark.usefixtures("not_installed")


@pytest.fixture(autouse=True)
def judge():
    Path("judge.py").write_text(
        "def judge(task, a, b):\n    return 'A' if 'colour' in task or 'beta' in task or a > b else 'B'"
    )


def pushed(*arguments):
    result = bothways("run", *arguments, "--judge", JUDGE, "--push")
    assert result.exit_code == 1, result.output
    assert f"promptfoo import --force {COPY}" in result.output
    return load(COPY)


def without_bothways(value):
    if isinstance(value, list):
        return list(map(without_bothways, value))
    if isinstance(value, dict):
        added = [key for key in value if key.startswith("bothways") or key == "comment"]
        return {key: without_bothways(item) for key, item in value.items() if key not in added}
    return value


def test_both_columns_get_scores_and_nothing_else_moves(data):
    original = load(data / "two_prompts.json")
    copy = pushed(f"promptfoo:{data / 'two_prompts.json'}")
    assert copy["evalId"] == original["evalId"] + "-bothways"
    assert without_bothways(copy["results"]["results"]) == original["results"]["results"]
    for ours, theirs in zip(copy["results"]["prompts"], original["results"]["prompts"], strict=True):
        assert without_bothways(ours["metrics"]).items() >= theirs["metrics"].items()
    cells = {(each["testIdx"], each["promptIdx"]): each for each in copy["results"]["results"]}
    assert [cells[1, column]["namedScores"]["bothways_win"] for column in (0, 1)] == [0.5, 0.5]
    assert sorted(cells[0, column]["namedScores"]["bothways_win"] for column in (0, 1)) == [0, 1]
    assert cells[1, 0]["metadata"]["bothways_outcome"] == "flip_first"
    assert "Candidate in slot A: verdict A." in cells[1, 0]["gradingResult"]["comment"]
    assert "too_few" in copy["config"]["description"]


@pytest.mark.parametrize(
    "name",
    ["two_providers.jsonl", "two_providers.yaml", "two_providers.csv", "legacy_v2.json", "select_best.json"],
)
def test_every_format_gets_headers_that_equal_the_report(data, name):
    copy, report = pushed(f"promptfoo:{data / name}"), saved_report()
    for number, column in enumerate(copy["results"]["prompts"]):
        metrics = column["metrics"]
        shown = {
            name: total / metrics["namedScoreWeights"].get(name, 1)
            for name, total in metrics["namedScores"].items()
        }
        assert shown["bothways_win"] == pytest.approx(
            report["win_rate"] if number else 1 - report["win_rate"]
        )
        assert shown["bothways_flip"] == pytest.approx(report["flip_rate"])
        assert shown["bothways_slot_a_share"] == pytest.approx(report["slot_a_share"])
        passed = [each["success"] for each in copy["results"]["results"] if each["promptIdx"] == number]
        assert metrics["testPassCount"] == sum(passed)


def test_other_columns_are_kept_as_they_are(data):
    copy = pushed(f"promptfoo:{data / 'matrix_2x2.json'}", "--baseline", "3", "--candidate", "1")
    original = load(data / "matrix_2x2.json")["results"]
    labels = [each["label"] for each in copy["results"]["prompts"]]
    assert labels == ["terse", "candidate: verbose", "terse", "baseline: verbose"]
    assert copy["results"]["prompts"][2]["metrics"] == original["prompts"][2]["metrics"]
    assert {each["promptIdx"] for each in copy["results"]["results"] if each not in original["results"]} == {
        1,
        3,
    }


def test_before_and_after_become_two_columns(data):
    copy = pushed(f"promptfoo:{data / 'before.json'}", f"promptfoo:{data / 'after.json'}")
    assert [each["label"] for each in copy["results"]["prompts"]] == [
        "baseline: Old prompt: {{q}}",
        "candidate: New prompt: {{q}}",
    ]
    rows = {}
    for each in copy["results"]["results"]:
        rows.setdefault(each["testIdx"], {})[each["promptIdx"]] = each["vars"]["q"]
    assert [rows[at] for at in range(5)] == [
        {1: "added first"},
        *({0: word, 1: word} for word in ("gamma", "alpha", "beta")),
        {0: "removed later"},
    ]


def test_two_evals_with_equal_outputs_still_become_two_columns():
    sources = [save(name, [cell(0, 0, "same")]) for name in ("before.json", "after.json")]
    bothways("run", *sources, "--judge", JUDGE, "--push")
    assert [each["namedScores"] for each in load(COPY)["results"]["results"]] == [{"bothways_win": 0.5}] * 2


def test_a_baseline_from_elsewhere_leaves_one_column():
    Path("old.csv").write_text("input,output\nQuestion 0?,a\nQuestion 1?,z\n")
    copy = pushed("old.csv", save("new.json", [cell(test, 0, "m") for test in range(2)]))
    wins = [each["namedScores"]["bothways_win"] for each in copy["results"]["results"]]
    assert wins == [1, 0] and fmean(wins) == saved_report()["win_rate"]


def test_a_users_comment_and_half_an_emoji_survive():
    grading = {"pass": True, "score": 1, "comment": "Checked by Ana"}
    copy = pushed(save("e.json", [cell(0, at, f"{at} \ud83d", gradingResult=grading) for at in range(2)]))
    first = copy["results"]["results"][0]
    assert first["gradingResult"]["comment"].startswith("Checked by Ana\n\nOutcome")
    assert first["response"]["output"] == "0 \ud83d"


def test_a_key_in_an_old_config_is_not_copied():
    config = {"env": {"OPENAI_API_KEY": "sk-saved"}, "providers": [{"config": {"apiKey": "sk-saved"}}]}
    assert "sk-saved" not in str(pushed(save("e.json", [cell(0, 0, "a"), cell(0, 1, "b")], **config)))


def test_rows_that_an_early_stop_left_out_are_marked():
    cells = [cell(test, column, f"{column} {test}") for test in range(400) for column in range(2)]
    bothways("run", save("e.json", cells), "--judge", JUDGE, "--push", "--early-stop")
    outcomes = [each["metadata"]["bothways_outcome"] for each in load(COPY)["results"]["results"][1::2]]
    assert (
        0 < outcomes.count("candidate") == saved_report()["wins"] == 400 - outcomes.count("not_judged") < 400
    )


def test_a_dry_run_writes_nothing_and_a_changed_file_gets_no_scores(data):
    shutil.copyfile(data / "two_providers.json", "results.json")
    bothways("run", "promptfoo:results.json", "--judge", JUDGE)
    assert "3 scored rows" in bothways("push", "--dry-run").output
    shutil.copyfile(data / "two_prompts.json", "results.json")
    result = bothways("push")
    assert result.exit_code == 2 and "no longer holds the outputs" in result.output
    assert not COPY.exists()


def test_a_copy_is_not_annotated_again(data):
    pushed(f"promptfoo:{data / 'two_providers.json'}")
    result = bothways("run", f"promptfoo:{COPY}", "--judge", JUDGE, "--push")
    assert result.exit_code == 2 and load(data / "two_providers.json")["evalId"] in result.output


def wins_by_column(copy):
    found = {}
    for each in copy["results"]["results"]:
        if "bothways_win" in each["namedScores"]:
            found.setdefault(each["promptIdx"], []).append(each["namedScores"]["bothways_win"])
    return found


def four_columns():
    return save("e.json", [cell(test, at, output) for test in range(2) for at, output in enumerate("mazq")])


def test_all_candidates_are_in_one_copy():
    copy = pushed(four_columns(), "--baseline", "0", "--candidate", "1", "--candidate", "2")
    assert wins_by_column(copy) == {1: [0, 0], 2: [1, 1]}
    roles = [each["label"].partition(":")[0] for each in copy["results"]["prompts"]]
    assert roles[:3] == ["baseline", "candidate", "candidate"]


def test_a_push_for_one_candidate_keeps_the_scores_of_another_until_the_outputs_change():
    pushed(four_columns(), "--baseline", "0", "--candidate", "1")
    copy = pushed(four_columns(), "--baseline", "0", "--candidate", "2")
    assert wins_by_column(copy) == {1: [0, 0], 2: [1, 1]}
    assert copy["results"]["prompts"][1]["metrics"]["namedScoresCount"]["bothways_win"] == 2
    retried = save("e.json", [cell(0, at, output) for at, output in enumerate("mazq")])
    assert wins_by_column(pushed(retried, "--baseline", "0", "--candidate", "2")) == {0: [0], 2: [1]}


def test_candidates_in_different_evals_each_get_a_copy():
    pushed(*(save(f"{output}.json", [cell(0, 0, output)]) for output in "maz"))
    assert wins_by_column(load(COPY)) == {0: [1], 1: [0]}
    assert wins_by_column(load(COPY.with_stem("promptfoo_bothways_2"))) == {0: [0], 1: [1]}
