import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.report.names import short_names
from tests.report.runs import (
    FLIP,
    HOSTILE,
    INVALID,
    VERDICTS_FOR,
    WIN,
    pairs,
    prefers_new,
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


def dated(folder, day, **more):
    path = Path(folder, "bias_report.json")
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"created": f"2026-03-{day:02}T00:00:00Z"} | more)
    )


def said(output):
    return " ".join(output.split())


def test_ids_files_and_folders_make_one_table_oldest_first():
    late = recorded(pairs(VERDICTS_FOR["fail"], candidate="Late"), out=None)
    middle = recorded(
        pairs(VERDICTS_FOR["inconclusive"], candidate="Middle"), out="a/deep", home="other-machine"
    )
    early = recorded(pairs(VERDICTS_FOR["pass"], candidate="Early"), out="b", home="third-machine")
    dated("a/deep", 2)
    dated("b", 1)
    output = compared(late.run, "a", "b/bias_report.json")
    assert rows_of(output) == [early.run, middle.run, late.run]
    assert "the win rate went from 83.3% to 16.7%" in said(output)
    assert ".........|....===o=.." in output
    assert "differ in" not in output
    assert all(len(line) <= 80 for line in output.splitlines() if "...." in line)
    assert text_of("compare.html").count('<svg class="rate"') == 3
    links = re.findall(r'<a href="([^"]+)"', text_of("compare.html"))
    assert all(run.run in text_of(link) for run, link in zip((early, middle, late), links, strict=True))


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
        ("out/pairs.jsonl", "cannot be read as a report"),
        ("out/report.html", "cannot be read as a report"),
        ("nosuchrun", "has no run"),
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


def test_unrelated_suites_make_no_trend():
    for day, suite in enumerate("abc", 1):
        recorded(pairs([WIN] * 3, suite), out=suite)
        dated(suite, day)
    assert "went from" not in compared("a", "b", "c")


def test_rival_candidates_keep_their_names_and_each_gets_its_own_trend():
    def night(day):
        for number in (1, 2):
            name = f"support-bot/gpt-4o-mini-2024-07-18/prompt-v{number}/temperature-0.2"
            recorded(pairs([WIN] * 3, candidate=f"{name} {day}"), out=f"nights/{day}/{number}")
            dated(f"nights/{day}/{number}", day, candidate={"name": name, "platform": "files", "source": "x"})
        return said(compared("nights"))

    first = night(1)
    assert ("prompt-v1" in first, "prompt-v2" in first, "went from" in first) == (True, True, False)
    assert night(2).count("Over 2 runs of") == 2


@given(
    st.text("ab/-", max_size=60),
    st.lists(st.text("ab/-", max_size=60), min_size=1),
    st.text("ab/-", max_size=60),
)
def test_shortened_names_stay_different(start, middles, end):
    names = [start + middle + end for middle in middles]
    assert len(set(short_names(names))) == len(set(names))


def test_each_criterion_has_a_row():
    def judge(task, a, b, criteria):
        return {"tone": prefers_new(task, a, b), "safety": prefers_new(task, b, a)}

    recorded(pairs([WIN] * 60), judge, criteria={"tone": "Kinder?", "safety": "Safer?"})
    assert re.search(r"criterion tone .* pass criterion safety.* fail", said(compared("out")))
    assert "criterion safety" in text_of("compare.html")


def test_judges_side_by_side_name_the_criterion_of_each_figure():
    def judge(task, a, b, criteria):
        return {"tone": prefers_new(task, a, b), "safety": prefers_new(task, b, a)}

    for version in "ab":
        criteria = {"tone": "Kinder?", "safety": "Safer?"}
        recorded(pairs([WIN] * 60), judge, criteria=criteria, judge_version=version, out=version)
    table = said(compared("a", "b")).partition("Judges on the same pairs")[2]
    assert (
        re.findall(r"on (\w+): (\w+) .*?n/a ([\d.]+%)", table)
        == [("tone", "pass", "100.0%"), ("safety", "fail", "0.0%")] * 2
    )
