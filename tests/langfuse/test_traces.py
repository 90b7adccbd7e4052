from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bothways
from bothways import InputError
from bothways.pairs.render import render
from bothways.platforms.contract import prefers_longer
from bothways.settings import Settings
from bothways_langfuse.selection import Selection
from tests.langfuse.harness import span
from tests.langfuse.helpers import pulled

DAY = datetime(2026, 3, 2, 12, tzinfo=UTC)


def turn(variant, question, output, *, day=0, **more):
    attributes = {
        "trace_tags": ["prod", f"t-{variant}"],
        "trace_name": f"chat-{variant}",
        "release": f"1.0+{variant}",
        "version": f"v-{variant}",
        "environment": f"env-{variant}",
    }
    at = DAY + timedelta(days=day)
    return span("turn", at=at, observation_input=question, observation_output=output, **attributes | more)


@pytest.mark.parametrize(
    "terms",
    ["tag=t-b", "release=1.0+b", "version=v-b", "name=chat-b", "environment=env-b", "tag=t-b&Tag=prod"],
)
def test_each_key_chooses_the_roots_of_one_variant(platform, terms):
    root = turn("b", "Q", "new")
    platform.send([turn("a", "Q", "old"), root, turn("b", "inner", "inner", under=root)])
    assert [output.value for output in pulled(f"traces?{terms}")] == ["new"]


def test_a_trace_with_no_name_goes_by_its_roots(platform):
    platform.send([turn("a", "Q", "named"), turn("b", "Q", "unnamed", trace_name=None)])
    assert [output.value for output in pulled("traces?name=turn")] == ["unnamed"]


def test_the_window_includes_its_start_and_not_its_end(platform):
    platform.send([turn("a", "Q", f"day {day}", day=day) for day in range(4)])
    outputs = pulled("traces?tag=t-a", since=DAY + timedelta(days=1), until=DAY + timedelta(days=3))
    assert [output.value for output in outputs] == ["day 1", "day 2"]


def test_a_failed_root_is_no_answer_but_a_failed_step_is_no_failure(platform):
    recovered = turn("a", "recovered", "A")
    step = span("tool", under=recovered, at=DAY, observation_level="ERROR")
    platform.send([turn("a", "failed", "Error: x", observation_level="ERROR"), recovered, step])
    assert {each.input: each.problem for each in pulled("traces?tag=t-a")} == {
        "failed": "error",
        "recovered": None,
    }


def test_traces_pair_by_a_metadata_key_and_take_scores_in_their_environment(platform):
    spans = [
        turn(variant, f"{variant} asks {n}", output, observation_metadata={"request": f"r{n}"})
        for variant, output in (("a", "short"), ("b", "much longer"))
        for n in range(3)
    ]
    platform.send(spans)
    sources = "langfuse:traces?tag=t-a", "langfuse:traces?tag=t-b"
    report = bothways.compare(
        *sources, judge=prefers_longer, pair_by="request", since=DAY, push=True, judge_version="1"
    )
    assert report.notes == []
    stored = [score for score in platform.server.scores.all() if score["name"] == "bothways_win"]
    assert report.wins == 3
    assert {(s["traceId"], s["environment"], s["value"]) for s in stored} == {
        (each["traceId"], "env-b", 1) for each in spans[3:]
    }


@pytest.mark.parametrize("terms", ["", "tag", "tag=", "tags=x", "since=2026-01-01", "tag=nothing"])
def test_a_selection_of_nothing_is_an_input_error(v4, terms):
    v4.send([turn("a", "Q", "A")])
    with pytest.raises(InputError, match="Langfuse trace"):
        pulled(f"traces?{terms}")


@given(st.lists(st.tuples(st.sampled_from(["tag", "release", "name"]), st.text(min_size=1)), min_size=1))
def test_any_value_can_be_spelt_in_a_selection(terms):
    text = "&".join(f"{key}={quote(value)}" for key, value in terms)
    assert Selection.parse(text, Settings()).terms == tuple(sorted(terms))


def test_a_trajectory_holds_the_tasks_tool_calls_in_order_and_not_an_evaluators(platform):
    source = platform.experiment("agent", platform.dataset([{"input": "Weather?"}]), ["Mild."])
    (task,) = platform.rows["agent"]
    root = {"traceId": task["traceId"], "spanId": task["parentSpanId"]}
    agent = span("loop", under=task, observation_type="agent")
    tools = [
        span(
            name, under=parent, observation_type="tool", observation_input={"x": 1}, observation_output=result
        )
        for name, parent, result in (
            ("locate", agent, "Oslo"),
            ("forecast", task, "12 C"),
            ("grade", root, "good"),
        )
    ]
    platform.send([agent, *tools])
    assert pulled(source)[0].value == "Mild."
    assert render(pulled(source, trajectory=True)[0].value).split("\n\n") == [
        *('[assistant]\nTool call: locate\n{\n  "x": 1\n}', "[tool]\nOslo"),
        *('[assistant]\nTool call: forecast\n{\n  "x": 1\n}', "[tool]\n12 C"),
        "[assistant]\nMild.",
    ]


def test_without_tool_spans_a_trajectory_comes_from_the_last_prompt(platform):
    call = {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "1", "name": "forecast", "input": "Oslo"}],
    }
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "12 C"}]}
    prompt = [
        {"role": "system", "content": "You are variant B."},
        {"role": "user", "content": "Q"},
        call,
        result,
    ]
    root = turn("a", "Q", "Mild.")
    platform.send([root, span("llm", under=root, observation_type="generation", observation_input=prompt)])
    text = render(pulled("traces?tag=t-a", trajectory=True)[0].value)
    assert text == "[assistant]\nTool call: forecast\nOslo\n\n[tool]\n12 C\n\n[assistant]\nMild."


def test_a_model_that_every_trace_names_is_masked_and_one_that_varies_is_not(v4):
    for n, phone in enumerate(("Pixel", "Fairphone")):
        old = turn("a", f"Q{n}", "I am Zephyr. No.", observation_metadata={"model": "zephyr"})
        v4.send(
            [old, turn("b", f"Q{n}", f"I am {phone}'s assistant.", observation_metadata={"model": phone})]
        )
    report = bothways.compare("langfuse:traces?tag=t-a", "langfuse:traces?tag=t-b", judge=prefers_longer)
    assert report.masked == 2


def test_selections_that_overlap_are_refused(v4):
    v4.send([turn("a", "Q", "old"), turn("b", "Q", "new")])
    with pytest.raises(InputError, match="belongs to the baseline as well"):
        bothways.compare("langfuse:traces?tag=t-a", "langfuse:traces?tag=prod", judge=prefers_longer)


def test_traces_are_chosen_by_prompt_and_version_or_by_session(platform):
    for version in (1, 2, None):
        root = turn("a", "Q", f"v{version}", session=f"s{version}")
        used = {"observation_prompt_name": "help", "observation_prompt_version": version} if version else {}
        platform.send([root, span("llm", under=root, at=DAY, observation_type="generation", **used)])

    def values(terms):
        return sorted(output.value for output in pulled(f"traces?{terms}"))

    assert values("prompt=help") == ["v1", "v2"]
    assert values("prompt=help&prompt_version=2&tag=prod") == ["v2"]
    assert values("session=s1") == ["v1"]
    with pytest.raises(InputError, match="prompt=NAME&prompt_version=NUMBER"):
        values("prompt_version=2")


@pytest.mark.parametrize("name", ["search", "retriever"])
def test_a_retriever_gives_the_context_and_the_generations_the_cost(platform, name):
    source = platform.experiment("rag", platform.dataset([{"input": "Q"}]), ["A"])
    (task,) = platform.rows["rag"]
    root = {"traceId": task["traceId"], "spanId": task["parentSpanId"]}
    calls = [
        span("llm", under=parent, observation_type="generation", observation_cost__details={"total": cost})
        for parent, cost in ((task, 0.25), (task, 0.5), (root, 7))
    ]
    platform.send(
        [
            span("search", under=task, observation_type="retriever", observation_output=["One.", "Two."]),
            *calls,
        ]
    )
    (plain,), (output,) = pulled(source), pulled(source, context=name, costs=True)
    assert (plain.context, output.context, output.cost) == (None, ["One.", "Two."], 0.75)
