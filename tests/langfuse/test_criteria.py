import asyncio
from types import SimpleNamespace

import pytest

import bothways
from bothways import InputError
from bothways.platforms.contract import SAMPLES, assert_scores_match, prefers_longer
from bothways_langfuse import Baseline
from tests.langfuse.harness import span
from tests.langfuse.helpers import prefers_shorter, push, requests_to, samples

CRITERIA = {"depth": "Which says more?", "brevity": "Which is shorter?"}


def by_criterion(task, a, b, criteria):
    verdicts = {"depth": prefers_longer(task, a, b), "brevity": prefers_longer(task, b, a)}
    return {name: verdicts[name] for name in criteria}


def test_all_criteria_go_in_one_write(platform):
    sources = platform.load(SAMPLES)
    for _ in range(2):
        report = push(sources, by_criterion, criteria=CRITERIA)
    assert platform.figures()["bothways_brevity_win_rate"] == report.criteria["brevity"].win_rate
    assert requests_to(platform, "ingestion", "POST") == 1


def test_a_dropped_criterion_loses_its_scores_and_a_named_comparison_keeps_its_own(v4):
    sources = v4.load(samples(2))
    push(sources, prefers_longer, name="tone")
    push(sources, by_criterion, criteria=CRITERIA)
    report = push(sources, by_criterion, criteria={"depth": CRITERIA["depth"]})
    assert_scores_match(v4, report.criteria["depth"], "bothways_depth")
    names = {score["name"] for score in v4.server.scores.all()}
    assert "bothways_tone_win" in names
    assert not any("brevity" in name for name in names)


def test_each_variants_context_moves_with_its_output(platform):
    items, seen = platform.dataset([{"input": "Q"}]), []
    sources = [platform.experiment(name, items, [f"{name} answer"]) for name in ("old", "new")]
    for name, (task,) in platform.rows.items():
        platform.send(
            [span("search", under=task, observation_type="retriever", observation_output=[f"{name} passage"])]
        )

    def judge(task, a, b, a_context, b_context):
        seen.append((a[:3], a_context[:3], b[:3], b_context[:3]))
        return "A"

    bothways.compare(*sources, judge=judge, context="retriever")
    assert sorted(seen) == [("new", "new", "old", "old"), ("old", "old", "new", "new")]
    with pytest.raises(InputError, match="sees no observation"):
        Baseline("old", judge=judge, context="retriever")


def evaluated(baseline):
    found = asyncio.run(baseline.evaluator(input="Question 1?", output="Answer 1, at much more length."))
    return {each.name: each.value for each in found if each.name.endswith("_win")}


def test_the_evaluator_scores_each_criterion_and_takes_a_panel(v4):
    name = v4.load(samples(2))[0].removeprefix("langfuse:")
    scores = evaluated(Baseline(name, judge=by_criterion, criteria=CRITERIA))
    assert scores == {"bothways_win": 1, "bothways_depth_win": 1, "bothways_brevity_win": 0}
    panel = [prefers_longer, prefers_shorter, lambda task, a, b: prefers_shorter(task, a, b)]
    assert evaluated(Baseline(name, judge=panel)) == {"bothways_win": 0}


def test_the_run_evaluator_gives_each_criterions_figures(v4):
    baseline = Baseline(
        v4.load(samples(1))[0].removeprefix("langfuse:"), judge=by_criterion, criteria=CRITERIA
    )
    result = SimpleNamespace(item={"input": "Question 0?"}, output="Short.", trace_id="t")
    figures = {each.name: each.value for each in asyncio.run(baseline.run_evaluator(item_results=[result]))}
    assert (figures["bothways_depth_win_rate"], figures["bothways_brevity_win_rate"]) == (0, 1)
