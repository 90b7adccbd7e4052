"""Every format says who was compared, and shows what the decision rests on."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bothways.report.document import compose
from tests.report.runs import (
    FLIP,
    LOSS,
    TIE,
    VERDICTS_FOR,
    WIN,
    listed_pairs,
    pairs,
    recorded,
    saved,
    text_of,
)
from tests.support.command import bothways, saved_report


def outputs(name, answer, variant=None):
    rows = [{"input": f"Question {n}", "output": f"{answer} {n}"} for n in range(60)]
    return saved([row | {"variant": variant} if variant else row for row in rows], name)


@pytest.fixture
def judge():
    Path("judge.py").write_text("def new(task, a, b):\n    return 'A' if a.startswith('new') else 'B'\n")
    return "--judge", "python:judge.py:new"


def decision_line(output):
    return next(line for line in output.splitlines() if line.startswith("Decision: "))


def test_the_decision_line_names_both_variants(judge):
    output = bothways("run", outputs("v1.jsonl", "old"), outputs("v2.jsonl", "new"), *judge).output
    line = "Decision: pass. Candidate 'v2.jsonl' against baseline 'v1.jsonl'."
    assert decision_line(output) == decision_line(bothways("gate").output) == line


def test_equal_names_come_with_their_sources(judge):
    sources = outputs("main.jsonl", "old", "bot"), outputs("branch.jsonl", "new", "bot")
    line = decision_line(bothways("run", *sources, *judge).output)
    assert line == "Decision: pass. Candidate 'bot' (branch.jsonl) against baseline 'bot' (main.jsonl)."


def test_the_terminal_names_a_blocking_category():
    rows = pairs([WIN, WIN, LOSS] * 100, "Any") + pairs([LOSS] * 28, category="refunds")
    output = bothways("run", saved(rows), "--judge", "recorded").output
    assert "refunds" in output.partition("Decision: fail")[2]


def test_the_figure_that_decided_is_shown_where_it_is_not_the_win_rate():
    report = recorded(pairs([WIN] * 80 + [FLIP] * 20), policy="worst-case")
    assert report.win_rate == 1
    for text in (
        bothways("gate").output,
        bothways("report", "--format", "markdown").output,
        text_of("report.md"),
    ):
        assert "The decision rests on 80.0%" in text


def test_a_pass_says_that_it_was_refused_before():
    rows = pairs([WIN] * 80 + [FLIP] * 20)
    refused = recorded(rows)
    recorded(rows, max_flip_rate=0.3)
    for text in (text_of("report.md"), text_of("report.junit.xml"), bothways("gate").output):
        assert f"refused before, in 1 earlier run: {refused.run}" in text


def test_a_failed_rate_never_looks_equal_to_its_limit():
    checks = compose(recorded(pairs([FLIP] * 301 + [TIE] * 1699))).checks
    (flips,) = (check for check in checks if check.name == "flip_rate")
    assert (flips.result, flips.figures[0][:6], flips.figures[1]) == ("fail", "15.05%", "allowed up to 15.0%")


def test_the_users_own_columns_are_listed_and_kept():
    recorded(pairs([WIN], ticket={"queue": 7}, owner="=Ann"))
    assert "The judge did not see these columns: ticket, owner." in text_of("report.md")
    assert (listed_pairs()[0]["ticket"], listed_pairs()[0]["owner"]) == ({"queue": 7}, "=Ann")
    header, row = text_of("report.csv").splitlines()
    assert header.endswith('"ticket","owner"')
    assert row.endswith('"{""queue"":7}","\'=Ann"')


@pytest.mark.parametrize("decision", ["pass", "fail"])
def test_gate_prints_json_and_still_exits_by_the_decision(decision):
    recorded(pairs(VERDICTS_FOR[decision], category="日本"))
    result = bothways("gate", "--json")
    assert (json.loads(result.output), result.exit_code) == (saved_report(), int(decision != "pass"))


def test_a_name_outside_the_terminals_encoding_is_spelt_out():
    command = [sys.executable, "-m", "bothways", "run", saved(pairs([WIN] * 60)), "--judge", "recorded:日本"]
    result = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert (result.returncode, rb"recorded:\u65e5\u672c" in result.stdout) == (0, True)


def test_several_candidates_get_one_table_and_one_decision(judge):
    sources = outputs("v1.jsonl", "mid"), outputs("v2.jsonl", "new"), outputs("v3.jsonl", "old")
    output = bothways("run", *sources, *judge, "--format", "markdown").output
    line = "Decision: judge_unreliable. 1 of the 2 candidates passed, and each must."
    assert output.endswith(f"{line}\n")
    assert "Total: 240 judge calls" in output
    assert text_of("report.md").startswith(f"## {line}")
    assert "| 1\\. v2.jsonl | 100.0%" in text_of("report.md")
