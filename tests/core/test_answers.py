"""The judge sees the answer and the whole task, and no difference between two outputs is lost on the way."""

import json

import pytest
from anthropic.types import Message
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, messages_to_dict
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openai.types import Completion
from openai.types.chat import ChatCompletion
from openai.types.responses import Response
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel as ScriptedModel

import bothways
from bothways.pairs.answers import Answer, answer_of, is_ordinary
from bothways.pairs.blinding import Blinder
from bothways.pairs.context import render_context
from bothways.pairs.render import render, tidied
from tests.core.seen import VALUES, judged_pairs, texts, variant


def read(value, task="Why?"):
    return answer_of(value, task).text


@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [
        ("    return x", "return x"),
        ("\tx", "x"),
        (" x", "x"),
        (" a: 1\n b: 2", "a: 1\n b: 2"),
        ("Thinking: it is good for you.", "It is good for you."),
        ("Write <think>x</think> first.", "first."),
        ("```\n</think>\n```", "```"),
    ],
)
def test_outputs_are_judged_as_they_are(baseline, candidate):
    assert texts(baseline, candidate) == (baseline, candidate)


def test_the_space_with_which_some_models_open_is_dropped_as_in_stored_runs():
    assert texts(" Yes.", "No.") == ("Yes.", "No.")


def test_a_dumped_message_differs_from_the_answer_and_names_no_model():
    dump = json.dumps({"role": "assistant", "content": "Paris", "model": "gpt-4o", "id": "msg_1"})
    plain, dumped = texts("Paris", dump)
    assert (plain, json.loads(dumped)) == ("Paris", {"role": "assistant", "content": "Paris"})
    assert texts(dump, "Paris") == (dumped, plain)
    assert texts(dump, dump.replace("msg_1", "msg_2")) is None
    assert texts("Paris", json.loads(dump)) == (plain, dumped)
    assert texts("Lyon", json.loads(dump)) == ("Lyon", "Paris")
    assert texts(json.loads(dump), "Paris") is None
    assert texts(json.loads(dump), {"role": "assistant", "content": dump}) is not None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"answer": "Buy it", "model": "Pixel 9"}, {"answer": "Buy it", "model": "iPhone"}),
        ({"text": "Aspirin", "usage": "Twice a day"}, {"text": "Aspirin", "usage": "Once a day"}),
        ({"answer": "x", "sources": [1], "finish_reason": "stop"}, {"answer": "x", "finish_reason": "stop"}),
        ({"q": "1", "choices": [{"text": "A"}]}, {"q": "2", "choices": [{"text": "A"}]}),
        ([{"type": "text", "text": "x", "citations": [{"url": "u"}]}], [{"type": "text", "text": "x"}]),
        ({"messages": [AIMessage("x")], "total": 1}, {"messages": [AIMessage("x")], "total": 2}),
        (
            [HumanMessage("Why?"), AIMessage("Rude."), HumanMessage("And?"), AIMessage("x")],
            [HumanMessage("Why?"), AIMessage("Kind."), HumanMessage("And?"), AIMessage("x")],
        ),
    ],
)
def test_unwrapping_keeps_whatever_may_be_data(one, other):
    assert read(one) != read(other)


@given(VALUES)
def test_any_json_value_is_read_alike_as_an_object_and_as_text(value):
    assert read({"result": value, "x": 1}) == read(json.dumps({"x": 1, "result": value}))
    assert isinstance(read([value]), str)


@pytest.mark.parametrize(
    "output",
    [
        "<think>\nHm.\n\nWell.\n</think>\n\nYes",
        "<thinking>Hm.</thinking> Yes",
        "[THINK]Hm.[/THINK]Yes",
        "Hm, the user asks.\n</think>\n\nYes",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes",
        "Thinking: Hm.\n\nYes",
        "Thinking: Hm.\n\nWell.\nSignature: c2ln\n\nRedacted Thinking: ZGF0YQ==\n\nYes",
        {"role": "assistant", "content": "<think>Hm.</think>Yes"},
    ],
)
def test_thinking_is_left_out_and_counted_unless_it_is_kept(output):
    pairs = [{"input": "Why?", "baseline": "No", "candidate": output}]
    report, [row] = judged_pairs(pairs)
    assert (row["candidate"], report.thinking.get("candidate"), report.thinking.get("baseline", 0)) == (
        "Yes",
        1,
        0,
    )
    assert "Hm" in judged_pairs(pairs, keep_thinking=True)[1][0]["candidate"]


@given(
    st.lists(
        st.sampled_from([*" \n{[x", "<think>", "</think>", "Thinking: ", "[THINK]", "$ERROR$"]), max_size=6
    )
)
def test_an_ordinary_text_is_only_tidied(parts):
    answer = answer_of(text := "".join(parts), "")
    assert not is_ordinary(text) or (answer, answer.failed) == (Answer(tidied(text)), False)


def test_thinking_that_never_ends_is_an_empty_answer_and_code_keeps_its_indentation():
    assert texts("<think>Hm.</think>\n    return x", "<think>Hm, so") == ("    return x", "")


@pytest.mark.parametrize("failure", ["$ERROR$", "Error code: 429 - {'error': {'message': 'Slow down'}}"])
def test_a_failure_in_place_of_an_output_wins_and_loses_nothing_for_the_baseline(failure):
    rows = [{"input": f"q{n}", "baseline": failure, "candidate": "x" * 99} for n in range(60)]
    with pytest.raises(bothways.InputError, match="60 baseline_error"):
        judged_pairs(rows)
    report, _ = judged_pairs(rows, baseline="candidate", candidate="baseline")
    assert (report.unanswered, report.gate.decision) == (60, "fail")


USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
ENVELOPE = {"id": "id-1", "model": "secret-model", "created": 1}
RESPONSES = {
    "chat": ChatCompletion(
        **ENVELOPE,
        object="chat.completion",
        usage=USAGE,
        choices=[{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Yes"}}],
    ),
    "completion": Completion(
        **ENVELOPE, object="text_completion", choices=[{"index": 0, "finish_reason": "stop", "text": "Yes"}]
    ),
    "responses": Response.construct(
        **ENVELOPE,
        object="response",
        output=[
            {"type": "reasoning", "id": "rs_1", "summary": []},
            {
                "type": "message",
                "id": "m",
                "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": "Yes", "annotations": []}],
            },
        ],
    ),
    "anthropic": Message(
        id="m",
        model="secret-model",
        type="message",
        role="assistant",
        stop_reason="end_turn",
        content=[{"type": "thinking", "thinking": "Hm", "signature": "s"}, {"type": "text", "text": "Yes"}],
        usage={"input_tokens": 1, "output_tokens": 1},
    ),
    "gemini": {
        "candidates": [
            {"content": {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": "Yes"}]}}
        ],
        "modelVersion": "secret-model",
    },
    "bedrock": {
        "output": {"message": {"role": "assistant", "content": [{"text": "Yes"}]}},
        "stopReason": "end_turn",
    },
    "ollama": {
        "model": "m",
        "response": "Yes",
        "done": True,
        "done_reason": "stop",
        "eval_count": 1,
        "context": [1],
        "thinking": "Hm",
    },
    "promptfoo": {"output": "Yes", "tokenUsage": {"total": 2}, "cached": False, "cost": 0.1},
    "named": {"llm_name": "secret-model", "answer": "Yes"},
}


@pytest.mark.parametrize("name", RESPONSES)
def test_a_response_object_gives_its_answer_alone(name):
    assert read(RESPONSES[name]) == "Yes"


def test_pydantic_ais_results_give_their_answer_alone():
    result = Agent(ScriptedModel(custom_output_text="Yes")).run_sync("Why?")
    assert read(result) == read(result.response) == "Yes"


def test_a_request_names_no_model():
    assert (
        render({"model": "gpt-4o", "temperature": 0, "messages": [{"role": "user", "content": "Why?"}]})
        == "Why?"
    )


@tool
def look(city: str) -> str:
    """Looks up the weather."""
    return "Rain"


def run_graph(model_name, *replies, start=None):
    """A real LangGraph agent, whose model gives these replies."""
    facts = {"response_metadata": {"model_name": model_name}}
    model = GenericFakeChatModel(messages=iter([AIMessage(**reply, **facts) for reply in replies]))
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([look]))
    graph.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
    return graph.compile().invoke(
        {"messages": start or [SystemMessage(f"You are {model_name}."), ("user", "Why?")]}
    )


SAVED = {
    "objects": lambda messages: messages,
    "model_dump": lambda messages: [message.model_dump() for message in messages],
    "dumpd": dumpd,
    "messages_to_dict": messages_to_dict,
}


@pytest.mark.parametrize("form", SAVED)
def test_langgraphs_state_gives_the_new_messages_alone(form):
    old, new = ({"messages": SAVED[form](run_graph(name, {"content": "Yes"})["messages"])} for name in "ab")
    assert (read(old), texts(old, new)) == ("Yes", None)
    call = {"content": "", "tool_calls": [{"name": "look", "args": {"city": "Oslo"}, "id": "call_7"}]}
    assert read({"messages": SAVED[form](run_graph("a", call, {"content": "Wet"})["messages"])}) == (
        '[assistant]\nTool call: look\n{\n  "city": "Oslo"\n}\n\n[tool]\nRain\n\n[assistant]\nWet'
    )


def test_questions_pair_whatever_their_message_ids_and_earlier_turns_stay_in_the_task():
    def output(name, answer):
        start = [HumanMessage("A tree?"), AIMessage("Oak."), HumanMessage("Where?")]
        state = run_graph(name, {"content": answer}, start=start)
        return {"input": {"messages": state["messages"][:3]}, "value": state}

    _, [row] = judged_pairs(variant("old", [output("a", "Here")]), variant("new", [output("b", "There")]))
    assert row["input"] == "[user]\nA tree?\n\n[assistant]\nOak.\n\n[user]\nWhere?"
    assert (row["baseline"], row["candidate"]) == ("Here", "There")


def test_earlier_turns_that_the_task_lacks_stay_with_the_answer():
    state = run_graph(
        "a", {"content": "Here"}, start=[("user", "A tree?"), ("ai", "Oak."), ("user", "Where?")]
    )
    assert (
        read(state, "Where?") == "[user]\nA tree?\n\n[assistant]\nOak.\n\n[user]\nWhere?\n\n[assistant]\nHere"
    )


def test_a_letters_signature_does_not_end_the_thinking():
    assert read("Thinking: Hm.\n\nI agree.\nSignature: Ann\n\nThanks") == "I agree.\nSignature: Ann\n\nThanks"


def test_a_chat_models_result_gives_its_answer():
    result = GenericFakeChatModel(messages=iter(["Yes"])).generate([[HumanMessage("Why?")]])
    assert read(result) == "Yes"


def test_what_a_real_langfuse_stored_of_langchain(shared):
    path = shared / "platforms/langfuse/captures/v4.16-more/langchain_and_trace_io_roots.json"
    roots = json.loads(path.read_text(encoding="utf-8"))["roots"]
    assert render(roots["lg-v1"]["input"]) == render(roots["lgh-v1"]["input"]) == "Question 3"
    assert read(roots["lcm-v1"]["output"]) == "Answer 3 quality=5"
    assert read(roots["lg-v1"]["output"]) == read(roots["lgh-v1"]["output"])
    assert read(roots["lg-v1"]["output"]).startswith("[assistant]\nTool call: lookup")


def test_a_dotted_path_chooses_a_field_on_any_source():
    def side(name, *values):
        inputs = ({"job": {"q": f"q{n}"}, "request_id": name} for n in range(3))
        return variant(
            name, [{"input": task, "value": value} for task, value in zip(inputs, values, strict=True)]
        )

    old = side("old", {"steps": ["x", "a"]}, '{"steps": ["b"]}', "plain")
    new = side("new", {"steps": ["c"]}, {"error": "none"}, {"steps": ["d"]})
    report, rows = judged_pairs(old, new, input_field="job.q", output_field="steps.-1")
    assert [(row["input"], row["baseline"], row["candidate"]) for row in rows] == [
        ("q0", "a", "c"),
        ("q2", "plain", "d"),
    ]
    assert report.unanswered == 1
    with pytest.raises(bothways.InputError, match=r"nothing at 'job\.question'.*--input-field"):
        judged_pairs(old, new, input_field="job.question")


def test_an_input_that_is_only_an_id_is_refused():
    with pytest.raises(bothways.InputError, match="only an id and no question"):
        texts("a", "b", task={"question_id": 7})
    assert texts("a", "b", task={"order_id": 7}) == ("a", "b")


def test_context_is_shown_once_or_moves_with_its_output():
    passage = "The Oslo office opens at nine on weekdays, and at ten on Saturdays."

    def side(name, context):
        output = {"input": {"q": "When?", "docs": context}, "value": name, "prompt": f"Use: {context}\nWhen?"}
        return variant(name, [output])

    _, [row] = judged_pairs(side("old", passage), side("new", passage), context="docs")
    assert (row["input"], row["context"]) == ("Use: [the context]\nWhen?", passage)
    found = [Document("Nine.", id="random", metadata={"source": "a.md", "score": 0.9}), Document("Ten.")]
    _, [row] = judged_pairs(side("old", passage), side("new", found), context="docs")
    assert (row["baseline_context"], row["candidate_context"]) == (
        passage,
        "[1] Nine.\nSource: a.md\n\n[2] Ten.",
    )
    assert json.loads(row["input"]) == {"q": "When?"}


def test_a_saved_document_reads_as_the_document_does():
    document = Document("Nine.", metadata={"source": "a.md"})
    assert render_context([dumpd(document)]) == render_context([document]) == "Nine.\nSource: a.md"
    assert render_context({"page_content": "Nine.", "kwargs": None}) == "Nine."


NAMES = ["openai", "anthropic", "gpt-4o", "claude"]


@pytest.mark.parametrize(
    ("output", "masked"),
    [
        (
            "I'm Claude, an AI assistant made by Anthropic. Ask OpenAI.",
            "I'm [model], an AI assistant made by [model]. Ask OpenAI.",
        ),
        ("I am ChatGPT, based on GPT-4o.", "I am ChatGPT, based on [model]."),
        (
            "As a language model trained by OpenAI, I cannot.",
            "As a language model trained by [model], I cannot.",
        ),
        ("Hi, Claude here!", "Hi, [model] here!"),
        ("Ich bin Claude.", "Ich bin [model]."),
        ("It is 4.\n\n\u2014 Claude", "It is 4.\n\n\u2014 [model]"),
        ("[gpt-4o] It is 4.", "[[model]] It is 4."),
    ],
)
def test_a_name_is_masked_where_an_output_speaks_of_itself(output, masked):
    assert Blinder(NAMES).mask(output, "")[0] == masked


@pytest.mark.parametrize(
    "output",
    [
        "from openai import OpenAI",
        "Anthropic",
        "OpenAI made Whisper.",
        "As OpenAI reported, it works.",
        "I am sure that Claude Monet painted it.",
        "I'm using the OpenAI SDK.",
        "The best are:\n- Claude",
        "```python\nprint('I am Claude')\n```",
    ],
)
def test_a_name_in_code_or_as_the_answer_stays(output):
    assert Blinder(NAMES).mask(output, "") == (output, 0)


def test_the_users_own_names_are_masked_in_all_prose_unless_they_are_the_only_difference():
    mask = ["Acme", "Zenith"]
    assert texts("Acme says `Acme()`.", "No.", mask=mask) == ("[model] says `Acme()`.", "No.")
    assert texts("Acme", "Zenith", mask=mask) == ("Acme", "Zenith")


@given(
    st.lists(
        st.sampled_from(["I am ", "As ", "Claude", "A1 ", ", ", "`", "by ", " here", "\n", "I "]), max_size=30
    )
)
def test_masking_changes_nothing_but_names(words):
    output = "".join(words)
    masked, count = Blinder(["claude"]).mask(output, "")
    assert (masked.replace("[model]", "Claude"), masked.count("[model]")) == (output, count)
