import json
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt

from bothways.report.junit import junit
from bothways.report.markdown import markdown
from bothways.report.printable import printable
from bothways.report.schema import report_schema
from tests.report.runs import (
    FLIP,
    HOSTILE,
    INVALID,
    VERDICTS_FOR,
    WIN,
    hostile_pairs,
    pairs,
    prefers_new,
    recorded,
)
from tests.support.command import saved_report
from tests.support.paths import ROOT

SCHEMA = ROOT / "docs" / "bias_report.schema.json"
MARKUP = st.lists(
    st.sampled_from([*"\\`*_[]()<>|~&$#@:!-+=.1a \n\x1b", "&lt;", "www.", "12", "<b>"]), max_size=12
)


def parsed(report):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown(report))


def test_markdown_shows_any_text_as_it_is():
    report = recorded(pairs([WIN], category="plain"))
    figures = report.categories["plain"]

    def with_text(text):
        return parsed(report.model_copy(update={"notes": [text], "categories": {text[:80]: figures}}))

    def shape(tokens):
        return [(token.type, [child.type for child in token.children or ()]) for token in tokens]

    plain = shape(with_text("plain"))

    @given(MARKUP.map("".join).filter(str.strip))
    @example(HOSTILE)
    @example("12. item")
    def check(text):
        tokens = with_text(text)
        texts = [child.content.replace("\u200b", "") for token in tokens for child in token.children or ()]
        assert shape(tokens) == plain
        assert printable(" ".join(text.split())) in texts

    check()


def test_markdown_neither_mentions_nor_links():
    report = recorded(pairs([WIN], category="@team #12 https://a.example www.a.example"))
    assert r"@&#8203;team #&#8203;12 https\://a.example www\.a.example" in markdown(report)


def test_markdown_leads_with_the_decision_and_holds_the_findings():
    text = markdown(recorded(pairs([WIN] * 60, label="candidate"), prefers_new, repeats=2))
    assert text.startswith("## Decision: pass.")
    for title in ("Verdicts in the two orders", "Length", "The judge against labels", "Noise or order"):
        assert f"### {title}\n" in text


def test_markdown_keeps_a_command_as_code():
    assert "`bothways explain`" in markdown(recorded(pairs(VERDICTS_FOR["fail"])))


def test_markdown_fits_a_comment_however_many_categories():
    rows = [row | {"category": f"{row['id']} {'*' * 500}"} for row in pairs([WIN] * 400)]
    text = markdown(recorded(rows))
    assert "the worst 50; bias_report.json has all 400" in text
    assert len(text) < 65_536


@pytest.mark.parametrize("decision", VERDICTS_FOR)
def test_junit_is_green_exactly_for_a_pass(decision):
    recorded(pairs(VERDICTS_FOR[decision]))
    suite = ElementTree.parse("out/report.junit.xml").find("testsuite")
    failed = [case.get("name") for case in suite if case.find("failure") is not None]
    assert [case.get("name") for case in suite] == [
        *("cases", "flip_rate", "slot_a_share", "invalid_rate", "picks", "release", "decided", "decision")
    ]
    assert (
        failed
        == {
            "pass": [],
            "fail": ["release", "decided", "decision"],
            "inconclusive": ["release", "decision"],
            "judge_unreliable": ["flip_rate", "slot_a_share", "decision"],
            "too_few": ["cases", "decision"],
        }[decision]
    )
    assert (suite.get("tests"), suite.get("failures")) == ("8", str(len(failed)))


def test_junit_is_green_for_a_pass_in_which_the_judge_did_not_matter():
    same = [{"input": f"q{number}", "baseline": "x", "candidate": "x"} for number in range(200)]
    report = recorded(same + pairs([FLIP]))
    assert report.passed
    assert ElementTree.fromstring(junit(report)).find(".//failure") is None


def test_junit_holds_any_text():
    report = recorded(hostile_pairs())
    report.candidate.name, report.notes = HOSTILE, [HOSTILE]
    assert (
        printable(HOSTILE)
        in ElementTree.fromstring(junit(report)).find(".//*[@name='decision']/failure").text
    )


def test_the_committed_schema_is_current():
    assert json.loads(SCHEMA.read_text(encoding="utf-8")) == json.loads(report_schema()), (
        "Run: python -m bothways.report.schema > docs/bias_report.schema.json"
    )


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (pairs([WIN] * 60, label="candidate", category="c"), {"judge": prefers_new, "repeats": 2}),
        (pairs([FLIP] * 300), {"early_stop": True}),
        (pairs([INVALID]), {}),
    ],
)
def test_real_reports_match_the_schema(rows, settings):
    recorded(rows, **settings)
    validator = Draft202012Validator(json.loads(report_schema()))
    validator.validate(saved_report())
    assert not validator.is_valid(saved_report() | {"flip_rate": "high"})
