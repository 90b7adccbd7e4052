"""An agent's transcript, from the spans that a platform recorded under its row."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bothways.pairs.langchain import from_langchain
from bothways.pairs.render import as_data
from bothways.pairs.responses import answer_in

Message = dict[str, Any]


class ToolStep(NamedTuple):
    """One call of a tool, as its span recorded it."""

    name: str | None
    input: Any
    output: Any
    error: Any = None


def transcript(steps: Sequence[ToolStep], prompts: Sequence[Any], answer: Any) -> Any:
    """The tool calls with their results, then the answer, as chat messages. With no call, the answer as it is.

    `steps` are the tool spans and `prompts` the inputs of the model spans, both in order of their start.
    """
    calls = [message for number, step in enumerate(steps, 1) for message in _call(step, f"call_{number}")]
    calls = calls or prompted_calls(prompts)
    if answer is None or not calls:
        return answer
    answer = answer_in(as_data(answer))
    # Of a whole conversation, as agent frameworks return it, only the end is new.
    return [*calls, *(_messages(answer)[-1:] or [{"role": "assistant", "content": _text(answer)}])]


def prompted_calls(prompts: Sequence[Any]) -> list[Message]:
    """Where tools have no spans, the last prompt holds their calls, after the user's last message."""
    for prompt in reversed(prompts):
        # Braintrust logs Anthropic's system prompt after the other messages.
        messages = [message for message in _messages(prompt) if message["role"] != "system"]
        questions = [at for at, message in enumerate(messages) if _is_question(message)]
        since = messages[questions[-1] + 1 :] if questions else []
        if any(message["role"] != "assistant" for message in since):
            return since
    return []


def _call(step: ToolStep, call_id: str) -> Iterator[Message]:
    function = {"name": step.name or "tool", "arguments": _text(step.input)}
    yield {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]}
    result = f"Error: {_text(step.error)}" if step.error else _text(step.output)
    yield {"role": "tool", "tool_call_id": call_id, "content": result}


def _is_question(message: Message) -> bool:
    """Anthropic sends a tool's result as a message of the user."""
    blocks = content if isinstance(content := message.get("content"), list) else []
    results = (isinstance(block, dict) and block.get("type") == "tool_result" for block in blocks)
    return message["role"] == "user" and not any(results)


def _messages(value: Any) -> list[Message]:
    try:
        value = from_langchain(as_data(value))
    except RecursionError:
        # Rendering refuses it, and names its place.
        return []
    value = value.get("messages", [value]) if isinstance(value, dict) else value
    is_chat = isinstance(value, list) and all(isinstance(each, dict) and "role" in each for each in value)
    return value if is_chat else []


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
