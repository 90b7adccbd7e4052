"""The pair viewer, in real Chromium."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from bothways.report import assets
from tests.report.runs import FLIP, pairs, recorded

PIECES = [
    "a",
    "b",
    "19.9",
    " ",
    "\n",
    "**",
    "`",
    "```\n",
    "|",
    "- ",
    "# ",
    "{",
    "}",
    '"',
    "שלום",
    "日本",
    "x. " * 200,
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.fixture
def pair(opened):
    def show(**texts):
        recorded(pairs([FLIP], **texts), formats=[])
        return opened(fragment="#pair=1")

    return show


@pytest.fixture(scope="module")
def scripts(browser):
    with browser.new_page() as page:
        page.add_script_tag(content=assets.joined(*assets.VIEWER_SCRIPT))
        yield page


def test_one_number_deep_in_json_is_marked_level_and_in_view(pair):
    def prices(odd):
        return {"items": [{"price": odd if n == 60 else n, "sku": f"A-{n}"} for n in range(100)]}

    page = pair(baseline=prices(19.9), candidate=prices(199.5))
    marks = page.locator("mark.changed")
    expect(marks).to_have_text(["19.9", "199.5"])
    expect(marks.last).to_be_in_viewport()
    page.locator(".output .fold").first.press("Enter")
    expect(page.get_by_text('"A-30"')).to_have_count(2)
    assert marks.first.bounding_box()["y"] == marks.last.bounding_box()["y"]


def test_markdown_code_and_tool_calls_are_shown_as_such(pair):
    call = {"type": "function", "function": {"name": "lookup", "arguments": '{"order": 12}'}}
    turns = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "Shipped"}]
    markdown = "# Title\n- **bold** `x*y*z`\n\n| a | b |\n|--|--|\n| - | - |\n```py\n# not a title\n```"
    page = pair(baseline=turns, candidate=markdown, reference="def f(__x__):\n    # *a*\n    return 1")
    shown = {
        ".role": ["assistant", "tool"],
        ".call": ["Tool call: lookup"],
        ".key": ['"order"'],
        ".heading": ["Title"],
        "li strong, li code": ["bold", "x*y*z"],
        "th, td": ["a", "b", "-", "-"],
        "pre.code": ["def f(__x__):    # *a*    return 1", "# not a title"],
    }
    for selector, texts in shown.items():
        expect(page.locator(".viewer").locator(selector)).to_have_text(texts)


def test_right_to_left_text_is_not_misled_by_a_latin_first_word(pair):
    page = pair(baseline="Python היא שפת תכנות נפוצה.", candidate="The word שלום means peace.")
    directions = page.locator(".output p").evaluate_all("all => all.map(p => getComputedStyle(p).direction)")
    assert directions == ["rtl", "ltr"]


def test_a_long_task_is_folded_and_the_whole_reply_opens(pair):
    reply = "<think>Some doubts.</think>The first is far clearer, and it answers all of the question.\n[[A]]"
    page = pair(task="\n".join(f"Rule {n}" for n in range(90)), raw_baseline_first=reply)
    expect(page.locator(".viewer").get_by_text("Rule 45")).to_have_count(0)
    page.locator(".shared .fold").click()
    expect(page.locator(".viewer").get_by_text("Rule 45")).to_be_visible()
    page.get_by_text("The whole reply").click()
    expect(page.locator(".presentation .line")).to_have_text(reply.split("\n"))


@given(TEXTS, TEXTS, TEXTS)
def test_what_is_not_marked_is_the_same_on_both_sides(scripts, start, one, other):
    left = scripts.evaluate(
        """(texts) => changedWords(...texts).map((ranges, side) =>
          ranges.reduceRight((text, [start, end]) => text.slice(0, start) + text.slice(end), texts[side]))""",
        [start + one, start + other],
    )
    assert left[0] == left[1]


@given(TEXTS, TEXTS, TEXTS)
def test_no_view_loses_or_repeats_a_word(scripts, start, one, other):
    texts = [f"Start {start}{one}", f"Start {start}{other}"]
    views = scripts.evaluate(
        """(texts) => [true, false].map((raw) => {
          viewerChoices.raw = raw;
          const viewer = pairViewer({ task: "", outputs: texts.map((text) => ({ name: "", text })) });
          while (viewer.querySelector(".fold")) viewer.querySelector(".fold").click();
          return [...viewer.querySelectorAll(".output")].map((output) => output.textContent);
        })""",
        texts,
    )
    assert views[0] == [text.replace("\n", "") for text in texts]
    assert [list(filter(str.isalnum, text)) for text in views[1]] == [
        list(filter(str.isalnum, text)) for text in texts
    ]
