import json
from dataclasses import replace

import pytest

import bothways
from tests.braintrust.helpers import SCORES, adapter, answer, experiment, review_of
from tests.support.command import bothways as cli
from tests.support.command import saved_report


@pytest.fixture
def review(platform):
    experiment(platform, "candidate", {"input": "Q", "output": "A"})
    return review_of(platform, count=5)


def answers(review):
    return {key: sorted(votes.values()) for key, votes in adapter().fetch_review(review).items()}


def test_the_first_pair_that_was_drawn_is_listed_first(standin):
    experiment(standin, "candidate", {"input": "Q", "output": "A"})
    review = review_of(standin, count=12)
    adapter().send_review(review)
    listed = standin.call("POST", f"/v1/project_logs/{standin.project_id}/fetch", limit=100)["events"]
    assert [row["input"] for row in listed] == [item.task for item in review.items]
    assert listed == sorted(listed, key=lambda row: row["created"], reverse=True)


def test_a_flagged_row_shows_the_slots_and_nothing_of_the_variants(platform, review):
    before = platform.users_data()
    receipt = adapter().send_review(review)
    assert (receipt.confirmed, receipt.pending) == (5, 0)
    row = next(root for root in platform.roots("logs") if root["input"] == "Task 0?")
    assert row["output"] == {"A": "left 0", "B": "right 0"}
    assert row["metadata"] == {"~__bt_review_lists": {"__bt_default_review_list": {"status": "PENDING"}}}
    assert not any(word in json.dumps(row) for word in ("candidate", platform.ids["candidate"]))
    assert platform.users_data() == before


def test_answers_come_back_as_slots_one_for_each_reviewer(platform, review):
    adapter().send_review(review)
    for number, choices in enumerate([("A",), ("B", "B", "A"), ("TIE", "SKIP"), ("A", "B")]):
        answer(platform, f"Task {number}?", *choices)
    assert answers(review) == {
        "key0": ["A"],
        "key1": ["A", "B", "B"],
        "key2": ["ABSTAIN", "TIE"],
        "key3": ["A", "B"],
    }


def test_a_score_set_on_the_row_alone_counts_if_it_is_one_of_the_choices(platform, review):
    adapter().send_review(review)
    rows = {root["input"]: root["id"] for root in platform.roots("logs")}
    for task, score in (("Task 0?", 0), ("Task 1?", 0.75)):
        platform.insert("logs", {"id": rows[task], "_is_merge": True, "scores": {"bothways_review": score}})
    assert answers(review) == {"key0": ["B"]}


def test_an_answer_is_never_read_against_swapped_slots(platform, review):
    adapter().send_review(review)
    answer(platform, "Task 0?", "A")
    swapped = [replace(item, a=item.b, b=item.a) for item in review.items]
    assert adapter().fetch_review(replace(review, items=swapped)) == {}


def test_sending_again_changes_no_row(platform, review):
    adapter().send_review(review)
    answer(platform, "Task 0?", "A")
    before = platform.spans("logs")
    assert adapter().send_review(review).confirmed == 5
    assert platform.spans("logs") == before


def test_labels_reach_the_right_variant_whichever_slot_it_had(platform):
    old, new = (
        experiment(platform, name, *({"input": f"Q{n}", "output": f"{text} {n}"} for n in range(8)))
        for name, text in (("old", "Poor"), ("candidate", "Good"))
    )
    assert bothways.compare(old, new, judge=lambda task, a, b: "A", policy="review").unresolved == 8
    assert cli("review", "--send").exit_code == 0
    good = {root["input"]: "A" if "Good" in root["output"]["A"] else "B" for root in platform.roots("logs")}
    assert set(good.values()) == {"A", "B"}
    for task, slot in good.items():
        answer(platform, task, slot)
    assert cli("review", "--fetch").exit_code == 0
    cli("report")
    assert (saved_report()["wins"], saved_report()["unresolved"]) == (8, 0)


def test_a_review_score_with_other_choices_is_refused(platform, review):
    reversed_choices = [{"name": name, "value": 1 - value} for name, value in SCORES.items()]
    score = {"name": "bothways_review", "score_type": "categorical", "categories": reversed_choices}
    platform.call("POST", "/v1/project_score", project_id=platform.project_id, **score)
    with pytest.raises(bothways.InputError, match="A = 1"):
        adapter().send_review(review)
    assert platform.spans("logs") == []
