import json

import braintrust
import pytest

import bothways
from bothways.platforms.contract import prefers_longer
from tests.braintrust.helpers import experiment, pulled, watching

FILE = {"type": "braintrust_attachment", "key": "k", "filename": "chart.png", "content_type": "image/png"}


def test_an_empty_root_takes_its_childs_data(standin, shared):
    path = shared / "platforms/braintrust/data/recorded/btql-experiment-spans.json"
    spans = json.loads(path.read_text())[0]["response"]["body_jsonl"]
    (output,) = pulled(experiment(standin, "otel", *spans))
    assert (output.input, output.value, output.id) == ({"text": "hello"}, {"result": "5"}, spans[0]["id"])


def test_a_task_that_returned_nothing_does_not_borrow_a_childs_output(platform):
    def task(input, hooks):
        with hooks.span.start_span("draft", type="llm") as span:
            span.log(input=input, output="A draft.")

    platform.evaluate("v", [{"input": "Q"}], task)
    assert [output.value for output in pulled(platform.source("v"), trajectory=True)] == [None]


def test_attachments_are_skipped_and_counted(platform):
    old = experiment(platform, "old", *({"input": q, "output": "text"} for q in ("Q1", "Q2", {"see": FILE})))
    new = experiment(
        platform,
        "new",
        {"input": "Q1", "output": {"answer": [FILE]}},
        {"input": "Q2", "output": f"Log it as {json.dumps(FILE)}"},
        {"input": {"see": FILE}, "output": "A chart."},
    )
    seen = []
    report = bothways.compare(old, new, judge=watching(seen), controls=False)
    assert (report.skipped["candidate_attachment"], report.skipped["baseline_attachment"]) == (2, 1)
    assert {task for task, *_ in seen} == {"Q2"}


def test_a_trajectory_has_the_tasks_tool_calls_and_none_of_a_scorers(platform):
    def agent(city):
        def task(input, hooks):
            with hooks.span.start_span("weather", type="tool") as span:
                span.log(input={"city": city}, output="9 degrees")
            return "Take a coat."

        return task

    for name, city in (("old", "Oslo"), ("new", "Bergen")):
        platform.evaluate(name, [{"input": "Coat?"}], agent(city))
    sources, seen = [platform.source("old"), platform.source("new")], []
    score = next(span for span in platform.spans("new") if span["scores"])
    under_score = {"root_span_id": score["root_span_id"], "span_id": "s", "span_parents": [score["span_id"]]}
    platform.insert("new", under_score | {"span_attributes": {"type": "tool"}, "input": "scorer's own call"})
    assert bothways.compare(*sources, judge=watching(seen), controls=False).identical == 1
    bothways.compare(*sources, judge=watching(seen), controls=False, trajectory=True)
    text = next(a for _, a, _, _ in seen if "Bergen" in a)
    assert text.index("weather") < text.index("9 degrees") < text.index("Take a coat.")
    assert "scorer" not in text


def test_without_tool_spans_a_trajectory_comes_from_the_last_model_call(platform):
    steps = [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "weather", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "9 degrees"}]},
    ]

    def task(input, hooks):
        with hooks.span.start_span("chat", type="llm") as span:
            span.log(input=[{"role": "user", "content": input}, *steps, {"role": "system", "content": "v2"}])
        return "Take a coat."

    platform.evaluate("v", [{"input": "Coat?"}], task)
    (output,) = pulled(platform.source("v"), trajectory=True)
    assert output.value == [*steps, {"role": "assistant", "content": "Take a coat."}]


def test_model_names_in_metadata_are_hidden_from_the_judge(platform):
    old = experiment(platform, "old", {"input": "Q", "output": "I am orca-7."}, metadata={"model": "orca-7"})
    new = experiment(
        platform, "new", {"input": "Q", "output": "Lynx-9 here.", "metadata": {"model": "lynx-9"}}
    )
    assert bothways.compare(old, new, judge=prefers_longer).masked == 2


def test_peoples_scores_come_from_the_root_or_else_its_spans(platform):
    child = {"root_span_id": "t", "span_parents": ["s"]}
    source = experiment(
        platform,
        "v",
        {"input": "root", "output": "A", "scores": {"Quality (human)": 0}},
        {"input": "children", "output": "A", "span_id": "s", "root_span_id": "t"},
        {**child, "span_id": "one", "scores": {"Quality (human)": 1}},
        {**child, "span_id": "two", "scores": {"Quality (human)": 0.5}},
        {"input": "unrated", "output": "A"},
    )
    outputs = pulled(source, label_score="Quality (human)")
    assert {o.input: o.human_score for o in outputs} == {"root": 0, "children": 0.75, "unrated": None}


def test_a_score_that_nobody_has_set_yet_is_told_from_a_typo(platform):
    source = experiment(platform, "v", {"input": "Q", "output": "A"})
    platform.call(
        "POST", "/v1/project_score", project_id=platform.project_id, name="Good", score_type="slider"
    )
    assert pulled(source, label_score="Good")[0].human_score is None
    with pytest.raises(bothways.InputError, match="Nearest: 'Good'"):
        pulled(source, label_score="good")


def test_a_span_gives_the_context_and_the_task_its_cost_and_latency(standin):
    def task(input, hooks):
        hooks.span.start_span("search").log(output=["Passage one.", "Passage two."])
        hooks.span.start_span(type="llm").log(metrics={"tokens": 3000})
        hooks.span.start_span(type="llm").log(metrics={"estimated_cost": 0.02})
        return "A"

    def graded(output):
        braintrust.start_span(type="llm", state=standin.state).log(metrics={"estimated_cost": 5})
        return 1

    standin.evaluate("rag", [{"input": "Q"}], task, scores=[graded])
    (plain,), (output,) = (
        pulled(standin.source("rag")),
        pulled(standin.source("rag"), context="search", costs=True),
    )
    assert (plain.context, plain.cost, plain.latency) == (None, None, None)
    assert (output.context, output.cost) == (["Passage one.", "Passage two."], pytest.approx(0.023))
    (timed,) = (span["metrics"] for span in standin.spans("rag") if span["span_attributes"]["name"] == "task")
    assert output.latency == timed["end"] - timed["start"]
