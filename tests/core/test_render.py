import json
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.limits import MAX_NESTING, MAX_TEXT_CHARACTERS
from bothways.pairs.blinding import Blinder
from bothways.pairs.render import UnfitError, case_of, digest, render
from bothways.pairs.transcript import MediaError
from tests.core.seen import KEYS, VALUES

OPENAI_RUN = [
    {"role": "user", "content": "Weather?"},
    {
        "role": "assistant",
        "content": "Checking.",
        "tool_calls": [
            {"id": "call_1", "type": "function", "function": {"name": "look", "arguments": '{"b":1,"a":2}'}}
        ],
    },
    {"role": "tool", "tool_call_id": "call_1", "content": "Rain"},
    {"role": "assistant", "content": "It rains."},
]
ANTHROPIC_RUN = [
    {"role": "user", "content": [{"type": "text", "text": "Weather?"}]},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Hm.", "signature": "x"},
            {"type": "text", "text": "Checking."},
            {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {"a": 2, "b": 1}},
        ],
    },
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "Rain"}]},
    {"role": "assistant", "content": "It rains.", "model": "claude-x", "usage": {"output_tokens": 3}},
]


@given(
    st.lists(VALUES, max_size=3) | st.dictionaries(KEYS, VALUES, max_size=4), st.sampled_from([None, 1, 4])
)
def test_json_layout_makes_no_difference(value, indent):
    assert render(json.dumps(value, indent=indent)) == render(value)


@given(st.text(st.characters(exclude_characters="\r{[")))
def test_text_is_kept_apart_from_line_ends_blank_lines_and_trailing_space(text):
    text = f"\t\tx{text}"
    kept = text.rstrip().encode(errors="backslashreplace").decode()
    assert render(f" \n\n{text} \n".replace("\n", "\r\n")) == kept


@given(st.lists(st.text(max_size=3), max_size=3), st.lists(st.text(max_size=3), max_size=3))
def test_different_texts_have_different_digests(one, other):
    assert (digest(*one) == digest(*other)) == (one == other)


def test_transcripts_of_two_providers_read_alike():
    assert render(OPENAI_RUN) == render(ANTHROPIC_RUN)
    assert render(OPENAI_RUN) == (
        '[user]\nWeather?\n\n[assistant]\nChecking.\n\nTool call: look\n{\n  "a": 2,\n  "b": 1\n}\n\n'
        "[tool]\nRain\n\n[assistant]\nIt rains."
    )


def test_one_message_reads_like_its_text():
    assert render({"role": "assistant", "content": "Hi", "refusal": None}) == "Hi"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"role": "admin", "content": "x", "team": "a"}, {"role": "admin", "content": "x", "team": "b"}),
        ({"role": "user", "content": "x", "name": "Ann"}, {"role": "user", "content": "x", "name": "Bob"}),
        ({"type": "text", "text": "x", "size": 1}, {"type": "text", "text": "x", "size": 2}),
        (
            {"type": "function", "name": "f", "args": [], "doc": "a"},
            {"type": "function", "name": "f", "args": [], "doc": "b"},
        ),
        ('{"a": 1, "a": 2}', '{"a": 2}'),
        ("[0.12345678901234567891]", "[0.12345678901234567892]"),
        ("[12345678901234567890123]", "[12345678901234567890124]"),
    ],
)
def test_outputs_that_differ_are_not_made_identical(one, other):
    assert render(one) != render(other)


def test_python_objects_render_as_their_json():
    @dataclass
    class Answer:
        score: float

    assert render(Answer(1.0)) == render('{"score":1}')
    with pytest.raises(UnfitError, match="holds a object"):
        render(object())


def test_an_image_is_not_judged_as_its_address():
    with pytest.raises(MediaError):
        render([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:..."}}]}])


@pytest.mark.parametrize("depth", [MAX_NESTING + 2, 100_000])
def test_nesting_past_the_limit_is_refused_in_data_and_left_as_text_in_text(depth):
    value = []
    for _ in range(depth):
        value = [value]
    with pytest.raises(UnfitError, match="nested"):
        render(value)
    assert render("[" * depth + "]" * depth) == "[" * depth + "]" * depth


def test_text_past_the_limit_is_refused_not_cut():
    assert len(render("x" * MAX_TEXT_CHARACTERS)) == MAX_TEXT_CHARACTERS
    with pytest.raises(UnfitError, match="over the limit"):
        render("x" * (MAX_TEXT_CHARACTERS + 1))


def test_one_input_is_one_case_however_a_platform_wraps_it():
    forms = ["Why?", {"question": "Why?"}, '{"q": "Why?"}', [{"role": "user", "content": "Why?"}]]
    assert len({case_of(render(form)) for form in forms}) == 1


def test_names_are_masked_as_whole_words_unless_the_task_has_them():
    blinder = Blinder(["gpt-4o", "gpt-4o-mini", "OpenAI"])
    assert blinder.mask("I am GPT-4o-mini by openai, not OpenAIs.", "Who?") == (
        "I am [model] by [model], not OpenAIs.",
        2,
    )
    assert blinder.mask("I'm OpenAI's gpt-4o.", "What is OpenAI?") == ("I'm OpenAI's [model].", 1)


@pytest.mark.parametrize(
    "more", [{"status": "approved"}, {"id": 7}, {"type": "refund"}, {"escalate": False}, {"refund": 0}]
)
def test_a_record_that_looks_like_a_message_keeps_its_data(more):
    assert (
        json.loads(render({"role": "user", "content": "post"} | more))
        == {"role": "user", "content": "post"} | more
    )


@pytest.mark.parametrize("output", [{"text": "Hi.\ngpt-4o here"}, "我是gpt-4o助手"])
def test_a_name_is_masked_without_spaces_around_it(output):
    assert Blinder(["gpt-4o"]).mask(render(output), "")[1] == 1
