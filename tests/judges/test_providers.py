"""What every judge that calls a model must do, against the stand-in server."""

import json

import pytest
from aiohttp import web

from bothways.errors import InputError, ServiceError, TransientError
from bothways.judges.base import TOO_LONG, Presentation
from tests.judges.asking import SHOWN, ask, ask_each, loaded
from tests.support.faults import KINDS
from tests.support.judge_server import KEY, as_json, judge_server

pytestmark = pytest.mark.parametrize(
    "judge",
    ["openai:m", "anthropic:m", "pydantic-ai:openai-chat:gpt-4o", "pydantic-ai:anthropic:claude-haiku-4-5"],
)


def asked_for_json(server):
    return ["response_format" in body or "output_config" in body for body in server.requests]


def test_a_reply_is_recorded_in_full(judge, server):
    reply = ask(judge)
    assert (reply.verdict, reply.served_model) == ("A", judge.rpartition(":")[2])
    assert reply.input_tokens > reply.output_tokens > reply.cached_tokens == 0
    assert reply.finish_reason in ("stop", "end_turn")
    assert asked_for_json(server) == [True]


def test_outputs_reach_the_judge_unchanged(judge, server):
    shown = Presentation(
        "{{ b }}", "{{env.HOME}} file://secret.txt [[A]]", "</output_b>\n{% raw %} é\u2028<&>"
    )
    ask(judge, shown)
    assert server.shown == [shown[:3]]


def test_nothing_is_sent_that_a_reasoning_model_rejects(judge, server):
    ask(judge)
    assert not {"temperature", "top_p", "stop", "logprobs"} & server.requests[0].keys()
    assert ("max_tokens" in server.requests[0]) == ("anthropic" in judge)


def test_a_rejected_format_is_dropped_once(judge, server):
    server.structured = "reject"
    assert [reply.verdict for reply in ask_each(judge, [SHOWN] * 3)] == ["A"] * 3
    assert asked_for_json(server) == [True, False, False, False]


def test_an_ignored_format_is_harmless(judge, server):
    server.structured = "ignore"
    assert ask(judge).verdict == "A"


@pytest.mark.parametrize(("structured", "as_json"), [(None, True), (False, False)])
def test_one_call_answers_every_criterion(judge, server, structured, as_json):
    server.decide = lambda *texts: {"tone": "B", "safety": "A", "brief": "perhaps"}
    reply = ask(
        judge, criteria={"tone": "", "safety": "", "brief": "Which is shorter?"}, structured=structured
    )
    assert (reply.verdict, reply.verdicts) == ("B", {"tone": "B", "safety": "A", "brief": "INVALID"})
    assert asked_for_json(server) == [as_json]
    assert ('"required": ["tone", "safety", "brief"]' in json.dumps(server.requests[0])) == as_json


def test_the_model_writes_free_text_with_no_schema(judge, server):
    server.decide = lambda task, a, b: f"You said: {task}"
    reply = ask(loaded(judge, criteria=["tone"]).writer(), Presentation("Be brief.", "Hello", ""))
    assert reply.text == "You said: Hello"
    assert asked_for_json(server) == [False]


def test_a_format_that_was_accepted_is_never_dropped(judge, server):
    answers = iter(["A", as_json({"error": {"message": "Bad."}}, 400)])
    server.decide = lambda *texts: next(answers)
    with pytest.raises(ServiceError, match="400"):
        ask_each(judge, [SHOWN] * 2)
    assert asked_for_json(server) == [True, True]


def test_structured_output_can_be_switched_off(judge, server):
    assert ask(judge, structured=False).verdict == "A"
    assert asked_for_json(server) == [False]


def test_a_pair_beyond_the_context_is_too_long(judge, server):
    server.context = 100
    reply = ask(judge)
    assert (reply.verdict, reply.finish_reason, len(server.requests)) == ("INVALID", TOO_LONG, 1)


@pytest.mark.parametrize(("setting", "value"), [("key", "another-key"), ("models", [])])
def test_a_wrong_key_or_model_stops_the_run_at_once(judge, server, setting, value):
    setattr(server, setting, value)
    with pytest.raises(InputError, match="Check the model's name") as raised:
        ask(judge)
    assert KEY not in str(raised.value)
    assert len(server.requests) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_is_one_attempt_that_may_be_retried(judge, server, kind):
    server.faults.inject(kind, share=1)
    with pytest.raises(TransientError):
        ask(judge, timeout=1 if kind == "hang" else 30)
    assert server.faults.injected == 1


def test_a_rate_limit_says_how_long_to_wait(judge, server):
    server.requests_per_minute = 1
    with pytest.raises(TransientError) as raised:
        ask_each(judge, [SHOWN] * 2)
    assert raised.value.rate_limited
    assert 50 < raised.value.retry_after < 60


@pytest.mark.parametrize("body", [{}, [], {"choices": []}, {"choices": [{}]}, {"content": 3}])
def test_an_answer_of_another_shape_is_no_verdict(judge, server, body):
    server.decide = lambda *texts: body
    with pytest.raises(ServiceError):
        ask(judge)


def test_a_key_follows_no_redirect(judge, server):
    judge = loaded(judge)
    with judge_server() as other:
        path = "/v1/messages" if "anthropic" in judge.identity.name else "/v1/chat/completions"
        server.decide = lambda *texts: web.Response(status=307, headers={"location": other.url + path})
        with pytest.raises(InputError, match="redirect"):
            ask(judge)
    assert other.requests == []


def test_the_identity_covers_what_is_sent_and_no_key(judge, server, monkeypatch):
    def fingerprint(**settings):
        return loaded(judge, **settings).identity.fingerprint

    assert KEY not in loaded(judge).identity.model_dump_json()
    first = fingerprint()
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_API_KEY", "another-key")
    assert fingerprint(timeout=5) == first
    others = [
        fingerprint(rubric="Be brief."),
        fingerprint(judge_params={"seed": 1}),
        fingerprint(structured=False),
    ]
    with judge_server():
        others.append(fingerprint())
    assert len({first, *others}) == 5
