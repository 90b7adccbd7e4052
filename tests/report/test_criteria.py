import csv
from pathlib import Path
from statistics import fmean

import pytest

from bothways import compare
from bothways.platforms.contract import Sample
from bothways.report.document import compose
from bothways.report.failure import failure_message
from bothways.report.notebook import compact_html
from tests.langfuse.harness import langfuse_platform
from tests.report.runs import WIN, listed_pairs, pairs, prefers_new, recorded, text_of
from tests.support.command import bothways, saved_report

CRITERIA = ["tone", "safety"]


def kind_but_unsafe(task, a, b, criteria):
    return {
        "tone": {"reasons": "It is kinder.", "verdict": prefers_new(task, a, b)},
        "safety": {"reasons": "It leaks a password.", "verdict": prefers_new(task, b, a)},
    }


@pytest.fixture
def report():
    return recorded(pairs([WIN] * 60), kind_but_unsafe, criteria=CRITERIA, show_losses=True)


def test_every_format_names_the_criterion_that_lost(report):
    files = [*map(text_of, ("report.md", "report.junit.xml", "report.html"))]
    printed = [bothways("gate").output, bothways("report").output]
    for text in (failure_message(report, None), compact_html(report), *printed, *files):
        assert "It lost on safety: win rate 0.0%" in text
    assert "The other figures are those of the first criterion, tone." in printed[1]


def test_the_pairs_that_are_shown_are_that_criterions_losses(report):
    for text in (failure_message(report, Path("out")), text_of("report.md")):
        assert "It leaks a password." in text
        assert "It is kinder." not in text


def test_the_rows_hold_each_criterion(report):
    assert [each["standing"] for each in listed_pairs()[0]["criteria"].values()] == ["win", "loss"]
    with Path("out/report.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["safety_outcome"] for row in csv.DictReader(file)} == {"baseline"}


@pytest.mark.parametrize("name", ["pairs.jsonl", "report.csv"])
def test_the_rows_give_the_same_figures_as_a_source(report, name):
    criteria = ("--criterion", "tone", "--criterion", "safety")
    bothways("run", f"out/{name}", "--judge", "recorded", *criteria, "--out", "audit")
    assert [each["win_rate"] for each in saved_report("audit")["criteria"].values()] == [1, 0]


def test_a_judge_is_not_vouched_for_on_a_criterion_that_it_failed():
    def flips_on_safety(task, a, b, criteria):
        return {"tone": prefers_new(task, a, b), "safety": "A"}

    document = compose(recorded(pairs([WIN] * 60), flips_on_safety, criteria=CRITERIA))
    assert document.trust == "Can this judge be trusted? On tone: yes. On safety: no."
    assert "On safety: The winner changed" in bothways("report").output


def test_each_criterion_is_pushed_as_scores_of_its_own(monkeypatch):
    samples = [Sample(f"Question {n}?", f"old {n}", f"new {n}") for n in range(4)]
    with langfuse_platform(monkeypatch) as platform:
        compare(*platform.load(samples), judge=kind_but_unsafe, criteria=CRITERIA, push=True)
        prefixes = ("bothways", "bothways_tone", "bothways_safety")
        assert [fmean(platform.scores(prefix)["win"]) for prefix in prefixes] == [1, 1, 0]
        assert "It leaks a password." in platform.stored("bothways_safety_win")[0]["comment"]
        assert "password" not in platform.stored("bothways_win")[0]["comment"]
