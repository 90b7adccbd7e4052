"""The requests and answers of the OpenAI and Anthropic judges, held to the official SDKs' types."""

import anthropic
import openai
import pytest
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from bothways.errors import InputError, TransientError
from bothways.judges.base import TOO_LONG, Presentation, RejectedError
from tests.judges.asking import ask, loaded
from tests.support.judge_server import KEY, AnthropicWire, OpenAIWire, as_json

LONG_RUBRIC = "Be right. " * 500


@pytest.mark.parametrize(
    "settings", [{}, {"rubric": LONG_RUBRIC}, {"structured": False}, {"criteria": ["tone", "safety"]}]
)
@pytest.mark.parametrize(
    ("judge", "kind"),
    [("openai:m", CompletionCreateParamsNonStreaming), ("anthropic:m", MessageCreateParamsNonStreaming)],
)
def test_a_request_has_the_sdks_type(server, judge, kind, settings):
    ask(judge, Presentation("Why? " * 999, "a", "b"), **settings)
    adapter = TypeAdapter(kind)
    # Validation drops unknown keys, so equality shows that there is none.
    assert to_jsonable_python(adapter.validate_python(server.requests[0])) == server.requests[0]


@pytest.mark.parametrize(
    ("judge", "call", "names"),
    [
        ("openai:m", lambda: openai.OpenAI().chat.completions.create, ["authorization"]),
        (
            "anthropic:m",
            lambda: anthropic.Anthropic().messages.create,
            ["authorization", "anthropic-version"],
        ),
    ],
)
def test_the_sdk_sends_the_same_headers_and_body(server, judge, call, names):
    ask(judge)
    ours = server.headers
    call()(**server.requests[0])
    assert server.requests[1] == server.requests[0]
    assert [server.headers[name] for name in names] == [ours[name] for name in names]


def completion(content="[[A]]", finish="stop", usage=None, **message):
    body = OpenAIWire.answer("m", content)
    body["choices"][0] |= {"finish_reason": finish, "message": body["choices"][0]["message"] | message}
    body["usage"] |= usage or {}
    ChatCompletion.model_validate(body)
    return body


def message(text="[[A]]", **fields):
    body = AnthropicWire.answer("m", text) | fields
    Message.model_validate(body)
    return body


THINKING = [{"type": "thinking", "thinking": "[[A]]", "signature": "s"}, {"type": "text", "text": "[[B]]"}]
PARTS = [{"type": "thinking", "thinking": [{"text": "[[A]]"}]}, {"type": "text", "text": "[[B]]"}]


@pytest.mark.parametrize(
    ("judge", "body", "verdict", "finish"),
    [
        ("openai", completion(None, refusal="I will not say [[A]]"), "INVALID", "refusal"),
        ("openai", completion(finish="content_filter"), "INVALID", "content_filter"),
        ("openai", {"choices": [{"finish_reason": "content_filter"}]}, "INVALID", "content_filter"),
        ("openai", completion("So far [[A]]", "length"), "INVALID", "length"),
        ("openai", completion(None, "length"), "INVALID", "length"),
        ("openai", completion("[[B]]", reasoning_content="[[A]]"), "B", "stop"),
        ("openai", {"choices": [{"message": {"content": PARTS}}], "error": None}, "B", None),
        ("anthropic", message(content=THINKING), "B", "end_turn"),
        ("anthropic", message(content=[]), "INVALID", "empty"),
        (
            "anthropic",
            message(stop_reason="schema_enforcement_failed"),
            "INVALID",
            "schema_enforcement_failed",
        ),
        (
            "openai",
            {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]},
            "INVALID",
            "content_filter",
        ),
        ("anthropic", message(stop_reason="refusal"), "INVALID", "refusal"),
        ("anthropic", message("So far [[A]]", stop_reason="max_tokens"), "INVALID", "max_tokens"),
        ("anthropic", message(stop_reason="model_context_window_exceeded"), "INVALID", TOO_LONG),
    ],
)
def test_how_a_reply_ends(server, judge, body, verdict, finish):
    server.decide = lambda *texts: body
    reply = ask(f"{judge}:m")
    assert (reply.verdict, reply.finish_reason) == (verdict, finish)


def test_tokens_include_cached_input_and_thinking(server):
    usage = {
        "input_tokens": 10,
        "output_tokens": 9,
        "cache_read_input_tokens": 80,
        "cache_creation_input_tokens": 10,
    }
    counted = {"prompt_tokens": 100, "total_tokens": 109, "prompt_tokens_details": {"cached_tokens": 80}}
    for judge, body in {"anthropic:m": message(usage=usage), "openai:m": completion(usage=counted)}.items():
        server.decide = lambda *texts, body=body: body
        reply = ask(judge)
        assert (reply.input_tokens, reply.cached_tokens, reply.output_tokens) == (100, 80, 9)


def test_a_prompt_that_the_server_cut_is_too_long(server):
    server.decide = lambda *texts: completion(usage={"prompt_tokens": 4096})
    assert ask("openai:m", Presentation("task", "word " * 3700, "b")).verdict == "A"
    assert ask("openai:m", Presentation("task", "word " * 5000, "b")).finish_reason == TOO_LONG


@pytest.mark.parametrize(
    ("status", "said", "meaning"),
    [
        (400, "the request exceeds the available context size, try increasing it", TOO_LONG),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (8).", TOO_LONG),
        (400, "Input prompt (2716 tokens) is too long and exceeds limit of 2048", TOO_LONG),
        (400, "Input length 9 exceeds the maximum allowed input length of 8 tokens.", TOO_LONG),
        (400, "Your request exceeded model token limit: 8 (requested: 9)", TOO_LONG),
        (422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8", TOO_LONG),
        (413, "", TOO_LONG),
        (429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000", TOO_LONG),
        (400, "content_filter", RejectedError),
        (403, "Your input was flagged for harassment", RejectedError),
        (400, "Content Exists Risk", RejectedError),
        (429, "insufficient_quota", InputError),
        (402, "Insufficient credits", InputError),
        (400, "Your credit balance is too low to access the Anthropic API.", InputError),
        (400, "Please pass a valid API key", InputError),
        (400, "x is not a valid model ID", InputError),
        (400, "Unsupported value: 'temperature' does not support 0 with this model.", InputError),
        (429, "You exceeded your current quota, please retry in 7s.", TransientError),
        (529, "Overloaded", TransientError),
        (400, "Something else.", RejectedError),
    ],
)
@pytest.mark.parametrize("inside_200", [False, True])
def test_what_an_error_means(server, status, said, meaning, inside_200):
    server.decide = lambda *texts: as_json(
        {"error": {"code": status, "message": said}}, 200 if inside_200 else status
    )
    if isinstance(meaning, str):
        assert ask("openai:m").finish_reason == meaning
        return
    with pytest.raises(meaning, match=said) as raised:
        ask("openai:m", judge_params={"temperature": 0})
    assert isinstance(raised.value, TransientError) == (meaning is TransientError)


@pytest.mark.parametrize(
    "body",
    [{"error": "busy"}, {"choices": [{"finish_reason": "error", "message": {"content": "[[A]]"}}]}],
)
def test_an_error_inside_a_200_is_retried(server, body):
    server.decide = lambda *texts: body
    with pytest.raises(TransientError):
        ask("openai:m")


def test_judge_params_join_the_request(server):
    ask("anthropic:m", judge_params={"max_tokens": 50, "output_config": {"effort": "low"}})
    assert server.requests[0]["max_tokens"] == 50
    assert server.requests[0]["output_config"].keys() == {"effort", "format"}


@pytest.mark.parametrize("params", [{"stream": True}, {"output_config": "low"}])
def test_judge_params_that_would_break_the_request(server, params):
    with pytest.raises(InputError, match=next(iter(params))):
        loaded("anthropic:m", judge_params=params)


def test_a_local_server_needs_no_key(server, monkeypatch):
    server.key = None
    monkeypatch.delenv("OPENAI_API_KEY")
    assert ask("openai:llama3:8b").served_model == "llama3:8b"
    assert "authorization" not in server.headers


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_provider_itself_needs_a_key(provider, monkeypatch):
    monkeypatch.delenv(f"{provider.upper()}_BASE_URL")
    with pytest.raises(InputError, match=f"Set {provider.upper()}_API_KEY"):
        loaded(f"{provider}:m").require_key()


def test_azure_gets_its_own_key_in_its_own_header(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/openai/deployments/mine?api-version=2024-10-21")
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-azure")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    assert ask("openai:mine").verdict == "A"
    assert (server.headers["api-key"], server.headers.get("authorization")) == (KEY, None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEY", "sk-secret\nmore"),
        ("OPENAI_BASE_URL", "127.0.0.1:9"),
        ("OPENAI_BASE_URL", "http://me:secret@127.0.0.1:9"),
    ],
)
def test_a_mistyped_variable(server, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError) as raised:
        loaded("openai:m")
    assert "secret" not in str(raised.value)
