"""The pages, in real Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import bothways as package
from bothways.pairs.outputs import Output, Variant
from bothways.report.explanations import Theme, ThemeGroup, Themes
from bothways.report.printable import printable
from bothways.store.database import open_store
from tests.report.runs import (
    FLIP,
    HOSTILE,
    INVALID,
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
    points = (
        page.locator(".plot")
        .first.locator("circle")
        .evaluate_all("points => points.map(p => p.getAttribute('cx'))")
    )
    assert points == ["66.7%", "100.0%", "33.3%"]


def test_pairs_are_filtered_and_searched(opened):
    rows = pairs([WIN, LOSS, FLIP, WIN], category="billing")
    rows[3] |= {"category": "refunds", "candidate": "It costs $5 (Roughly)"}
    recorded(rows)
    page = opened()
    assert ids(page) == ["p2", "p1", "p0", "p3"]
    page.locator("#outcome").select_option("candidate")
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
    expect(page.locator(".output .text, .sides .text")).to_have_text(
        ["old 0", "new 0", "first reason 0", "second reason 0"]
    )
    second = page.locator(".presentation").last
    expect(second).to_contain_text("A was the candidate, and B was the baseline.Picked A: the candidate")
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator(".pair > summary").nth(25)).to_be_focused()
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()


def test_hostile_text_stays_text(opened):
    recorded(hostile_pairs(), f"recorded:{HOSTILE}")
    page = opened()
    page.locator(".pair summary").first.click()
    assert (page.locator("img, .body a").count(), page.locator("script").count()) == (0, 4)
    page.get_by_label("Raw text").check()
    assert page.locator(".output").first.locator(".line").all_text_contents() == printable(HOSTILE).split(
        "\n"
    )
    assert page.locator(".pair .badge").all_text_contents()[-2:] == ["Win", "Skipped"]
    page.locator(".categories tbody a").first.click()
    assert len(ids(page)) >= 2
    assert page.evaluate("window.hit") is None


def test_only_web_addresses_become_links(opened):
    urls = ["https://platform.example/row?a=1&b=2", "javascript:window.hit=1", "file:///tmp/row"]

    def variant(name):
        outputs = [Output(input=url, value=name, url=url) for url in urls]
        outputs += [Output(input=f"failed {url}", url=url) for url in urls]
        return Variant(name=name, outputs=lambda: outputs)

    package.compare(variant("old"), variant("new"), judge=prefers_new, out="out")
    page = opened()
    found = []
    for summary in page.locator(".pair > summary").all():
        summary.click()
        found += page.locator(".body a").evaluate_all("links => links.map(link => link.href)")
    assert found == [urls[0]] * 3


def test_past_the_limit_inconsistent_pairs_come_first_and_the_rest_are_counted(opened):
    recorded(pairs([WIN] * 10_003 + [FLIP, UNSTABLE]), formats=[])
    page = opened()
    assert ids(page)[:2] == ["p10003", "p10004"]
    expect(page.locator("#left-out")).to_contain_text("leaves out 5 pairs (Win: 5).")
    expect(page.get_by_role("status")).to_have_text("Showing 25 of 10,000.")


def test_large_outputs_do_not_make_a_page_too_large():
    recorded(pairs([FLIP] * 3, baseline="<" * 2_000_000), formats=[])
    assert "leaves out 1 pair (Flipped: 1)." in text_of("report.html")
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
        if name == "compare.html":
            assert max(badge.bounding_box()["x"] for badge in page.locator(".badge").all()) < 330
    assert len(backgrounds) == 2


def test_the_plot_draws_the_interval_on_which_the_gate_decided(opened):
    report = recorded(
        pairs([WIN] * 45 + [LOSS] * 15 + [FLIP, ("B", "B")] * 20), policy="unresolved", max_flip_rate=1
    )
    assert (report.gate.decision, report.win_rate_interval[0] > 0.45) == ("inconclusive", True)
    drawn = opened().locator(".plot .interval").first.get_attribute("x1")
    assert drawn == f"{report.gate.reading.win_rate_interval[0]:.1%}"
    assert float(drawn[:-1]) < 45


def test_the_address_holds_the_filters_the_search_and_the_open_pair(opened):
    recorded(pairs([FLIP] * 40 + [LOSS] * 3))
    page = opened()
    page.locator("#outcome").select_option("baseline")
    page.get_by_label("Search").press_sequentially("41 old")
    page.locator(".pair > summary").click()
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("41 old")
    expect(page.locator(".output .hit")).to_have_text(["old", "41", "41"])
    page.go_back()
    page.go_back()
    expect(page.locator(".pair .id")).to_have_text(["p40", "p41", "p42"])
    expect(page.get_by_label("Search")).to_be_empty()
    page.go_back()
    expect(page.get_by_role("status")).to_have_text("Showing 25 of 43.")
    expect(page.locator("#outcome")).to_have_value("")
    expect(opened(fragment="#pair=39").locator(".pair[open] .id")).to_have_text("p38")


def test_every_count_leads_to_as_many_pairs(opened):
    rows = pairs([WIN] * 5 + [LOSS] * 4 + [FLIP] * 3 + [UNSTABLE, INVALID, WIN, WIN])
    rows[-1]["candidate"] = None
    recorded(
        [
            row | {"category": [None, "a & b", "c"][n % 3], "label": ["tie", "baseline"][n % 2]}
            for n, row in enumerate(rows)
        ]
    )
    page = opened()
    followed = page.evaluate(
        """() => [...document.querySelectorAll("td a, .legend a")].map((link) => {
          link.click();
          return [parseInt(link.textContent), document.querySelectorAll(".pair").length];
        })"""
    )
    assert len(followed) > 20
    assert all(count == listed for count, listed in followed)
    page.locator(".categories").get_by_role("link", name="(no category)").click()
    assert page.locator("#standing option").first.text_content() == "All (7)"
    page.get_by_role("button", name="Category").press("Enter")
    expect(page.locator(".categories tbody th")).to_have_text(["(no category)", "a & b", "c"])
    assert not re.search(
        r"flip_|no_output|False|True", page.locator("main").inner_text().replace("max_flip_", "")
    )


def test_search_passes_over_our_own_words_and_rows_show_what_differs(opened):
    rows = pairs(
        [FLIP] * 3, task="You are the support agent of a large firm, and always polite. " * 20 + "\nQuestion"
    )
    rows[1]["baseline"] = "Flip the switch."
    recorded(rows)
    page = opened()
    expect(page.locator(".task")).to_have_text([f"… Question {n}" for n in range(3)])
    page.get_by_label("Search").fill("flip")
    assert ids(page) == ["p1"]


def test_criteria_and_a_panels_votes_are_shown_for_each_pair(opened):
    def judge(task, a, b, criteria):
        return {"tone": prefers_new(task, a, b), "safety": prefers_new(task, b, a)}

    def second(task, a, b, criteria):
        return judge(task, a, b, criteria)

    def third(task, a, b, criteria):
        return dict.fromkeys(criteria, "A")

    recorded(pairs([WIN] * 60), [judge, second, third], criteria={"tone": "Kinder?", "safety": "Safer?"})
    page = opened()
    expect(page.locator(".decision")).to_contain_text("safety")
    expect(page.locator(".criterion[open] > summary")).to_have_text("The criterion safety fail")
    page.locator(".criterion[open] .legend a").click()
    expect(page.locator("#criterion")).to_have_value("safety")
    expect(page.get_by_role("status")).to_have_text("Showing 25 of 60.")
    page.locator(".pair > summary").first.click()
    expect(page.locator(".body > h3")).to_have_text(["The judge on safety Loss", "The judge on tone Win"])
    members = page.locator(".presentation").first.locator(".member")
    expect(members).to_contain_text(["Picked A: the baseline", "Picked A: the baseline", "was not asked"])


def test_a_theme_leads_to_its_pairs(opened):
    report = recorded(pairs([LOSS] * 4 + [WIN]))
    group = ThemeGroup(
        standing="loss", pairs=4, themes=[Theme(title="Too <b>curt", count=3, pairs=[0, 1, 3])], unmatched=1
    )
    with open_store(Path(".bothways")) as store:
        run = store.runs.find(report.run)
        run.themes = Themes(model="scripted", groups=[group]).model_dump_json()
        store.runs.save(run)
    bothways("report")
    page = opened()
    page.locator("a[href*='theme=Too']").first.click()
    assert ids(page) == ["p0", "p1", "p3"]
    page.locator("a[href*='theme=none']").first.click()
    assert ids(page) == ["p2"]


def test_a_cell_of_the_ranking_opens_its_pairs(opened):
    names = [f"support-bot/gpt-4o-mini-2024-07-18/prompt-v{number}" for number in range(3)]
    rows = [
        {"input": f"Question {case}", "variant": name, "output": f"Answer {quality}"}
        for case in range(50)
        for quality, name in enumerate(names)
    ]
    package.rank(rows, judge=lambda task, a, b: "A" if a > b else "B", out="out")
    page = opened("ranking.html", viewport={"width": 360, "height": 700})
    expect(page.locator(".ratings tbody th")).to_contain_text(["prompt-v2", "prompt-v1", "prompt-v0"])
    page.locator(".head-to-head tbody tr").last.get_by_role("link").last.click()
    expect(page.get_by_role("status")).to_have_text("Showing 25 of 50.")
    page.locator(".pair > summary").first.click()
    expect(page.locator(".facts")).to_contain_text("prompt-v1 won in both orders")
    assert sorted(page.locator(".output .text").all_text_contents()) == ["Answer 0", "Answer 1"]
    assert not re.search("candidate|baseline", page.locator("#pairs").inner_text(), re.IGNORECASE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
