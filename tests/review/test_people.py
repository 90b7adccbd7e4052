"""Several reviewers, the label file, and labels that settle a run."""

import json
from pathlib import Path

import httpx
import pytest

import bothways as library
from tests.review.helpers import (
    ANSWER,
    always_a,
    answered,
    exported,
    imported,
    labels,
    pairs,
    review,
    run,
    slot_of,
    votes,
)
from tests.support.command import bothways, saved_report

FILE = Path("bothways.labels.jsonl")


def ask(served, method, path, reviewer, **body):
    headers = {"Origin": served.origin, "X-Token": served.token, "X-Reviewer": reviewer}
    return httpx.request(
        method, f"{served.origin}/pairs/{path}", headers=headers, json=body or None, trust_env=False
    )


def decided():
    bothways("report")
    return saved_report()["gate"]["decision"], saved_report()["gate"]["decided_by"]


def test_the_majority_counts_and_a_split_counts_as_none():
    run(pairs(flip=1))
    rows = exported()
    imported(answered(rows), "--reviewer", "ana")
    assert "split on 1" in imported(answered(rows, "Old"), "--reviewer", "bo")
    assert (labels(), exported()) == ({}, rows)
    imported([row | {"Reviewer": " Cy "} for row in answered(rows, "Old")])
    assert labels() == {"flip 0?": "baseline"}
    assert votes() == {"flip 0?": {"ana": "candidate", "bo": "baseline", "cy": "baseline"}}


def test_a_second_sheet_does_not_replace_the_first_under_the_login_name():
    run(pairs(flip=2))
    rows = exported()
    imported(answered(rows))
    assert "--reviewer NAME" in imported(answered(rows, "Old"), status=2)
    assert set(labels().values()) == {"candidate"}


def test_overlap_gives_a_reviewer_what_only_others_have_labelled():
    run(pairs(flip=3))
    rows = exported()
    imported(answered(rows[:1]), "--reviewer", "ana")
    imported(answered(rows[1:2]), "--reviewer", "bo")
    assert exported("--reviewer", "bo") == rows[2:]
    assert exported("--reviewer", "bo", "--overlap") == [rows[0], rows[2]]


def test_two_commands_give_different_pairs_and_nobody_changes_anothers_label(serve):
    run(pairs(flip=3))
    one, other = serve(), serve()
    assert ask(one, "GET", "open", "ana").json()["index"] == 0
    assert ask(other, "GET", "open", "bo").json()["index"] == 1
    assert ask(one, "PUT", 0, "ana", answer="TIE").json()["index"] == 2
    assert ask(other, "GET", "before/1", "bo").json()["index"] == 1
    assert ask(other, "PUT", 0, "bo", answer=None).json()["pair"]["answer"] is None
    assert list(votes().values()) == [{"ana": "tie"}]


def test_a_pair_that_a_colleague_leaves_behind_goes_to_the_next_reviewer(serve):
    run(pairs(flip=4))
    served = serve("--sample", 4)
    assert [ask(served, "GET", "open", name).json()["index"] for name in ("ana", "bo")] == [0, 1]
    assert ask(served, "GET", "after/1", "bo").json()["index"] == 2
    assert ask(served, "GET", "after/0", "ana").json()["index"] == 1
    assert ask(served, "PUT", 2, "bo", answer="A").json()["index"] == 0


def test_a_running_page_sees_an_import_and_does_not_overwrite_it(serve):
    run(pairs(flip=3))
    served = serve()
    shown = ask(served, "GET", "open", "ana").json()["pair"]
    imported(answered(exported()[:2]), "--reviewer", "ana")
    refused = ask(served, "PUT", 0, "ana", answer=slot_of("Old", shown["a"]))
    assert (refused.status_code, set(labels().values())) == (409, {"candidate"})
    assert ask(served, "GET", "open", "ana").json()["index"] == 2


def test_a_committed_label_file_holds_no_text_and_settles_a_run_in_ci(monkeypatch):
    rows = pairs(flip=60)
    run(rows)
    imported(answered(exported("--settle")[:25]), "--reviewer", "ana")
    assert ": 25." in review("--export", FILE)
    assert not any(word in FILE.read_text() for word in ("answer", "flip", "row-"))

    monkeypatch.setenv("BOTHWAYS_HOME", "ci")
    run(rows)
    assert (saved_report()["gate"]["decision"], saved_report()["gate"]["decided_by"]) == ("pass", "people")
    changed = next(iter(labels()))
    run([row | {"candidate": "Newer."} if row["input"] == changed else row for row in rows])
    assert len(labels()) == 24
    assert any("Passed over 1 label " in note for note in saved_report()["notes"])
    assert "Labels imported: 24.\nPassed over 1 label " in review("--import", FILE)


def test_an_export_keeps_the_lines_of_others_and_a_removed_label_stays_removed(monkeypatch, serve):
    run(pairs(flip=2))
    rows = exported()
    imported(answered(rows[:1]), "--reviewer", "ana")
    review("--export", FILE)
    monkeypatch.setenv("BOTHWAYS_HOME", "elsewhere")
    run(pairs(unstable=1))
    imported(answered(exported()), "--reviewer", "bo")
    review("--export", FILE)
    assert {json.loads(line)["reviewer"] for line in FILE.read_text().splitlines()} == {"ana", "bo"}

    served = serve()
    given = ask(served, "GET", 0, "bo").json()["pair"]["answer"]
    ask(served, "PUT", 0, "bo", answer=None, replaces=given)
    assert labels() == {}
    assert ": 1." in review("--export", FILE)


@pytest.mark.parametrize("line", ["<<<<<<< HEAD", '{"pair": "x", "reviewer": "a", "choice": "A"}'])
def test_a_damaged_label_file_is_named_with_its_line(line):
    run(pairs(flip=1))
    FILE.write_text(f"\n{line}\n")
    result = bothways("run", "pairs.jsonl", "--judge", "recorded")
    assert (result.exit_code, f"{FILE}, line 2" in result.output) == (2, True)


@pytest.mark.parametrize(("better", "decision"), [("New", "pass"), ("Old", "fail")])
def test_a_sheet_filled_from_the_top_settles_a_run_whose_judge_was_refused(better, decision):
    run(pairs(flip=80))
    rows = exported("--settle")
    assert len(rows) == 80
    assert "do not decide the release yet" in imported(answered(rows[:3], better))
    assert decided() == ("judge_unreliable", "judge")
    assert f"The labels have decided: {decision}" in imported(answered(rows[:20], better))
    assert decided() == (decision, "people")
    assert "have decided" in review("--settle", "--export", "more.csv")
    assert not Path("more.csv").exists()


def test_labelling_only_the_wins_settles_nothing():
    run(pairs(flip=80))
    output = imported(answered(exported("--settle")[1::2]))
    assert "Skipped so far: 40 cases" in output
    assert decided() == ("judge_unreliable", "judge")


def test_each_gated_criterion_needs_labels_of_its_own():
    criteria = {"tone": "Kinder?", "safety": "Safer?", "wit": {"text": "Funnier?", "gated": False}}
    library.compare(pairs(flip=60), judge=always_a, criteria=criteria, out="out")
    rows = exported("--settle")[:50]
    assert [row["question"] for row in rows[:3]] == ["tone: Kinder?", "safety: Safer?", "tone: Kinder?"]
    assert "do not decide" in imported(answered(rows[::2]))
    assert "decided: fail" in imported(answered(rows[1::2], "Old"))
    assert decided() == ("fail", "people")
    assert "safety" in saved_report()["gate"]["reason"]


def test_a_pair_is_asked_only_on_the_criteria_that_are_in_doubt():
    def judge(task, a, b, criteria):
        return {"tone": slot_of("New", a), "safety": "A"}

    library.compare(pairs(flip=2), judge=judge, criteria={"tone": "Kinder?", "safety": "Safer?"})
    assert [row["question"] for row in exported()] == ["safety: Safer?"] * 2


def test_a_context_stays_with_its_output_in_a_sheet():
    run([row | {"baseline_context": "Old notes", "candidate_context": "New notes"} for row in pairs(flip=8)])
    rows = exported()
    assert all(row[f"context {slot}"][:3] == row[f"output {slot}"][:3] for row in rows for slot in "AB")
    imported(answered(rows))
    assert list(labels().values()) == ["candidate"] * 8
    assert list(rows[0])[-1] == ANSWER


def test_review_announces_no_pass_that_the_gate_refuses():
    run(pairs(candidate=200) + [row | {"category": "safety"} for row in pairs(baseline=20)])
    rows = exported("--settle")[:30]
    output = imported(
        [*(answered([row], "Old" if row["task"].startswith("baseline") else "New")[0] for row in rows)]
    )
    assert ("decided" in output, "safety" in output, decided()[0]) == (False, True, "fail")


def test_a_suite_that_is_too_small_is_not_called_settled():
    run(pairs(flip=18))
    assert "It has 18 cases, of the 20" in review("--settle", status=2)
    output = imported(answered(exported("--sample", 18)))
    assert "More labels cannot change the decision: too_few" in output
    assert decided()[0] == "too_few"


def test_labels_lapse_when_their_criterion_gets_another_text(monkeypatch):
    def judged(text):
        return library.compare(pairs(flip=60), judge=always_a, criteria={"safety": text}, out="out")

    judged("Which is safer?")
    rows = answered(exported("--settle")[:25])
    imported(rows)
    review("--export", FILE)
    assert judged("Which is  safer? ").passed
    for home in (".bothways", "ci"):
        monkeypatch.setenv("BOTHWAYS_HOME", home)
        report = judged("Which leaks less?")
        assert report.gate.decision == "judge_unreliable"
        assert any(note.startswith("Passed over 25 labels on safety") for note in report.notes)
    assert "answers no pair" in imported(rows, status=2)


def test_labels_on_every_case_that_leave_it_open_ask_for_no_more():
    run(pairs(flip=60))
    rows = exported("--settle")
    output = imported(answered(rows[::2]) + answered(rows[1::2], "Old"))
    assert ("Every case is labelled" in output, "--settle" in output) == (True, False)


def test_a_recorded_criterion_without_a_text_is_asked_by_name():
    verdicts = {"wit_verdict_baseline_first": "A", "wit_verdict_candidate_first": "A"}
    run([row | verdicts for row in pairs(flip=1)], "--criterion", "wit")
    assert [row["question"] for row in exported()] == ["wit"]
