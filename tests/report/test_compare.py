import json
import shutil
from pathlib import Path

import pytest

from tests.report.runs import (
    FLIP,
    HOSTILE,
    INVALID,
    VERDICTS_FOR,
    WIN,
    pairs,
    recorded,
    text_of,
)
from tests.support.command import bothways


def compared(*runs):
    result = bothways("compare", *runs)
    assert result.exit_code == 0, result.output
    return result.output


def rows_of(output):
    return [
        line.split(",")[0].strip()
        for line in output.splitlines()
        if " against " in line and line.startswith("  2")
    ]


def dated(folder, day):
    path = Path(folder, "bias_report.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"created": f"2026-03-{day:02}T00:00:00Z"}))


def said(output):
    return " ".join(output.split())


def test_ids_files_and_folders_make_one_table_oldest_first():
    late = recorded(pairs(VERDICTS_FOR["fail"], "Late"), out=None)
    middle = recorded(pairs(VERDICTS_FOR["inconclusive"], "Middle"), out="a/deep", home="other-machine")
    early = recorded(pairs(VERDICTS_FOR["pass"], "Early"), out="b", home="third-machine")
    dated("a/deep", 2)
    dated("b", 1)
    output = compared(late.run, "a", "b/bias_report.json")
    assert rows_of(output) == [early.run, middle.run, late.run]
    assert "the win rate went from 83.3% to 16.7%" in said(output)
    assert ".........|....===o=.." in output
    assert "differ in" not in output
    assert all(len(line) <= 80 for line in output.splitlines() if "...." in line)
    assert text_of("compare.html").count('<svg class="rate"') == 3


def test_a_run_given_twice_is_shown_once():
    report = recorded(pairs([WIN] * 3), out="a")
    shutil.copytree("a", "b")
    output = compared(report.run, "a", "b", "latest")
    assert rows_of(output) == [report.run]
    assert said(output).count("was given more than once") == 1


def test_a_rerun_on_the_same_pairs_replaces_the_earlier_one_and_names_its_result():
    first = recorded(pairs(VERDICTS_FOR["fail"]), out="a")
    second = recorded(pairs(VERDICTS_FOR["pass"]), out="b")
    dated("a", 1)
    output = compared("b", "a")
    assert rows_of(output) == [second.run]
    assert f"Run {first.run} (python, fail, win rate 16.7%) is left out" in said(output)


def test_judges_stand_side_by_side_and_share_no_trend():
    recorded(pairs(VERDICTS_FOR["pass"]), "recorded:steady", out="a")
    recorded(pairs(VERDICTS_FOR["judge_unreliable"]), "recorded:leaning", out="b")
    output = compared("a", "b")
    assert "The runs differ in judge" in output
    assert "went from" not in output
    side_by_side = output.partition("Judges on the same pairs")[2].splitlines()[3:6:2]
    assert [line.split()[0] for line in side_by_side] == ["0.0%", "66.7%"]


def test_policies_are_kept_apart():
    recorded(pairs([WIN, FLIP]), out="a")
    bothways("report", "--policy", "unresolved", "--out", "b")
    output = compared("a", "b")
    assert len(rows_of(output)) == 2
    assert "The runs differ in policy" in output
    assert "had rules changed after judging" in output
    assert "went from" not in output


def test_runs_without_a_win_rate_or_with_hostile_names_are_shown():
    recorded(pairs([INVALID]), f"recorded:{HOSTILE}", out="a")
    recorded(pairs([INVALID], "Other"), f"recorded:{HOSTILE}", out="b")
    for folder in "ab":
        path = Path(folder, "bias_report.json")
        report = json.loads(path.read_text())
        report["candidate"]["name"] = "<img src=x>\x1b[2J"
        path.write_text(json.dumps(report))
    output = compared("a", "b")
    assert "n/a" in output
    assert r"<img src=x>\x1b[2J" in output
    assert "&lt;img src=x&gt;" in text_of("compare.html")
    assert "<img" not in text_of("compare.html")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.json", "Cannot read absent.json"),
        ("empty", "holds no bias_report.json"),
        ("out/pairs.jsonl", "is no report"),
        ("out/report.html", "is no report"),
        ("nosuchrun", "is no run"),
    ],
)
def test_bad_input_is_named_and_leaves_no_older_page(name, message):
    recorded(pairs([WIN]))
    compared("latest")
    Path("empty").mkdir()
    result = bothways("compare", "latest", name)
    assert (result.exit_code, message in result.output) == (2, True)
    assert not Path("out/compare.html").exists()


def test_an_incomplete_run_is_refused():
    bothways("run", "absent.jsonl", "--judge", "recorded")
    result = bothways("compare", "latest")
    assert (result.exit_code, "is incomplete" in result.output) == (3, True)
