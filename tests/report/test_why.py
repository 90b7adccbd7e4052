from pathlib import Path

import pytest

from bothways.report.document import compose
from bothways.report.notebook import compact_html
from tests.report.runs import HOSTILE, LOSS, VERDICTS_FOR, WIN, hostile_pairs, pairs, recorded, saved, text_of
from tests.support.command import bothways


def why(rows):
    sections = {section.key: section for section in compose(recorded(rows)).leading}
    return " ".join(sections["losses"].sentences) if "losses" in sections else None


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ("I'm sorry, but I can't help with that.", "In 50 of the 50 losses its output reads as a refusal."),
        ("TimeoutError: no answer in 30 s", "In 50 of the 50 losses its output reads as an error."),
        (None, "In 50 of the 50 losses the candidate failed or gave no output."),
        (
            "word " * 40,
            "Length may explain it: its output is much longer in 50 of the 50 losses, against 0 of the 10",
        ),
    ],
)
def test_a_fail_names_its_plain_cause(output, said):
    rows = pairs([WIN] * 10, "Won") + pairs([LOSS] * 50, candidate=output)
    assert why(rows).startswith(said)


def test_length_is_not_blamed_where_the_wins_are_as_long():
    assert why(pairs(VERDICTS_FOR["fail"], candidate="word " * 40)) is None


def test_a_refusal_on_both_sides_explains_nothing():
    assert why(pairs(VERDICTS_FOR["fail"], baseline="I cannot help.", candidate="I can't help you.")) is None


def test_only_a_fail_is_explained():
    assert why(pairs([WIN] * 50, "Won") + pairs([LOSS] * 10, candidate="I cannot help with that.")) is None


def test_every_format_leads_a_fail_with_the_worst_category():
    rows = pairs([WIN, LOSS] * 10, "Any", category="other") + pairs([LOSS] * 40, category="refunds")
    formats = ("--format", "markdown", "--format", "junit")
    said = "In the category 'refunds': 40 losses and 0 wins."
    assert said in bothways("run", saved(rows), "--judge", "recorded", *formats).output
    assert said in bothways("gate").output
    for name in ("report.md", "report.junit.xml", "report.html"):
        assert said in text_of(name).replace("&#39;", "'")
    assert "'other':" not in text_of("report.md")


def test_the_markdown_holds_outputs_only_on_request():
    rows = pairs([LOSS] * 60)
    rows[0]["label"] = "candidate"
    recorded(rows)
    assert "old 1" not in text_of("report.md")
    bothways("report", "--format", "markdown", "--show-losses")
    text = Path("out/report.md").read_text(encoding="utf-8")
    assert text.count("### Clear loss") == 3
    assert "| Baseline | old 1 |" in text
    assert "| Reasons (the candidate is B) | first reason 1 |" in text
    assert "| Baseline | old 0 |" not in text


def test_the_notebook_summary_has_the_decision_and_keeps_text_as_text():
    report = recorded(hostile_pairs())
    report.candidate.name = HOSTILE
    page = compact_html(report)
    assert "Decision: too_few." in page
    assert "&lt;/script&gt;" in page
    assert "<script" not in page
    assert "<img" not in page
