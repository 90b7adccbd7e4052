import json
from pathlib import Path

import pytest

from tests.report.runs import FLIP, LOSS, WIN, listed_pairs, pairs, recorded, text_of
from tests.support.command import bothways, saved_report
from tests.support.judge_server import judge_server

PLANTED = {"date": "Gives a wrong date", "rude": "Is rude", "source": "Cites its source"}


def with_reasons(verdicts, reason, task):
    return pairs(verdicts, task, raw_candidate_first=reason, raw_baseline_first=reason)


ROWS = [
    *with_reasons([LOSS] * 70, "The date is off.", "Dates"),
    *with_reasons([LOSS] * 31, "One answer is rude.", "Manners"),
    *with_reasons([LOSS] * 9, "Hard to say why.", "Other"),
    *with_reasons([LOSS] * 2, "", "Silent"),
    *with_reasons([WIN] * 25, "It names a source.", "Sources"),
    *with_reasons([FLIP] * 3, "The date is off.", "Flipped"),
]
for number, row in enumerate(ROWS):
    # Equal batches would share one call.
    row["raw_candidate_first"] = row["raw_candidate_first"] and f"{row['raw_candidate_first']} ({number})"


def sorts_by_word(prompt, _a, _b):
    asked = json.loads(prompt)
    if "themes" not in asked:
        found = [
            title for word, title in PLANTED.items() if any(word in each["text"] for each in asked["reasons"])
        ]
        return json.dumps({"themes": [*found, "Fits nothing"]})
    numbers = {title: int(number) for number, title in asked["themes"].items()}
    chosen = {
        each["id"]: next((numbers[title] for word, title in PLANTED.items() if word in each["text"]), 0)
        for each in asked["reasons"]
    }
    return f"<think>{{hm}}</think>```json\n{json.dumps(chosen | {999: 1})}\n```"


def explain(*arguments):
    return bothways("explain", "--judge", "openai:any", *arguments)


def counts():
    return [
        ({theme["title"]: theme["count"] for theme in group["themes"]}, group["unmatched"])
        for group in saved_report()["themes"]["groups"]
    ]


def test_planted_themes_are_counted_exactly_and_shown_everywhere():
    before = recorded(ROWS)
    with judge_server(sorts_by_word) as server:
        result = explain()
    assert result.exit_code == 0
    assert counts() == [({"Gives a wrong date": 70, "Is rude": 31}, 11), ({"Cites its source": 25}, 0)]
    assert len(server.requests) < before.presentations / 10
    assert {row["input"].split()[0] for row in listed_pairs() if row["theme"] == "Is rude"} == {"Manners"}
    assert saved_report()["gate"] == before.gate.model_dump(mode="json")
    for text in (result.output, text_of("report.md"), text_of("report.html"), bothways("report").output):
        assert "Gives a wrong date" in text
        assert "model-written" in text


def test_a_dry_run_prices_the_calls_and_a_second_run_makes_none():
    recorded(ROWS)
    with judge_server(sorts_by_word) as server:
        rehearsed = explain("--dry-run", "--set", "price=[1, 2]").output
        assert (server.requests, saved_report()["themes"]) == ([], None)
        explain()
        calls = len(server.requests)
        explain()
        assert len(server.requests) == calls
        assert "0 judge calls" in explain("--dry-run").output
    assert f"{calls} judge calls" in rehearsed
    assert "$0.0" in rehearsed


def test_an_interrupted_explanation_is_continued():
    recorded(ROWS)
    with judge_server(sorts_by_word) as server:
        stopped = explain("--max-calls", 3)
        assert (stopped.exit_code, saved_report()["themes"]) == (3, None)
        assert explain().exit_code == 0
    assert len(server.requests) == 8


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("The the the", 'The model named no theme for the losses. It wrote: "The the the"'),
        ('{"themes": ["first title", 7, "..."]}', "named no theme"),
        ('{"themes": ["Is rude"], "1": 1, "2": 9}', "could not be read for 105 of the 112 losses"),
    ],
)
def test_nonsense_gives_no_themes(reply, said):
    recorded(ROWS)
    with judge_server(lambda *_: reply):
        output = " ".join(explain().output.split())
    assert "No themes were found" in output
    assert said in output
    assert counts() == [({}, 112), ({}, 25)]


def test_the_runs_own_judge_explains_but_never_at_another_address():
    def model(prompt, a, b):
        return (
            f"The date is off. [[{'A' if a.startswith('old') else 'B'}]]"
            if a
            else sorts_by_word(prompt, a, b)
        )

    with judge_server(model):
        recorded(pairs([LOSS] * 60), "openai:any")
        assert bothways("explain").exit_code == 0
    assert counts()[0] == ({"Gives a wrong date": 60}, 0)
    with judge_server(model) as elsewhere:
        assert "now leads to" in bothways("explain").output
    assert not elsewhere.requests


@pytest.mark.parametrize(
    ("rows", "arguments", "said"),
    [
        (ROWS, (), "Name a model with --judge"),
        (ROWS, ("--criterion", "tone"), "has no criterion 'tone'"),
        (ROWS[:5], (), "too few for themes"),
        (with_reasons([LOSS] * 60, "A", "Bare"), (), "gave no reasons"),
    ],
)
def test_what_cannot_be_explained_is_refused_and_the_report_stays(rows, arguments, said):
    recorded(rows)
    result = bothways("explain", *arguments)
    assert (result.exit_code, said in result.output) == (2, True)
    assert Path("out/bias_report.json").exists()
