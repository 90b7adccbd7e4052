"""The pages, in real Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import bothways as package
from bothways.pairs.outputs import Output, Variant
from bothways.report.printable import printable
from tests.report.runs import (
    FLIP,
    HOSTILE,
    LOSS,
    UNSTABLE,
    VERDICTS_FOR,
    WIN,
    hostile_pairs,
    pairs,
    prefers_new,
    recorded,
    text_of,
)
from tests.support.command import bothways


@pytest.fixture
def opened(browser):
    """Opens a page, and fails the test if it logs an error, breaks its policy or asks for anything."""
    pages, problems = [], []

    def open_page(name="report.html", **options):
        address = Path("out", name).absolute().as_uri()
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url == address or problems.append(request.url))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


def ids(page):
    return page.locator(".pair .id").all_text_contents()


def test_the_first_screen_holds_the_decision_the_counts_and_each_order(opened):
    report = recorded(pairs(VERDICTS_FOR["judge_unreliable"]))
    page = opened(viewport={"width": 1280, "height": 720})
    for text in (
        "The judge cannot be trusted",
        report.gate.reason,
        "20 wins, 0 losses, 40 ties",
        "release line 45.0%",
        "Baseline first",
    ):
        expect(page.get_by_text(text).first).to_be_in_viewport(ratio=1)
    points = page.locator(".rate circle").evaluate_all("points => points.map(p => p.getAttribute('cx'))")
    assert points == ["66.7%", "100.0%", "33.3%"]


def test_pairs_are_filtered_and_searched(opened):
    rows = pairs([WIN, LOSS, FLIP, WIN], category="billing")
    rows[3] |= {"category": "refunds", "candidate": "It costs $5 (Roughly)"}
    recorded(rows)
    page = opened()
    assert ids(page) == ["p2", "p1", "p0", "p3"]
    page.get_by_label("Outcome").last.select_option("candidate")
    assert ids(page) == ["p0", "p3"]
    page.locator("#category").select_option("billing")
    assert ids(page) == ["p0"]
    page.get_by_label("Search").fill("$5 (roughly")
    expect(page.get_by_role("status")).to_have_text("No pair matches.")
    page.locator("#category").select_option("")
    assert ids(page) == ["p3"]


def test_the_keyboard_opens_a_pair_and_shows_more(opened):
    recorded(pairs([FLIP] * 30))
    page = opened()
    page.get_by_label("Search").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".sides pre")).to_have_text(["old 0", "new 0", "first reason 0", "second reason 0"])
    expect(page.get_by_text("Verdict with the candidate first: A, the candidate")).to_be_visible()
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator(".pair summary").nth(25)).to_be_focused()
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()


def test_hostile_text_stays_text(opened):
    recorded(hostile_pairs(), f"recorded:{HOSTILE}")
    page = opened()
    page.locator(".pair summary").first.click()
    assert page.locator("[data-text=baseline]").text_content() == printable(HOSTILE)
    assert page.locator("#skipped tbody tr").count() == 2
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.evaluate("window.hit") is None


def test_only_web_addresses_become_links(opened):
    urls = ["https://platform.example/row?a=1&b=2", "javascript:window.hit=1", "file:///tmp/row"]

    def variant(name):
        outputs = [Output(input=url, value=name, url=url) for url in urls]
        outputs += [Output(input=f"failed {url}", url=url) for url in urls]
        return Variant(name=name, outputs=lambda: outputs)

    package.compare(variant("old"), variant("new"), judge=prefers_new, out="out")
    page = opened()
    for summary in page.locator(".pair summary").all():
        summary.click()
    expect(page.locator(".body")).to_have_count(3)
    assert page.locator("main a").evaluate_all("links => links.map(link => link.href)") == [urls[0]] * 3


def test_past_the_limit_inconsistent_pairs_come_first_and_the_rest_are_counted(opened):
    recorded(pairs([WIN] * 10_003 + [FLIP, UNSTABLE]), formats=[])
    page = opened()
    assert ids(page)[:2] == ["p10003", "p10004"]
    expect(page.locator("#left-out")).to_contain_text("leaves out 5 pairs: 5 candidate.")
    expect(page.get_by_role("status")).to_have_text("Showing 25 of 10,000.")


def test_large_outputs_do_not_make_a_page_too_large():
    recorded(pairs([FLIP] * 3, baseline="<" * 2_000_000), formats=[])
    assert "leaves out 1 pair: 1 flip_first." in text_of("report.html")
    assert Path("out/report.html").stat().st_size < 33_000_000


@pytest.mark.parametrize("name", ["report.html", "compare.html"])
def test_a_page_follows_the_colour_scheme_and_fits_a_phone(name, opened):
    earlier = recorded(pairs([LOSS], "Earlier"))
    recorded(pairs([WIN, FLIP], category="c" * 200, label="tie"))
    bothways("compare", earlier.run, "latest")
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = opened(name, color_scheme=scheme, viewport={"width": 360, "height": 700})
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert len(backgrounds) == 2
