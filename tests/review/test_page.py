"""The review page in headless Chromium."""

import json

from aiohttp import web
from playwright.sync_api import expect

import bothways as library
from tests.review.helpers import (
    always_a,
    answered,
    exported,
    imported,
    labels,
    origins,
    pairs,
    run,
    slot_of,
    votes,
)
from tests.support.command import bothways, saved_report
from tests.support.loopback import serving


def at(page, status):
    expect(page.locator("#status")).to_have_text(status)


def start(page, link):
    page.goto(link)
    expect(page.get_by_label("Your name")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation")).to_be_visible()


def task_of(page):
    return page.locator(".shared .text").first.text_content()


def output_a(page):
    return "".join(page.get_by_role("group", name="Output A").locator(".text").all_text_contents())


def read(page):
    page.clock.run_for(500)


def press(page, key, status):
    read(page)
    page.keyboard.press(key)
    at(page, status)


def prefer(page, opening, status):
    """Returns the task that was on show."""
    task = task_of(page)
    press(page, slot_of(opening, output_a(page)).lower(), status)
    return task


def test_keys_label_the_right_variant_at_once_and_a_killed_review_resumes(page, serve):
    run(pairs(flip=5, candidate=2))
    first = serve()
    start(page, first.link)
    at(page, "Pair 1 of 5 · 0 labelled")
    given = {prefer(page, "New", "Pair 2 of 5 · 1 labelled"): "candidate"}
    given[prefer(page, "Old", "Pair 3 of 5 · 2 labelled")] = "baseline"
    first.process.kill()
    first.process.wait()
    assert labels() == given
    read(page)
    page.keyboard.press("t")
    expect(page.get_by_role("alert")).to_contain_text("Not done")
    at(page, "Pair 3 of 5 · 2 labelled")

    second = serve("--port", first.origin.rpartition(":")[2])
    start(page, second.link)
    expect(page.get_by_role("alert")).to_be_hidden()
    at(page, "Pair 3 of 5 · 2 labelled")
    given[task_of(page)] = "tie"
    press(page, "Shift+T", "Pair 4 of 5 · 3 labelled")
    given[prefer(page, "New", "Pair 5 of 5 · 4 labelled")] = "candidate"
    given[prefer(page, "New", "5 labelled")] = "candidate"
    page.keyboard.press("f")
    expect(page.locator("#end")).to_contain_text("Your labels are saved")
    assert "bothways report --policy review" in second.process.stdout.read()
    assert second.process.wait() == 0
    assert labels() == given


def test_back_skip_and_undo(page, serve):
    run(pairs(candidate=5))
    start(page, serve("--sample", 2).link)
    at(page, "Pair 1 of 2 · 0 labelled")
    task = prefer(page, "New", "Pair 2 of 2 · 1 labelled")
    press(page, "ArrowLeft", "Pair 1 of 2 · 1 labelled")
    expect(page.get_by_role("button", pressed=True)).to_contain_text(
        f"{slot_of('New', output_a(page))} is better"
    )
    read(page)
    page.get_by_role("button", name="Tie").click()
    at(page, "Pair 2 of 2 · 1 labelled")
    assert (labels(), origins()) == ({task: "tie"}, {task: "sample"})
    press(page, "ArrowRight", "1 labelled")
    press(page, "ArrowRight", "Pair 2 of 2 · 1 labelled")
    press(page, "u", "Pair 1 of 2 · 1 labelled")
    assert labels() == {task: "candidate"}
    press(page, "u", "Pair 1 of 2 · 0 labelled")
    assert labels() == {}


def test_a_shortcut_a_held_key_or_a_key_pressed_too_soon_labels_nothing(page, serve):
    run(pairs(flip=4))
    start(page, serve().link)
    at(page, "Pair 1 of 4 · 0 labelled")
    read(page)
    page.keyboard.press("Control+a")
    held = []
    page.route("**/pairs/0", lambda route: held.append(route))
    page.keyboard.down("t")
    page.keyboard.press("a")
    while not held:
        page.wait_for_timeout(10)
    expect(page.get_by_text("Saving.")).to_be_visible()
    held[0].continue_()
    at(page, "Pair 2 of 4 · 1 labelled")
    expect(page.get_by_text("Saving.")).to_be_hidden()
    page.keyboard.press("b")
    read(page)
    page.keyboard.down("t")
    press(page, "ArrowRight", "Pair 3 of 4 · 1 labelled")
    assert (len(held), list(labels().values())) == (1, ["tie"])


def test_markup_in_a_text_is_shown_and_not_run(page, serve):
    markup = (
        '</pre></script><img src=x onerror="document.title=1"><script>document.title=1</script> &amp; {{7*7}}'
    )
    texts = {"input": markup, "reference": markup, "baseline": f"{markup} 1", "candidate": f"{markup}\n  2"}
    run([row | texts for row in pairs(flip=1)])
    start(page, serve().link)
    at(page, "Pair 1 of 1 · 0 labelled")
    assert (page.locator("main :is(img, script, a)").count(), page.title()) == (0, "bothways review")
    page.get_by_label("Raw text").check()
    assert sorted(page.locator("pre").all_inner_texts()) == sorted(texts.values())


def test_the_traffic_is_the_same_with_the_variants_exchanged(page, serve):
    def traffic(rows):
        run(rows)
        seen = []
        start(page, serve().link)
        at(page, "Pair 1 of 6 · 0 labelled")
        for key in "abtab":
            read(page)
            seen.append(page.content().replace(saved_report()["run"], "RUN"))
            with page.expect_response("**/pairs/*") as reply:
                page.keyboard.press(key)
            seen.append(reply.value.text())
            expect(page.locator(".shared .text")).to_have_text(reply.value.json()["pair"]["task"])
        return "".join(seen)

    rows = pairs(flip=6)
    first = traffic(rows)
    assert (
        traffic([row | {"baseline": row["candidate"], "candidate": row["baseline"]} for row in rows]) == first
    )
    assert "New answer" in first
    assert not any(word in first.lower() for word in ("baseline", "candidate", "row-", "flip_", "verdict"))


# What a page elsewhere can try, here even with the token.
ATTEMPTS = """async ({origin, token}) => {
  const url = `${origin}/pairs/0`, body = '{"answer": "A"}', headers = {"X-Token": token};
  const tries = await Promise.allSettled([
    fetch(url, {method: "PUT", body, headers}),
    fetch(url, {headers}),
    fetch(url, {method: "POST", body, mode: "no-cors"}),
    fetch(`${origin}/close`, {method: "POST", mode: "no-cors"}),
  ]);
  const frame = Object.assign(document.createElement("iframe"), {src: `${origin}/#${token}`});
  await new Promise((loaded) => { frame.onload = loaded; document.body.append(frame); });
  return tries.map((each) => each.status);
}"""


def test_a_page_from_another_origin_can_neither_label_nor_read_nor_frame(page, serve):
    async def blank(request):
        return web.Response(text="<body>Another site</body>", content_type="text/html")

    run(pairs(flip=2))
    served, other = serve(), web.Application()
    other.router.add_get("/", blank)
    with serving(other) as url:
        page.goto(url)
        tries = page.evaluate(ATTEMPTS, {"origin": served.origin, "token": served.token})
    # The last two reached the server, which refused them.
    assert tries == ["rejected", "rejected", "fulfilled", "fulfilled"]
    assert page.frames[1].locator("#status").count() == 0
    assert labels() == {}
    start(page, served.link)
    at(page, "Pair 1 of 2 · 0 labelled")


def test_without_the_token_the_page_shows_no_pair(page, serve):
    run(pairs(flip=1))
    page.goto(serve().origin)
    expect(page.get_by_role("alert")).to_contain_text("Open the whole link")
    assert "answer to" not in page.content()


def test_the_published_labels_typed_on_the_page_settle_a_real_judges_flips(page, serve, shared):
    source = shared / "judge-data/pairs/llmbar__all419__gpt-4-vanilla.jsonl"
    rows = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
    run(rows, "--policy", "review")
    expected = {key: saved_report()[key] for key in ("wins", "losses", "ties", "unresolved")}
    better = {(row["input"].strip(), row[row["label"]].strip()) for row in rows}
    run([row | {"label": None} for row in rows], "--policy", "review")
    total = saved_report()["unresolved"]
    assert total > 10
    with page.expect_response("**/pairs/open") as reply:
        start(page, serve().link)
    for done in range(total):
        at(page, f"Pair {done + 1} of {total} · {done} labelled")
        shown = reply.value.json()["pair"]
        read(page)
        with page.expect_response(lambda response: response.request.method == "PUT") as reply:
            page.keyboard.press("a" if (shown["task"].strip(), shown["a"].strip()) in better else "b")
    at(page, f"{total} labelled")
    bothways("report", "--policy", "review")
    assert {key: saved_report()[key] for key in expected} == expected


def test_two_reviewers_on_one_link_get_different_pairs_and_finish_apart(page, serve):
    run([row | {"case": f"c{n // 2}"} for n, row in enumerate(pairs(flip=8))])
    served, other = serve("--sample", 2, "--reviewer", "Ana"), page.context.new_page()
    page.goto(served.link)
    expect(page.locator("#about")).to_contain_text("The sample of 2 cases makes 4 pairs to label.")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#who")).to_have_text(f"Run {saved_report()['run']} · Reviewer: ana")
    other.goto(served.link)
    expect(other.get_by_label("Your name")).to_be_focused()
    expect(other.get_by_label("Your name")).to_be_empty()
    other.keyboard.type("Bo\n")
    at(other, "Pair 2 of 4 · 0 labelled")
    first = prefer(page, "New", "Pair 3 of 4 · 1 labelled")
    page.keyboard.press("f")
    expect(page.locator("#end")).to_contain_text("stays open for the others")
    second = prefer(other, "Old", "Pair 3 of 4 · 2 labelled")
    other.keyboard.press("f")
    assert served.process.wait() == 0
    assert votes() == {first: {"ana": "candidate"}, second: {"bo": "baseline"}}


def test_a_label_is_given_under_another_layout_and_removed_after_a_reload(page, serve):
    run(pairs(flip=2))
    start(page, serve().link)
    read(page)
    # The key that a Latin keyboard calls T, under a Russian layout. Then A as a French keyboard has it.
    page.dispatch_event("body", "keydown", {"key": "\u0435", "code": "KeyT"})
    at(page, "Pair 2 of 2 · 1 labelled")
    read(page)
    page.dispatch_event("body", "keydown", {"key": "a", "code": "KeyQ"})
    at(page, "2 labelled")
    page.reload()
    at(page, "2 labelled")
    press(page, "ArrowLeft", "Pair 2 of 2 · 2 labelled")
    press(page, "r", "Pair 2 of 2 · 1 labelled")
    assert list(labels().values()) == ["tie"]


def test_long_outputs_keep_their_headings_in_view_and_fill_a_phone(page, serve):
    texts = {side: "\n".join(f"{side} {n}" for n in range(200)) for side in ("baseline", "candidate")}
    run([row | texts for row in pairs(flip=1)])
    start(page, serve().link)
    page.evaluate("scrollTo(0, 2000)")
    for name in ("Output A", "Output B"):
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_in_viewport(ratio=0.9)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.get_by_role("group", name="Output B").bounding_box()["width"] > 330
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_page_asks_each_criterion_beside_the_contexts_and_stops_once_settled(page, serve):
    rows = [
        row | {"baseline_context": "Old notes", "candidate_context": "New notes"} for row in pairs(flip=60)
    ]
    library.compare(
        rows, judge=always_a, criteria={"tone": "Which is kinder?", "facts": "Which is right?"}, out="out"
    )
    imported(answered(exported("--settle")[:4], "Old"), "--reviewer", "bo")
    start(page, serve("--settle").link)
    at(page, "Pair 3 of 60 · 4 labelled")
    expect(page.locator("#question")).to_have_text("Which is better on tone: Which is kinder?")
    assert page.locator(".contexts .text").first.text_content() == f"{output_a(page)[:3]} notes"
    prefer(page, "Old", "Pair 3 of 60 · 5 labelled")
    expect(page.locator("#question")).to_contain_text("facts")
    imported(answered(exported("--settle")[1:40], "Old"), "--reviewer", "bo")
    prefer(page, "Old", "45 labelled · decided: fail")
    expect(page.locator("#end")).to_contain_text("No more labels are needed")
