"""The review page in headless Chromium."""

import json

from aiohttp import web
from playwright.sync_api import expect

from tests.review.helpers import labels, origins, pairs, run, slot_of
from tests.support.command import bothways, saved_report
from tests.support.loopback import serving


def at(page, status):
    expect(page.locator("#status")).to_have_text(status)


def press(page, key, status):
    page.keyboard.press(key)
    at(page, status)


def prefer(page, start, status):
    """Returns the task that was on show."""
    task = page.text_content("#task")
    press(page, slot_of(start, page.text_content("#a")).lower(), status)
    return task


def test_keys_label_the_right_variant_at_once_and_a_killed_review_resumes(page, serve):
    run(pairs(flip=5, candidate=2))
    first = serve()
    page.goto(first.link)
    at(page, "Pair 1 of 5 · 0 labelled")
    given = {prefer(page, "New", "Pair 2 of 5 · 1 labelled"): "candidate"}
    given[prefer(page, "Old", "Pair 3 of 5 · 2 labelled")] = "baseline"
    first.process.kill()
    first.process.wait()
    assert labels() == given
    page.keyboard.press("t")
    expect(page.get_by_role("alert")).to_contain_text("Not done")
    at(page, "Pair 3 of 5 · 2 labelled")

    second = serve("--port", first.origin.rpartition(":")[2])
    page.goto(second.link)
    expect(page.get_by_role("alert")).to_be_hidden()
    at(page, "Pair 3 of 5 · 2 labelled")
    given[page.text_content("#task")] = "tie"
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
    page.goto(serve("--sample", 2).link)
    at(page, "Pair 1 of 2 · 0 labelled")
    task = prefer(page, "New", "Pair 2 of 2 · 1 labelled")
    press(page, "ArrowLeft", "Pair 1 of 2 · 1 labelled")
    expect(page.get_by_role("button", pressed=True)).to_contain_text(
        f"{slot_of('New', page.text_content('#a'))} is better"
    )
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
    page.goto(serve().link)
    at(page, "Pair 1 of 4 · 0 labelled")
    page.keyboard.press("Control+a")
    held = []
    page.route("**/pairs/0", lambda route: held.append(route))
    page.keyboard.down("t")
    page.keyboard.press("a")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    at(page, "Pair 2 of 4 · 1 labelled")
    page.keyboard.down("t")
    press(page, "ArrowRight", "Pair 3 of 4 · 1 labelled")
    assert (len(held), list(labels().values())) == (1, ["tie"])


def test_markup_in_a_text_is_shown_and_not_run(page, serve):
    markup = (
        '</pre></script><img src=x onerror="document.title=1"><script>document.title=1</script> &amp; {{7*7}}'
    )
    texts = {"input": markup, "reference": markup, "baseline": f"{markup} 1", "candidate": f"{markup}\n  2"}
    run([row | texts for row in pairs(flip=1)])
    page.goto(serve().link)
    at(page, "Pair 1 of 1 · 0 labelled")
    assert sorted(page.locator("pre").all_inner_texts()) == sorted(texts.values())
    assert (page.locator("pre *").count(), page.title()) == (0, "bothways review")


def test_the_traffic_is_the_same_with_the_variants_exchanged(page, serve):
    def traffic(rows):
        run(rows)
        seen = []
        page.goto(serve().link)
        at(page, "Pair 1 of 6 · 0 labelled")
        for key in "abtab":
            seen.append(page.content())
            with page.expect_response("**/pairs/*") as reply:
                page.keyboard.press(key)
            seen.append(reply.value.text())
            expect(page.locator("#task")).to_have_text(reply.value.json()["pair"]["task"])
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
    page.goto(served.link)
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
    page.goto(serve().link)
    for done in range(total):
        at(page, f"Pair {done + 1} of {total} · {done} labelled")
        page.keyboard.press("a" if (page.text_content("#task"), page.text_content("#a")) in better else "b")
    at(page, f"{total} labelled")
    bothways("report", "--policy", "review")
    assert {key: saved_report()[key] for key in expected} == expected
