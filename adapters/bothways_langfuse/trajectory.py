"""Rebuilds an agent's transcript from the observations under its row."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson

from bothways_langfuse.api import BEGINNING, Api, among
from bothways_langfuse.outputs import decoded, present
from bothways_langfuse.shapes import Observation

Message = dict[str, Any]
# A trace's observations by id.
Trace = dict[str | None, Observation]


async def add_trajectories(api: Api, rows: Sequence[Observation]) -> None:
    traces = await observations_in(api, (row.trace_id for row in rows), fields="core,basic,io")
    for row in rows:
        add_trajectory(row, traces.get(row.trace_id, {}))


def add_trajectory(row: Observation, trace: Trace) -> None:
    """Put the row's tool calls before its output."""
    inner = [span for span in trace.values() if _lies_under(span, row, trace)]
    inner.sort(key=lambda span: (span.start_time, span.name or ""))
    steps = _tool_steps(inner) or _prompted_steps(inner)
    if steps and present(row.output) is not None:
        row.output = [*steps, *_answer(row.output)]


async def observations_in(api: Api, trace_ids: Iterable[str], *, fields: str) -> dict[str, Trace]:
    """By trace id. Version 3 always gives every field."""
    v4 = await api.is_v4()
    path = "v2/observations" if v4 else "observations"
    extra = {"fields": fields, "fromStartTime": BEGINNING} if v4 else {}
    traces: dict[str, Trace] = {}
    for query in among("traceId", trace_ids):
        for span in await api.rows(Observation, path, {**query, **extra}):
            traces.setdefault(span.trace_id, {})[span.id] = span
    return traces


def _lies_under(span: Observation, row: Observation, trace: Trace) -> bool:
    """An experiment's trace also holds its evaluators, whose calls are no part of the answer."""
    for _ in trace:
        if span.type == "EVALUATOR":
            return False
        if span.parent_observation_id == row.id:
            return True
        if span.is_root_observation or not span.parent_observation_id:
            return False
        if span.parent_observation_id not in trace:
            # The SDK leaves out the spans of libraries that it does not know, which breaks the chain.
            return True
        span = trace[span.parent_observation_id]
    return False


def _tool_steps(spans: Sequence[Observation]) -> list[Message]:
    tools = [span for span in spans if span.type in ("TOOL", "RETRIEVER")]
    return [message for number, tool in enumerate(tools) for message in _call(tool, f"call_{number}")]


def _call(tool: Observation, call_id: str) -> Iterator[Message]:
    function = {"name": tool.name, "arguments": _text(tool.input)}
    yield {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]}
    yield {"role": "tool", "tool_call_id": call_id, "content": _text(tool.output)}


def _prompted_steps(spans: Sequence[Observation]) -> list[Message]:
    """Where tools have no spans, the last prompt holds their calls, after the user's last message."""
    prompts = [_messages(span.input) for span in spans if span.type == "GENERATION"]
    for prompt in reversed(prompts):
        asked = [at for at, message in enumerate(prompt) if _is_question(message)]
        steps = prompt[asked[-1] + 1 :] if asked else []
        if any(step["role"] in ("tool", "user") for step in steps):
            return steps
    return []


def _is_question(message: Message) -> bool:
    """Anthropic sends a tool's result as a message of the user."""
    blocks = message["content"] if isinstance(message.get("content"), list) else []
    results = any(isinstance(block, dict) and block.get("type") == "tool_result" for block in blocks)
    return message["role"] == "user" and not results


def _messages(value: Any) -> list[Message]:
    value = decoded(value)
    value = value.get("messages", [value]) if isinstance(value, dict) else value
    is_chat = isinstance(value, list) and all(isinstance(each, dict) and "role" in each for each in value)
    return value if is_chat else []


def _answer(output: Any) -> list[Message]:
    """Of a whole conversation, as agent frameworks return it, only the end is new."""
    return _messages(output)[-1:] or [{"role": "assistant", "content": _text(output)}]


def _text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else orjson.dumps(value).decode()
