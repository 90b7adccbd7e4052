"""A loopback stand-in for the OpenAI and Anthropic APIs, with a judge that you choose.

    with judge_server(lambda task, a, b: "A" if len(a) > len(b) else "B") as server:
        bothways("run", "pairs.csv", "--judge", "openai:any")   # or anthropic:any
        assert len(server.requests) == 120

Inside the block, the base URLs and keys of both providers point at it; `server.environment` holds them.

The function gets the texts of the default prompt (under another template: the user message, "" and "").
It returns "A", "B", "TIE" or "ABSTAIN", which is sent in the format asked for; any other text, which is
sent as it is; a dict, which is the whole body; or an aiohttp response. With criteria, one verdict answers
them all, and a dict of name to verdict answers each.

Set these as keywords, or on the server at any time:
    decide                the function
    latency               seconds before each answer
    key                   the only key accepted; None accepts any, or none
    models                the only models known; None knows all
    context               most characters in a prompt
    requests_per_minute   more get 429 with Retry-After; one second's worth may come at once
    structured            "obey", "ignore" or "reject" a request for structured output
Read these:
    requests              the body of each request that reached the judge's endpoint, past `faults`
    headers               the headers of the latest one
    shown                 (task, a, b) of each one that was put to the function
    prompts               the whole user message of each of those, with its contexts
    peak                  most requests in flight at once
    limited               how many got 429 from `requests_per_minute`
    faults                a `Faults`: `server.faults.inject("503", share=1)`
    batches               the batch endpoints of both providers: see batch_server.py
"""

import asyncio
import math
import os
import re
import time
from contextlib import contextmanager
from unittest import mock

import orjson
from aiohttp import web

from tests.support.batch_server import Batches
from tests.support.faults import Faults
from tests.support.loopback import serving

KEY = "sk-stand-in-0123456789"
VERDICTS = ("A", "B", "TIE", "ABSTAIN")


def longer(task, a, b):
    return "TIE" if len(a) == len(b) else "A" if len(a) > len(b) else "B"


def texts_of(prompt):
    """(task, a, b) from the user message of the default prompt."""
    opening = re.match(r"<task_(\w+)>\n", prompt)
    if not opening:
        return prompt, "", ""
    tags = (f"{name}_{opening[1]}" for name in ("task", "output_a", "output_b"))
    return tuple(prompt.partition(f"<{tag}>\n")[2].partition(f"\n</{tag}>")[0] for tag in tags)


def criteria_in(system):
    """The names that the default prompt asks about."""
    if listed := re.search(r'Its keys are (".*")\. Each holds', system):
        return re.findall(r"\w+", listed[1])
    return re.findall(r"(?m)^(\w+): \[\[VERDICT\]\]$", system)


def written(verdicts, as_object):
    """A reply's text, for one verdict or for a dict of criterion to verdict."""
    reasons = "The stand-in's reasons."
    if isinstance(verdicts, str):
        answer = {"reasons": reasons, "verdict": verdicts}
        return orjson.dumps(answer).decode() if as_object else f"{reasons}\n[[{verdicts}]]"
    if as_object:
        return orjson.dumps(
            {name: {"reasons": reasons, "verdict": each} for name, each in verdicts.items()}
        ).decode()
    return "\n\n".join(f"{reasons}\n{name}: [[{each}]]" for name, each in verdicts.items())


def as_json(body, status=200, headers=None):
    return web.Response(
        body=orjson.dumps(body), status=status, headers=headers, content_type="application/json"
    )


class OpenAIWire:
    @staticmethod
    def key(headers):
        return headers.get("api-key") or headers.get("authorization", "").removeprefix("Bearer ")

    @staticmethod
    def wants_json(body):
        return "response_format" in body

    @staticmethod
    def error(kind, detail=""):
        status, code, message = {
            "key": (401, "invalid_api_key", f"Incorrect API key provided: {detail}."),
            "model": (404, "model_not_found", f"The model `{detail}` does not exist."),
            "context": (400, "context_length_exceeded", f"This model's maximum context length is {detail}."),
            "rate": (429, "rate_limit_exceeded", "Rate limit reached for requests per min (RPM)."),
            "format": (
                400,
                None,
                "'response_format' of type 'json_schema' is not supported with this model.",
            ),
        }[kind]
        kind = "requests" if status == 429 else "invalid_request_error"
        return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}

    @staticmethod
    def answer(model, text, tokens_in=10, tokens_out=5):
        message = {"role": "assistant", "content": text, "refusal": None}
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop", "logprobs": None}],
            "usage": {
                "prompt_tokens": tokens_in,
                "completion_tokens": tokens_out,
                "total_tokens": tokens_in + tokens_out,
                "prompt_tokens_details": {"cached_tokens": 0},
            },
        }


class AnthropicWire:
    @staticmethod
    def key(headers):
        return headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")

    @staticmethod
    def wants_json(body):
        return "format" in body.get("output_config", {})

    @staticmethod
    def error(kind, detail=""):
        status, code, message = {
            "key": (401, "authentication_error", "invalid x-api-key"),
            "model": (404, "not_found_error", f"model: {detail}"),
            "context": (400, "invalid_request_error", f"prompt is too long: over the {detail} maximum"),
            "rate": (429, "rate_limit_error", "This request would exceed your organization's rate limit."),
            "format": (400, "invalid_request_error", "This model does not support output format."),
        }[kind]
        return status, {"type": "error", "error": {"type": code, "message": message}}

    @staticmethod
    def answer(model, text, tokens_in=10, tokens_out=5):
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "stop_sequence": None,
            "usage": {
                "input_tokens": tokens_in,
                "output_tokens": tokens_out,
                "cache_creation_input_tokens": 0,
                "cache_read_input_tokens": 0,
            },
        }

    @staticmethod
    def stream(answer):
        """Pydantic AI streams from this API."""
        events = {
            "message_start": {"message": answer | {"content": [], "stop_reason": None}},
            "content_block_start": {"index": 0, "content_block": answer["content"][0]},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": answer["stop_reason"]}, "usage": answer["usage"]},
            "message_stop": {},
        }
        text = "".join(
            f"event: {name}\ndata: {orjson.dumps({'type': name} | data).decode()}\n\n"
            for name, data in events.items()
        )
        return web.Response(text=text, content_type="text/event-stream")


def _text(content):
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


def _marked_prefix(body):
    contents = (body.get("system", ""), body["messages"][0]["content"])
    blocks = [block for each in contents for block in ([{"text": each}] if isinstance(each, str) else each)]
    while blocks and "cache_control" not in blocks[-1]:
        blocks.pop()
    return _text(blocks)


class JudgeServer:
    def __init__(
        self,
        decide=longer,
        *,
        latency=0,
        key=None,
        models=None,
        context=None,
        requests_per_minute=None,
        structured="obey",
    ):
        self.decide, self.latency, self.key, self.models = decide, latency, key, models
        self.context, self.requests_per_minute, self.structured = context, requests_per_minute, structured
        self.requests, self.shown, self.headers = [], [], {}
        self.prompts = []
        self._cached_prefixes = set()
        self.peak = self.limited = self._in_flight = 0
        self._busy_until = 0
        self.url = None
        self.faults = Faults()
        self.app = web.Application(middlewares=[self.faults.middleware], client_max_size=2**28)
        self.app.router.add_post("/{base:.*}chat/completions", self._handler(OpenAIWire))
        self.app.router.add_post("/v1/messages", self._handler(AnthropicWire))
        self.batches = Batches(self, OpenAIWire, AnthropicWire)

    @property
    def environment(self):
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": self.key or KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": self.key or KEY,
        }

    def respond(self, wire, body):
        """(status, body) for one request, alone or in a batch."""
        if self.models is not None and body["model"] not in self.models:
            return wire.error("model", body["model"])
        if self.structured == "reject" and wire.wants_json(body):
            return wire.error("format")
        contents = [_text(body.get("system", "")), *(_text(each["content"]) for each in body["messages"])]
        size = sum(map(len, contents))
        if self.context is not None and size > self.context:
            return wire.error("context", self.context)
        self.shown.append(texts_of(contents[-1]))
        self.prompts.append(contents[-1])
        # For a `decide` that plays several models.
        self.model = body["model"]
        reply = self.decide(*self.shown[-1])
        names = criteria_in(contents[0] or contents[1])
        if names and reply in VERDICTS:
            reply = dict.fromkeys(names, reply)
        if reply in VERDICTS or (names and isinstance(reply, dict) and reply.keys() & set(names)):
            reply = written(reply, wire.wants_json(body) and self.structured == "obey")
        if not isinstance(reply, str):
            return 200, reply
        return 200, wire.answer(body["model"], reply, size // 4, len(reply) // 4)

    def _bill_cache(self, usage, prefix, was_cached):
        """Anthropic caches a marked prefix of enough tokens, and serves it once the first answer has begun."""
        if (tokens := len(prefix) // 4) >= 1024:
            usage["input_tokens"] -= tokens
            usage["cache_read_input_tokens" if was_cached else "cache_creation_input_tokens"] = tokens
            self._cached_prefixes.add(prefix)

    def _handler(self, wire):
        async def handle(request):
            body = orjson.loads(await request.read())
            self.requests.append(body)
            self.headers = request.headers
            if self.key is not None and wire.key(request.headers) != self.key:
                status, error = wire.error("key", wire.key(request.headers))
                return as_json(error, status)
            if wait := self._wait():
                self.limited += 1
                headers = {"retry-after": str(math.ceil(wait)), "retry-after-ms": str(math.ceil(wait * 1000))}
                return as_json(wire.error("rate")[1], 429, headers)
            prefix = wire is AnthropicWire and _marked_prefix(body)
            was_cached = prefix in self._cached_prefixes
            await self._work()
            status, reply = self.respond(wire, body)
            if isinstance(reply, web.StreamResponse):
                return reply
            if prefix and "usage" in reply:
                self._bill_cache(reply["usage"], prefix, was_cached)
            streamed = body.get("stream") and status == 200 and "usage" in reply
            return wire.stream(reply) if streamed else as_json(reply, status)

        return handle

    async def _work(self):
        self._in_flight += 1
        self.peak = max(self.peak, self._in_flight)
        try:
            await asyncio.sleep(self.latency)
        finally:
            self._in_flight -= 1

    def _wait(self):
        """Seconds until the limit admits a request; 0 admits this one."""
        if self.requests_per_minute is None:
            return 0
        now = time.monotonic()
        if self._busy_until - now > 1:
            return self._busy_until - now - 1
        self._busy_until = max(self._busy_until, now) + 60 / self.requests_per_minute
        return 0


@contextmanager
def judge_server(decide=longer, **options):
    server = JudgeServer(decide, **options)
    with serving(server.app) as server.url, mock.patch.dict(os.environ, server.environment):
        yield server
