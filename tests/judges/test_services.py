"""Ways in which real services and servers differ from the plain case."""

import re

import pytest
from aiohttp import web
from openai.types.responses import Response

from bothways.errors import InputError, TransientError
from bothways.judges.base import EMPTY, TOO_LONG, Presentation, Reply
from bothways.judges.prices import price_of
from tests.judges.asking import SHOWN, ask, ask_each, loaded
from tests.support.judge_server import KEY, AnthropicWire, JudgeServer, OpenAIWire, as_json
from tests.support.loopback import serving


def refusal(message, status=400):
    return as_json({"error": {"message": message}}, status)


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_an_empty_answer_in_an_outage_is_a_failed_call(server, usage):
    server.decide = lambda *texts: OpenAIWire.answer("m", None) | {"usage": usage}
    with pytest.raises(TransientError, match="no text"):
        ask("openai:m")


def test_a_schema_that_empties_the_reply_is_dropped(server):
    empty = OpenAIWire.answer("m", "", tokens_in=1000)
    server.decide = lambda *texts: empty if "response_format" in server.requests[-1] else "B"
    first, second = ask_each("openai:m", [SHOWN] * 2)
    assert (first.verdict, second.verdict, len(server.requests)) == ("B", "B", 3)
    assert first.input_tokens == second.input_tokens + 1000


def test_a_reply_that_stays_empty_names_the_cause_and_is_not_reused(server):
    server.decide = lambda *texts: OpenAIWire.answer("m", "")
    judge = loaded("openai:m")
    reply, messages = ask(judge), judge.render(SHOWN)
    assert (reply.verdict, reply.finish_reason) == ("INVALID", EMPTY)
    assert "no text" in reply.text
    assert not judge.may_reuse(reply, messages)
    assert not judge.may_reuse(Reply(finish_reason="stop"), messages)
    assert judge.may_reuse(Reply(finish_reason="length"), messages)
    assert judge.may_reuse(Reply(text="I cannot say.", finish_reason="stop"), messages)


@pytest.mark.parametrize(
    "task", ["word " * 5000, "问题" * 5000, "key:1," * 2000], ids=["words", "Chinese", "data"]
)
@pytest.mark.parametrize(("judge", "wire"), [("openai:m", OpenAIWire), ("anthropic:m", AnthropicWire)])
def test_a_long_task_that_the_server_cut_is_too_long(server, judge, wire, task):
    server.decide = lambda *texts: wire.answer("m", "[[A]]", tokens_in=2051)
    reply = ask(judge, SHOWN._replace(task=task))
    assert (reply.verdict, reply.finish_reason) == ("INVALID", TOO_LONG)
    assert "OLLAMA_CONTEXT_LENGTH" in reply.text


def test_a_timeout_is_marked_so_that_the_runner_slows_down(server):
    server.latency = 5
    with pytest.raises(TransientError) as raised:
        ask("openai:m", timeout=0.05)
    assert raised.value.timed_out


def test_anthropics_refusal_keeps_its_cause(server):
    details = {"type": "refusal", "category": "reasoning_extraction", "explanation": "Not allowed."}
    server.decide = lambda *texts: (
        AnthropicWire.answer("m", "") | {"stop_reason": "refusal", "stop_details": details}
    )
    assert re.search("reasoning_extraction.*Not allowed.*template", ask("anthropic:m").text)


def test_a_model_without_a_system_role_gets_the_same_words_as_one_message(server):
    rejected = "Developer instruction is not enabled for models/gemma-3-27b-it"
    server.decide = lambda *texts: refusal(rejected) if len(server.requests[-1]["messages"]) > 1 else "B"
    assert [reply.verdict for reply in ask_each("openai:m", [SHOWN] * 2)] == ["B", "B"]
    assert server.prompts[1:] == ["\n\n".join(loaded("openai:m").render(SHOWN))] * 2


def test_a_model_with_a_lower_token_limit_gets_that_limit(server):
    rejected = "max_tokens: 8192 > 4096, which is the maximum allowed number of output tokens"
    server.decide = lambda *texts: refusal(rejected) if server.requests[-1]["max_tokens"] > 4096 else "B"
    assert ask("anthropic:m").verdict == "B"
    with pytest.raises(InputError, match="max_tokens in judge_params"):
        ask("anthropic:m", judge_params={"max_tokens": 8192})


def test_gemini_says_in_the_body_how_long_to_wait(server):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}]
    server.decide = lambda *texts: as_json([{"error": {"code": 429, "details": details}}], 429)
    with pytest.raises(TransientError) as raised:
        ask("openai:m")
    assert raised.value.retry_after == 37


@pytest.mark.parametrize(
    ("name", "token"), [("AZURE_OPENAI_AD_TOKEN", KEY), ("OPENAI_API_KEY", "eyJ0.eyJ1.abc")]
)
def test_azure_gets_an_entra_token_as_a_bearer(server, monkeypatch, name, token):
    server.key = token
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/openai/deployments/mine?api-version=2024-10-21")
    monkeypatch.setenv(name, token)
    assert ask("openai:mine").verdict == "A"
    assert (server.headers["authorization"], server.headers.get("api-key")) == (f"Bearer {token}", None)


def test_a_model_of_the_responses_api_gets_a_judge_that_works(monkeypatch):
    async def respond(request):
        text = {"type": "output_text", "text": "[[B]]", "annotations": []}
        message = {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "status": "completed",
            "content": [text],
        }
        body = {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": "gpt-5.5-pro",
            "output": [message],
        }
        body |= {"status": "completed", "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        Response.model_validate(body)
        return web.json_response(body)

    only = "This model is only supported in v1/responses and not in v1/chat/completions."
    server = JudgeServer(lambda *texts: refusal(only, 404))
    server.app.router.add_post("/v1/responses", respond)
    with serving(server.app) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        with pytest.raises(InputError) as raised:
            ask("openai:gpt-5.5-pro")
        assert ask(re.search(r"--judge (\S+),", str(raised.value))[1]).verdict == "B"


def cost_of_long_tasks(server, orders):
    """As a share of the cost without the cache."""
    shown = [Presentation(f"{n} {'Read this. ' * 2000}", *order) for n in range(40) for order in orders]
    judge = loaded("anthropic:claude-sonnet-5-5")
    replies, price = ask_each(judge, shown, together=True), price_of(judge.identity)
    assert sorted(server.prompts) == sorted(judge.render(each).user for each in shown)
    plain = sum(price.cost(each.input_tokens, 0, each.output_tokens) for each in replies)
    return sum(map(price.of, replies)) / plain


def test_the_second_order_reads_a_long_task_from_anthropics_cache(server):
    assert cost_of_long_tasks(server, ["xy", "yx"]) < 0.7


def test_tasks_that_are_sent_once_soon_stop_being_written_to_the_cache(server):
    assert cost_of_long_tasks(server, ["xy"]) < 1.06
