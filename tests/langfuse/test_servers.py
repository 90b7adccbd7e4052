"""The write modes of version 4, and servers that take scores only as a list."""

import json

import pytest

import bothways
from bothways import InputError
from bothways.platforms.contract import SAMPLES, abstains_on_some, assert_scores_match, prefers_longer
from tests.langfuse.harness import ALL_TIME, langfuse_platform, span
from tests.langfuse.helpers import judged, pulled, push, requests_to, samples
from tests.langfuse.server import V4_NEWER
from tests.support.command import bothways as command


@pytest.fixture(params=["legacy", "dual"])
def migrating(request, monkeypatch):
    with langfuse_platform(monkeypatch, write_mode=request.param) as platform:
        yield platform


@pytest.fixture
def list_only(monkeypatch):
    with langfuse_platform(monkeypatch, V4_NEWER) as platform:
        platform.server.takes_ingestion = False
        yield platform


def test_the_stand_in_answers_as_the_recorded_server_in_legacy_mode(shared, monkeypatch):
    recorded = json.loads(
        (shared / "platforms/langfuse/captures/v4.16-more/legacy_write_mode.json").read_bytes()
    )
    experiments, _, _, observations = (each["response"] for each in recorded["exchanges"])
    with langfuse_platform(monkeypatch, write_mode="legacy") as platform:
        platform.load(samples(1))
        assert platform.call("GET", "experiments", params=ALL_TIME) == experiments
        assert platform.call("GET", "v2/observations") == observations
        assert platform.pages("traces", {})


def test_experiments_are_found_and_scored_in_each_write_mode(migrating):
    assert_scores_match(migrating, push(migrating.load(SAMPLES), prefers_longer))


def test_the_input_and_output_of_a_trace_are_read_where_the_server_keeps_them(migrating):
    migrating.load(samples(1))
    migrating.send([span("handler", trace_tags=["v1"], trace_input="Q", trace_output="A")])
    assert [(output.input, output.value) for output in pulled("traces?tag=v1")] == [("Q", "A")]


def test_where_it_does_not_keep_them_the_message_gives_a_way_on(v4):
    for tag, answer in (("v1", "Short."), ("v2", "Much longer.")):
        root = span("handler", trace_tags=[tag], trace_input="Q", trace_output=answer)
        v4.send([root, span("reply", under=root, observation_input="Q", observation_output=answer)])
    with pytest.raises(InputError, match=r"set_trace_io.*&observation=NAME"):
        pulled("traces?tag=v1")
    sources = [f"langfuse:traces?tag={tag}&observation=reply" for tag in ("v1", "v2")]
    assert bothways.compare(*sources, judge=prefers_longer).wins == 1


def test_a_server_that_takes_only_lists_gets_and_replaces_every_score(list_only):
    sources = list_only.load(SAMPLES)
    for judge in (prefers_longer, abstains_on_some):
        list_only.server.requests.clear()
        assert_scores_match(list_only, push(sources, judge))
        assert requests_to(list_only, "ingestion", "POST") == 1


def test_a_list_that_is_partly_refused_is_reported_and_not_sent_again(list_only, monkeypatch):
    monkeypatch.setenv("BOTHWAYS_PLATFORMS__LANGFUSE__WAIT", "0.1")
    judged(list_only.load(samples(3)), prefers_longer)
    list_only.server.scores.refuses = lambda body: body["name"] == "bothways_flip"
    list_only.server.requests.clear()
    result = command("push")
    assert (result.exit_code, requests_to(list_only, "scores", "POST")) == (3, 1)
    assert "refused 3, the first with: Invalid request data" in result.output
