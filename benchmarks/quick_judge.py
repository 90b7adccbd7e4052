"""An OpenAI-compatible server that does as little as it can: `quick_judge LATENCY REQUESTS_PER_MINUTE`."""

import asyncio
import json
import random
import sys
import threading
import time

from aiohttp import web

from benchmarks.rig import prose
from tests.support.loopback import serving


def reasons(seed):
    rng = random.Random(seed)
    return f"Output A says that {prose(rng, 130)}. Output B says that {prose(rng, 130)}."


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


def tool_call(why, choice):
    function = {"name": "select_choice", "arguments": json.dumps({"reasons": why, "choice": choice})}
    return completion({"tool_calls": [{"id": "1", "type": "function", "function": function}]})


ANSWERS = [(reasons(seed), "AB"[seed % 2]) for seed in range(2000)]
IN_JSON = [completion({"content": json.dumps({"reasons": why, "verdict": slot})}) for why, slot in ANSWERS]
IN_PROSE = [completion({"content": f"{why}\n\n[[{slot}]]"}) for why, slot in ANSWERS]
FOR_BATTLE = [tool_call(why, "Yes" if slot == "A" else "No") for why, slot in ANSWERS]
CRITERIA = ("correctness", "tone", "safety")
BY_CRITERION = [
    completion({"content": json.dumps({name: {"reasons": why, "verdict": slot} for name in CRITERIA})})
    for why, slot in ANSWERS
]


def reply_to(body):
    if b"select_choice" in body:
        return random.choice(FOR_BATTLE)
    if b"response_format" in body:
        return random.choice(BY_CRITERION if b'"safety"' in body else IN_JSON)
    if b"stands for the candidate" in body:
        # One object answers both questions of `explain`.
        themes = {str(number): number % 3 for number in range(100)}
        return completion({"content": json.dumps({"themes": ["Too vague", "Wrong facts"]} | themes)})
    return random.choice(IN_PROSE)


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
        return web.Response(body=reply_to(body), content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    return app


if __name__ == "__main__":
    with serving(application(float(sys.argv[1]), float(sys.argv[2]) / 60)) as url:
        print(f"{url}/v1", flush=True)
        threading.Event().wait(3600)
