"""One view across platforms."""

import pytest

import bothways
from bothways.errors import InputError
from bothways.platforms.contract import Sample, assert_scores_match
from tests.braintrust.harness import braintrust_platform
from tests.langfuse.harness import langfuse_platform
from tests.promptfoo.harness import promptfoo_platform
from tests.support import command
from tests.support.judge_server import judge_server
from tests.support.pairs import figures_of, rows, scripted, write_rows

ROWS = [
    {column: row[column] for column in ("input", "baseline", "candidate")}
    for row in rows(
        candidate=100, baseline=50, tie=20, flip_first=12, flip_second=4, unstable=4, invalid=3, identical=7
    )
]
SAMPLES = [Sample(**row) for row in ROWS]


@pytest.fixture
def platforms(monkeypatch):
    with (
        promptfoo_platform(monkeypatch) as promptfoo,
        langfuse_platform(monkeypatch) as langfuse,
        braintrust_platform(monkeypatch) as braintrust,
    ):
        yield promptfoo, langfuse, braintrust


def test_the_same_200_pairs_give_the_same_figures_everywhere_for_one_bill(platforms):
    with judge_server(scripted) as server:
        first = bothways.compare(write_rows(ROWS), judge="openai:any")
        others = [bothways.compare(*platform.load(SAMPLES), judge="openai:any") for platform in platforms]
    assert (first.cases, first.judge_calls, len(server.requests)) == (200, 386, 386)
    assert [report.judge_calls for report in others] == [0, 0, 0]
    assert [figures_of(report) for report in others] == [figures_of(first)] * 3


def test_a_baseline_on_one_platform_meets_a_candidate_on_another(platforms):
    _, langfuse, braintrust = platforms
    on_langfuse, on_braintrust = langfuse.load(SAMPLES), braintrust.load(SAMPLES)
    expected = figures_of(bothways.compare(ROWS, judge=scripted))
    for baseline, candidate, platform in (
        (on_langfuse[0], on_braintrust[1], braintrust),
        (on_braintrust[0], on_langfuse[1], langfuse),
    ):
        report = bothways.compare(baseline, candidate, judge=scripted, push=True)
        assert figures_of(report) == expected
        assert_scores_match(platform, report)


def test_a_name_and_a_criterion_never_replace_each_others_scores(platforms):
    def prefers_slot_a(task, a, b, criteria):
        return dict.fromkeys(criteria, "A")

    by_criterion = {"judge": prefers_slot_a, "criteria": {"tone": "Which is kinder?"}}
    for platform in platforms:
        sources = platform.load(SAMPLES[:20])
        named = bothways.compare(*sources, judge=scripted, name="tone", push=True)
        with pytest.raises(InputError, match="bothways_tone_win"):
            bothways.compare(*sources, **by_criterion, push=True)
        later = bothways.compare(*sources, **by_criterion)
        assert command.bothways("push", later.run).exit_code == 2
        assert_scores_match(platform, named, "bothways_tone")
        assert command.bothways("push", later.run, "--name", "other").exit_code == 0
