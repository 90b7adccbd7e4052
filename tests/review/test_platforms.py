"""From a run on a platform, through its review queue, to the report."""

import json

import pytest

import bothways as library
from bothways.platforms.contract import Sample
from tests.braintrust.harness import braintrust_platform
from tests.langfuse.harness import langfuse_platform
from tests.review.helpers import always_a, labels, origins, review, slot_of
from tests.support.command import bothways, saved_report

SAMPLES = [Sample(f"Question {n}?", f"Old answer {n}.", f"New answer {n}.") for n in range(8)]


class LangfuseReviewer:
    connect = staticmethod(langfuse_platform)

    def __init__(self, platform):
        self.platform = platform

    def queued(self):
        ids = {item["objectId"] for item in self.platform.server.project.queue_items}
        spans = [span for span in self.platform.server.spans if span["id"] in ids]
        return [(span, json.loads(span["input"])["task"], json.loads(span["output"])["A"]) for span in spans]

    def answer(self, span, choice):
        (config,) = self.platform.server.project.configs
        row = {"traceId": span["traceId"], "spanId": span["id"]}
        self.platform.score(row, config["name"], choice, source="ANNOTATION", configId=config["id"])


class BraintrustReviewer:
    connect = staticmethod(braintrust_platform)

    def __init__(self, platform):
        self.platform = platform

    def queued(self):
        return [(row, row["input"], row["output"]["A"]) for row in self.platform.roots("logs")]

    def answer(self, row, choice):
        score = {"A": 1, "TIE": 0.5, "B": 0}[choice]
        self.platform.insert(
            "logs", {"id": row["id"], "_is_merge": True, "scores": {"bothways_review": score}}
        )


@pytest.fixture(params=[LangfuseReviewer, BraintrustReviewer])
def reviewer(request, monkeypatch):
    with request.param.connect(monkeypatch) as platform:
        library.compare(*platform.load(SAMPLES), judge=lambda task, a, b: "A", controls=False)
        yield request.param(platform)


def test_answers_on_the_platform_settle_the_right_variant(reviewer):
    assert "Would send the tasks and outputs of 8 pairs" in review("--send", "--dry-run")
    assert reviewer.queued() == []
    for _ in range(2):
        assert "--fetch" in review("--send")
    queued = sorted(reviewer.queued(), key=lambda entry: entry[1])
    assert len(queued) == 8
    assert {slot_of("New", a) for _, _, a in queued[:5]} == {"A", "B"}
    assert "Answers saved: 0" in review("--fetch")

    for (row, _, a), liked in zip(queued, ["New"] * 5 + ["Old", None], strict=False):
        reviewer.answer(row, slot_of(liked, a) if liked else "TIE")
    assert "bothways report --policy review" in review("--fetch")
    assert labels() == {
        f"Question {n}?": label for n, label in enumerate(["candidate"] * 5 + ["baseline", "tie"])
    }
    bothways("report", "--policy", "review")
    assert [saved_report()[key] for key in ("wins", "losses", "ties", "unresolved")] == [5, 1, 1, 1]


def test_only_what_was_sent_as_a_sample_comes_back_as_one(reviewer):
    assert "--sample 3 --fetch" in review("--sample", 3, "--send")
    for row, _, _ in reviewer.queued():
        reviewer.answer(row, "A")
    review("--fetch")
    assert origins() == {}
    review("--sample", 3, "--fetch")
    assert list(origins().values()) == ["sample"] * 3


def test_a_send_that_the_platform_does_not_confirm_is_incomplete(monkeypatch):
    with langfuse_platform(monkeypatch) as platform:
        library.compare(*platform.load(SAMPLES), judge=lambda task, a, b: "A", controls=False)
        platform.server.after = lambda method, path, reply: platform.server.spans.clear() or reply
        monkeypatch.setenv("BOTHWAYS_PLATFORMS__LANGFUSE__WAIT", "0.05")
        assert "8 pending" in review("--send", status=3)


def test_a_platform_settles_it_in_rounds(monkeypatch):
    samples = [Sample(f"Question {n}?", f"Old answer {n}.", f"New answer {n}.") for n in range(24)]
    for kind in (LangfuseReviewer, BraintrustReviewer):
        monkeypatch.setenv("BOTHWAYS_HOME", kind.__name__)
        with kind.connect(monkeypatch) as platform:
            library.compare(*platform.load(samples), judge=lambda task, a, b: "A", controls=False)
            reviewer = kind(platform)
            assert "--settle --fetch" in review("--settle", "--send")
            assert len(reviewer.queued()) == 20
            for row, _, a in reviewer.queued():
                reviewer.answer(row, slot_of("New", a))
            assert "The labels have decided: pass" in review("--settle", "--fetch")
            review("--settle", "--send")
            assert len(reviewer.queued()) == 20
            assert bothways("gate").exit_code == 0


def test_skipped_pairs_do_not_use_up_the_rounds(monkeypatch):
    samples = [Sample(f"Question {n}?", f"Old answer {n}.", f"New answer {n}.") for n in range(24)]
    with langfuse_platform(monkeypatch) as platform:
        library.compare(*platform.load(samples), judge=lambda task, a, b: "A", controls=False)
        reviewer = LangfuseReviewer(platform)
        review("--settle", "--send")
        for row, _, _ in reviewer.queued():
            reviewer.answer(row, "SKIP")
        review("--settle", "--send")
        assert len(reviewer.queued()) == 24


def test_each_criterion_is_an_item_of_its_own(reviewer):
    criteria = {"tone": "Kinder?", "safety": "Safer?"}
    library.compare(*reviewer.platform.load(SAMPLES[:2]), judge=always_a, criteria=criteria, controls=False)
    review("--send")
    for row, task, a in reviewer.queued():
        reviewer.answer(row, slot_of("New" if "tone: Kinder?" in task else "Old", a))
    assert "Answers saved: 4" in review("--fetch")
    bothways("report", "--policy", "review")
    assert [(each["wins"], each["losses"]) for each in saved_report()["criteria"].values()] == [
        (2, 0),
        (0, 2),
    ]
