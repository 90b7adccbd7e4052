"""Scores that people gave, and blind review in an annotation queue."""

import json
from dataclasses import replace

import pytest

import bothways
from bothways import InputError
from bothways.platforms.adapter import Review, ReviewItem
from bothways.platforms.contract import prefers_longer
from tests.langfuse.helpers import adapter, annotate, pulled, samples
from tests.langfuse.server.common import Refusal
from tests.support.command import bothways as command
from tests.support.command import saved_report

ITEMS = [
    ReviewItem(key=f"k{n}", task=f"Q{n}", reference="R", a=f"a{n}", b=f"b{n}", candidate=None)
    for n in range(4)
]
REVIEW = Review(candidate=None, items=ITEMS)


def test_ratings_become_labels(platform):
    sources = platform.load(samples(4))
    old, new = platform.rows.values()
    for row, value in zip(old + new[:3], [3, 3, 3, 3, 1, 5, 1], strict=True):
        platform.score(row, "quality", value, source="ANNOTATION")
    agreement = bothways.compare(*sources, judge=prefers_longer, label_score="quality").agreement
    assert (agreement.labelled, agreement.accuracy) == (3, pytest.approx(2 / 3))


def test_every_kind_of_rating_counts_but_a_models_does_not(v4):
    _, candidate = v4.load(samples(5))
    categories = [{"label": "good", "value": 2}, {"label": "bad", "value": 0}]
    config = v4.call(
        "POST", "score-configs", {"name": "q", "dataType": "CATEGORICAL", "categories": categories}
    )
    two, boolean, worded, on_trace, by_model = v4.rows[v4.candidate]
    v4.score(two, "q", 1)
    v4.score(two, "q", 4)
    v4.score(boolean, "q", 1, dataType="BOOLEAN")
    v4.score(worded, "q", "good", configId=config["id"])
    v4.score(on_trace, "q", 3, observationId=None)
    v4.server.scores.create(
        {"name": "q", "value": 9, "traceId": by_model["traceId"], "source": "EVAL"}, takes_lists=False
    )
    assert [output.human_score for output in pulled(candidate, label_score="q")] == [2.5, 1, 2, 3, None]


def test_a_mistyped_or_unordered_score_is_an_input_error(v4):
    baseline, candidate = v4.load(samples(1))
    assert pulled(baseline, label_score="length")[0].human_score is None
    with pytest.raises(InputError, match="Nearest: 'length'"):
        pulled(candidate, label_score="lenght")
    v4.score(v4.rows[v4.candidate][0], "mood", "calm")
    with pytest.raises(InputError, match="does not stand for a number"):
        pulled(candidate, label_score="mood")


def answers(review):
    return {key: sorted(votes.values()) for key, votes in adapter().fetch_review(review).items()}


def test_a_review_is_sent_once_and_its_answers_come_back(platform):
    for _ in range(2):
        receipt = adapter().send_review(REVIEW)
        assert (receipt.confirmed, receipt.pending) == (4, 0)
    project, spans = platform.server.project, platform.server.spans
    assert sorted(item["objectId"] for item in project.queue_items) == sorted(span["id"] for span in spans)
    assert len(spans) == 4
    assert receipt.url.endswith(f"/annotation-queues/{project.queues[0]['id']}")
    assert annotate(platform, "Q0", "B") == {"A": "a0", "B": "b0"}
    annotate(platform, "Q1", "TIE", "A", "TIE")
    annotate(platform, "Q2", "A", "B")
    assert answers(REVIEW) == {"k0": ["B"], "k1": ["A", "TIE", "TIE"], "k2": ["A", "B"]}


def test_each_reviewer_has_one_vote_and_may_skip_or_answer_through_the_api(v4):
    adapter().send_review(REVIEW)
    targets = {json.loads(each["input"])["task"]: {"traceId": each["traceId"]} for each in v4.server.spans}
    for day, (task, value, fields) in enumerate(
        [
            ("Q0", "A", {"source": "ANNOTATION", "authorUserId": "ann"}),
            ("Q0", "SKIP", {"source": "ANNOTATION", "authorUserId": "bo"}),
            ("Q1", "A", {"metadata": {"reviewer": "cy"}}),
            ("Q1", "tie", {"metadata": {"reviewer": "cy"}}),
            ("Q2", 0, {"metadata": {"reviewer": "cy"}}),
            ("Q3", "A", {"source": "EVAL"}),
        ],
        1,
    ):
        score = {"id": f"s{day}", "name": "bothways_review", "value": value, **targets[task], **fields}
        v4.server.scores.create([score | {"timestamp": f"2026-01-0{day}T00:00:00Z"}], takes_lists=True)
    assert adapter().fetch_review(REVIEW) == {
        "k0": {"ann": "A", "bo": "ABSTAIN"},
        "k1": {"cy": "TIE"},
        "k2": {"cy": "B"},
    }
    v4.call("POST", "scores", {"name": "bothways_review", "value": "left", **targets["Q3"]})
    with pytest.raises(InputError, match=r"is 'left'\. Set it to one of A, TIE, B, SKIP"):
        adapter().fetch_review(REVIEW)


def test_the_queue_keeps_the_drawn_order_when_a_span_is_late(v4):
    server, late = v4.server, []

    def hold_back(method, path, reply):
        if "otel" in path and not late:
            late.extend(each for each in server.spans if "Q1" in each["input"])
            server.spans.remove(late[0])
        return reply

    server.after = hold_back
    assert adapter(platforms={"langfuse": {"wait": 0.05}}).send_review(REVIEW).pending == 3
    assert adapter().send_review(REVIEW).pending == 0
    tasks = {each["id"]: json.loads(each["input"])["task"] for each in server.spans}
    assert [tasks[item["objectId"]] for item in server.project.queue_items] == ["Q0", "Q1", "Q2", "Q3"]


def test_answers_from_the_queue_settle_flips_for_the_right_variant(v4):
    bothways.compare(*v4.load(samples(12)), judge=lambda task, a, b: "A")
    assert command("review", "--send").exit_code == 0
    slots = set()
    for n in range(12):
        shown = annotate(v4, f"Question {n}?")
        slot = "B" if "plainly" in shown["A"] else "A"
        annotate(v4, f"Question {n}?", slot if n < 9 else {"A": "B", "B": "A"}[slot])
        slots.add(slot)
    assert command("review", "--fetch").exit_code == 0
    command("report", "--policy", "review")
    assert (saved_report()["wins"], saved_report()["losses"], slots) == (9, 3, {"A", "B"})


def test_an_answer_is_never_read_against_the_other_order(v4):
    adapter().send_review(REVIEW)
    annotate(v4, "Q0", "A")
    swapped = replace(ITEMS[0], a=ITEMS[0].b, b=ITEMS[0].a)
    assert adapter().fetch_review(Review(candidate=None, items=[swapped])) == {}


def test_a_review_does_not_name_or_link_the_variants(v4):
    _, candidate = v4.load(samples(1))
    before, ref = len(v4.server.spans), pulled(candidate)[0].ref
    adapter().send_review(Review(candidate=None, items=[replace(ITEMS[0], candidate=ref)]))
    shown = json.dumps([v4.server.spans[:-before], v4.server.project.queues, v4.server.project.queue_items])
    assert "a0" in shown
    assert not any(word in shown for word in ("baseline", "candidate", ref["trace"], ref["observation"]))


def test_a_lost_answer_makes_no_duplicate(v4):
    lost = set()

    def lose_once(method, path, reply):
        if method == "POST" and "otel" not in path and path not in lost:
            lost.add(path)
            raise Refusal(502, "lost")
        return reply

    v4.server.after = lose_once
    adapter().send_review(REVIEW)
    project = v4.server.project
    assert (len(lost), len(project.configs), len(project.queues), len(project.queue_items)) == (3, 1, 1, 4)


def test_a_span_that_does_not_show_is_pending_and_not_queued(v4):
    v4.server.after = lambda method, path, reply: v4.server.spans.clear() or reply
    receipt = adapter(platforms={"langfuse": {"wait": 0.05}}).send_review(REVIEW)
    assert (receipt.confirmed, receipt.pending, v4.server.project.queue_items) == (0, 4, [])


def test_a_plan_with_one_queue_can_use_the_existing_one(v4):
    project = v4.server.project
    project.most_queues = 1
    ours = v4.call("POST", "annotation-queues", {"name": "ours", "scoreConfigIds": ["other"]})
    with pytest.raises(InputError, match=r"name one as `queue`"):
        adapter().send_review(REVIEW)
    chosen = adapter(platforms={"langfuse": {"queue": "ours"}})
    with pytest.raises(InputError, match="lacks the score config"):
        chosen.send_review(REVIEW)
    project.queues[0]["scoreConfigIds"].append(project.configs[0]["id"])
    assert chosen.send_review(REVIEW).url.endswith(ours["id"])
