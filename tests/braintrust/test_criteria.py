import pytest

import bothways
from bothways.platforms.contract import SAMPLES, assert_scores_match, prefers_longer
from bothways_braintrust import BothWays, compare_eval
from tests.braintrust.helpers import always, experiment
from tests.support.command import bothways as cli

CRITERIA = {"depth": "Which says more?", "brevity": "Which is shorter?"}


def by_criterion(task, a, b, criteria):
    verdicts = {"depth": prefers_longer(task, a, b), "brevity": prefers_longer(task, b, a)}
    return {name: verdicts[name] for name in criteria}


CASES = [
    {"input": f"Q{n}", "expected": "Fair." * n, "metadata": {"docs": f"Passage {n}."}} for n in (1, 2, 3)
]


def test_all_criteria_go_in_one_write(standin):
    sources = standin.load(SAMPLES)
    before = standin.users_data()
    standin.server.calls.clear()
    for _ in range(2):
        report = bothways.compare(*sources, judge=by_criterion, criteria=CRITERIA, push=True)
    assert sum(call.path.endswith("/insert") for call in standin.server.calls) == 1
    assert standin.metadata()["bothways_brevity"]["win_rate"] == report.criteria["brevity"].win_rate < 0.5
    assert standin.users_data() == before


def test_a_dropped_criterion_loses_its_values_and_a_named_comparison_keeps_its_own(platform):
    sources = platform.load(SAMPLES)
    bothways.compare(*sources, judge=prefers_longer, name="tone", push=True)
    bothways.compare(*sources, judge=by_criterion, criteria=CRITERIA, push=True)
    bothways.compare(*sources, judge=prefers_longer, push=True)
    assert len(platform.scores("bothways_tone")["win"]) == len(SAMPLES)
    assert platform.scores("bothways_brevity") == {"win": [], "flip": []}
    assert platform.metadata()["bothways_brevity"] == "none"
    assert not any(
        "brevity" in name for root in platform.roots() for name in (*root["tags"], *root["metrics"])
    )


def test_the_scorer_scores_each_criterion_and_a_later_push_clears_them(standin):
    scorer = BothWays(by_criterion, criteria=CRITERIA, controls=False)
    result = standin.evaluate("candidate", CASES, always("Fair enough."), scores=[scorer])
    report = compare_eval(result, scorer)
    assert (report.judge_calls, report.criteria["brevity"].wins) == (0, 1)
    assert_scores_match(standin, report.criteria["brevity"], "bothways_brevity")
    old = experiment(standin, "old", *({"input": case["input"], "output": "No."} for case in CASES))
    bothways.compare(old, standin.source("candidate"), judge=prefers_longer, push=True)
    assert standin.scores("bothways_brevity") == {"win": [], "flip": []}


def test_the_scorer_takes_a_panel_and_the_context_in_a_cases_metadata(standin):
    seen = set()

    def grounded(task, a, b, context):
        seen.add(context)
        return prefers_longer(task, a, b)

    scorer = BothWays([grounded, prefers_longer], context="docs", controls=False)
    report = compare_eval(
        standin.evaluate("candidate", CASES, always("Fair enough."), scores=[scorer]), scorer
    )
    assert (report.wins, report.judge_calls, seen) == (2, 0, {case["metadata"]["docs"] for case in CASES})


def test_a_context_in_a_span_is_refused_by_the_scorer(standin):
    def task(input, hooks):
        hooks.span.start_span("search").log(output="Passage.")
        return "A"

    standin.evaluate("old", CASES, task)
    with pytest.raises(bothways.InputError, match="is a span"):
        BothWays(prefers_longer, base=f"{standin.project}/old", context="search")


def test_a_second_baseline_is_named_in_the_receipt(standin):
    main, release, new = (
        experiment(standin, name, {"input": "Q", "output": name}) for name in ("main", "release", "new")
    )
    bothways.compare(main, new, judge=prefers_longer, push=True)
    bothways.compare(release, new, judge=prefers_longer)
    assert "replace those against 'main'" in cli("push").output
    assert "release" in standin.roots("new")[0]["metadata"]["bothways"]["comment"]
