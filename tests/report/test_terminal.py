import re
from pathlib import Path

import pytest

from bothways.pipeline import stored_run
from bothways.report.markdown import markdown
from bothways.report.terminal import print_report
from tests.report.runs import (
    FLIP,
    INVALID,
    LOSS,
    TIE,
    VERDICTS_FOR,
    WIN,
    hostile_pairs,
    listed_pairs,
    pairs,
    prefers_new,
    recorded,
)
from tests.support.command import bothways
from tests.support.judge_server import judge_server
from tests.support.paths import ROOT


@pytest.fixture
def shown(capsys):
    def show(report):
        print_report(report)
        return " ".join(capsys.readouterr().out.split())

    return show


def screen(capsys, monkeypatch, report):
    monkeypatch.setenv("COLUMNS", "80")
    print_report(report, Path("out"))
    return capsys.readouterr().out.splitlines()


@pytest.mark.parametrize("decision", VERDICTS_FOR)
def test_each_decision_fits_one_screen_in_the_reading_order(decision, capsys, monkeypatch):
    lines = screen(capsys, monkeypatch, recorded(pairs(VERDICTS_FOR[decision])))
    assert len(lines) <= 23
    assert max(map(len, lines)) <= 80
    steps = (
        "be trusted",
        "wins",
        "95% interval",
        "one order alone",
        f"Decision: {decision}",
        "Next:",
        "Reports: out",
    )
    places = ["\n".join(lines).index(step) for step in steps]
    assert places == sorted(places)


@pytest.mark.parametrize("judge", ["leans_on_position", "checks_facts"])
def test_the_demo_fits_one_screen_and_names_the_baseline(judge, capsys, monkeypatch):
    demo = ROOT / "examples" / "demo"
    report = recorded(f"promptfoo:{demo}/results.json", f"python:{demo}/judges.py:{judge}")
    lines = screen(capsys, monkeypatch, report)
    assert len(lines) <= 23
    assert lines[0] == "The candidate 'rewritten' against the baseline 'current'"


@pytest.mark.parametrize(
    ("verdicts", "answer"),
    [
        (VERDICTS_FOR["pass"], "Yes."),
        (VERDICTS_FOR["fail"], "Yes."),
        (VERDICTS_FOR["judge_unreliable"], "No."),
        (VERDICTS_FOR["too_few"], "Too few cases to say."),
        ([TIE] * 60, "Not shown yet."),
    ],
)
def test_the_judge_is_called_trusted_only_when_it_passed(verdicts, answer, shown):
    assert f"Can this judge be trusted? {answer}" in shown(recorded(pairs(verdicts)))


def test_a_judge_that_played_no_part_is_not_vouched_for(shown):
    same = [{"input": f"q{number}", "baseline": "x", "candidate": "x"} for number in range(200)]
    text = shown(recorded(same + pairs([FLIP])))
    assert "trusted? It does not matter here." in text
    assert "201 cases, 1 pair, 2 presentations, 200 more identical." in text


def test_an_audit_does_not_release_the_candidate(shown):
    text = shown(recorded(pairs(VERDICTS_FOR["fail"]), release="none"))
    assert "Decision: pass. The judge is sound; who won was not gated." in text


def test_it_shows_what_was_left_out_and_why(shown):
    missing = {"input": "Unanswered", "baseline": "old", "candidate": None}
    rows = [*pairs([WIN, LOSS, LOSS, FLIP, INVALID], baseline="old Zeta-9"), missing]
    text = shown(recorded(rows, policy="consistent-only", mask=["Zeta-9"]))
    for sentence in (
        "1 win, 3 losses, 0 ties, 1 unresolved, 1 excluded.",
        "Skipped 2 outputs: 1 where the candidate gave no output, 1 with no usable counterpart.",
        "The gate counts 1 missing candidate output as lost.",
        "Masked 5 model or provider names",
        'One invalid reply: "first reason 4"',
        "limits are placeholders",
    ):
        assert sentence in text


def test_it_names_pairs_that_were_too_long_and_shows_the_spending(shown):
    rows = pairs([WIN] * 2)
    rows[1]["baseline"] = "long " * 5000
    with judge_server(prefers_new, context=10_000):
        report = recorded(rows, "openai:any", price=(100, 200))
    text = shown(report)
    assert "1 pair too long for the judge's context, so invalid: p1." in text
    sent, received = report.usage.input_tokens, report.usage.output_tokens
    assert f"{sent} tokens in, {received} out; ${(100 * sent + 200 * received) / 1e6:.4f}." in text


def test_it_says_when_rules_were_changed_after_judging():
    recorded(pairs(VERDICTS_FOR["pass"]))
    assert (
        "changed after judging: policy: tie -> unresolved"
        in bothways("report", "--policy", "unresolved").output
    )


def test_it_says_that_a_run_stopped_early(shown):
    report = recorded(pairs([FLIP] * 300), early_stop=True)
    assert f"Stopped early, after {report.cases} of 300 cases" in shown(report)


def test_single_order_pairs_stand_apart(shown):
    recorded(pairs([WIN] * 100, "Earlier"), prefers_new, judge_version="1")
    text = shown(recorded(pairs([WIN] * 130), prefers_new, judge_version="1", swap_sample=100))
    assert "Candidate: 100 wins" in text
    assert "counted apart: 30 for the candidate, 0 for the baseline" in text


def test_labels_and_repeats_get_a_line_each(shown):
    text = shown(recorded(pairs([WIN] * 60, label="candidate"), prefers_new, repeats=2))
    assert re.search(r"It agrees with 100.0% \(.*?\) of 60 labels", text)
    assert "Over 2 repeats, noise flips 0.0% of pairs" in text
    assert "Human-corrected win rate 100.0%" in text


def test_markup_and_escapes_stay_text(shown):
    text = shown(recorded(hostile_pairs(), "recorded:[red]rich[/red] \x1b[2J\x07\u202e"))
    assert r"[red]rich[/red] \x1b[2J\x07\u202e" in text
    assert text.isprintable()


def test_a_panel_shows_each_members_votes(shown):
    def first(task, a, b):
        return "A"

    def last(task, a, b):
        return prefers_new(task, a, b)

    text = shown(recorded(pairs([WIN] * 60), [prefers_new, first, last]))
    assert "python:first 120/0/0 50.0% 100.0% 100.0%" in text
    # It was asked only where the other two disagreed.
    assert "python:last 0/60/0 100.0% n/a n/a" in text
    votes = [
        (each["judge"], each["verdict"])
        for each in listed_pairs()[0]["panel"]
        if each["order"] == "baseline_first"
    ]
    assert votes == [("python:prefers_new", "B"), ("python:first", "A"), ("python:last", "B")]


def test_it_says_that_people_decided_and_where_they_disagree(shown):
    recorded(pairs([FLIP] * 60, category="refunds"))
    with stored_run("latest", {}) as (view, _):
        keys = [pair.key for pair in view.every_pair]
        view.store.labels.save(dict.fromkeys(keys, "candidate"), "sample", "ann")
        view.store.labels.save({keys[0]: "baseline", keys[1]: "candidate"}, "sample", "bo")
    with stored_run("latest", {}) as (view, _):
        text = shown(view.report)
    assert "trusted? It does not matter here: people decided." in text
    assert "Reviewers disagree on 1 of the 2 pairs that several labelled." in text
    assert "| refunds | 1 |" in markdown(view.report)


def test_pairs_that_labels_settled_are_not_called_unresolved(shown):
    text = shown(recorded(pairs([WIN] * 50 + [FLIP] * 5, label="candidate"), policy="review"))
    assert "Labels settled 5 of the 5 flipped and unstable pairs." in text
    assert "unresolved" not in text
