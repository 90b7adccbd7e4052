"""An OpenAI-compatible server that does as little as it can: `quick_judge LATENCY REQUESTS_PER_MINUTE`."""

import asyncio
import json
import random
import sys
import threading
import time

from aiohttp import web

from tests.support.loopback import serving

REASONS = "One output answers the question more exactly than the other. " * 5


def completion(message):
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": None} | message,
    }
    usage = {"prompt_tokens": 800, "completion_tokens": 80, "total_tokens": 880}
    whole = {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "gpt-4o",
        "choices": [choice],
        "usage": usage,
    }
    return json.dumps(whole).encode()


def tool_call(choice):
    function = {"name": "select_choice", "arguments": json.dumps({"reasons": REASONS, "choice": choice})}
    return completion({"tool_calls": [{"id": "1", "type": "function", "function": function}]})


VERDICTS = [completion({"content": json.dumps({"reasons": REASONS, "verdict": verdict})}) for verdict in "AB"]
CHOICES = [tool_call(choice) for choice in ("Yes", "No")]


def application(latency, per_second):
    """With a rate, a token bucket that holds one second's worth."""
    tokens, filled = per_second, time.monotonic()

    async def answer(request):
        nonlocal tokens, filled
        body = await request.read()
        if per_second:
            now = time.monotonic()
            tokens, filled = min(per_second, tokens + (now - filled) * per_second), now
            if tokens < 1:
                return web.json_response(
                    {"error": {"message": "Slow down."}}, status=429, headers={"Retry-After": "1"}
                )
            tokens -= 1
        if latency:
            await asyncio.sleep(latency)
        reply = random.choice(CHOICES if b"select_choice" in body else VERDICTS)
        return web.Response(body=reply, content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    return app


if __name__ == "__main__":
    with serving(application(float(sys.argv[1]), float(sys.argv[2]) / 60)) as url:
        print(f"{url}/v1", flush=True)
        threading.Event().wait(3600)
