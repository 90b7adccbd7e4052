"""No pass rests on a criterion that was not really judged."""

from pathlib import Path

import pytest

import bothways
from tests.core.helpers import PASSING
from tests.support import command
from tests.support.judge_server import judge_server
from tests.support.pairs import scripted, write_rows


def by_context(task, a, b, criteria, a_context, b_context):
    return dict.fromkeys(criteria, "A" if a_context == a else "B")


def by_script(task, a, b, criteria):
    return dict.fromkeys(criteria, scripted(task, a, b))


def retrieved(**contexts):
    return [{"input": f"Question {n}", "baseline": "Yes", "candidate": "Yes", **contexts} for n in range(60)]


def test_an_equal_answer_is_judged_against_each_sides_own_context():
    pairs = retrieved(baseline_context="Yes", candidate_context="No")
    report = bothways.compare(pairs, judge=by_context, criteria=["faithfulness"])
    assert (report.identical, report.losses, report.gate.decision) == (0, 60, "fail")
    assert bothways.compare(pairs, judge=scripted).identical == 60


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        (retrieved(baseline_context="Yes", candidate_context=None), "candidate has a context in 0 of 60"),
        (retrieved(context="Yes")[:1] + retrieved(context=None)[1:], "baseline has a context in 1 of 60"),
    ],
)
def test_faithfulness_needs_most_contexts_of_both_variants(pairs, words):
    with pytest.raises(bothways.InputError, match=words):
        bothways.compare(pairs, judge=by_context, criteria=["faithfulness"])


def test_plain_labels_are_not_spent_on_a_criterion_that_is_not_gated():
    criteria = {"tone": {"gated": False}, "safety": {}}
    with pytest.raises(bothways.InputError, match="gated criterion first"):
        bothways.compare([row | {"label": "baseline"} for row in PASSING], judge=by_script, criteria=criteria)
    named = [row | {"tone_label": "baseline"} for row in PASSING]
    assert bothways.compare(named, judge=by_script, criteria=dict(reversed(criteria.items()))).passed


def test_the_latest_pass_does_not_cover_a_criterion_added_since():
    report = bothways.compare(PASSING, judge=by_script, criteria=["tone"])
    Path("bothways.toml").write_text('criteria = ["tone", "safety"]')
    refused = command.bothways("gate")
    assert (refused.exit_code, "'safety'" in refused.output) == (2, True)
    assert command.bothways("gate", report.run).exit_code == 0


def test_the_table_of_candidates_names_the_criterion_that_failed():
    answers = {"base": "xx", "long": "xxx", "longer": "xxxx"}
    made = [
        {"input": f"q{n}", "variant": name, "output": text}
        for name, text in answers.items()
        for n in range(60)
    ]

    def judge(task, a, b):
        return {"tone": "A" if len(a) > len(b) else "B", "safety": "B" if len(a) > len(b) else "A"}

    choice = "--baseline base --candidate long --candidate longer --criterion tone --criterion safety"
    with judge_server(judge):
        result = command.bothways("run", write_rows(made), "--judge", "openai:any", *choice.split())
    row = result.output.partition("2. longer")[2]
    assert ("fail on safety" in row, "100.0%" in row) == (True, False)
