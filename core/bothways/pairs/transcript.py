"""Chat messages and tool calls, in OpenAI's, Anthropic's or Gemini's shape, as one readable form."""

from collections.abc import Callable
from typing import Any, NamedTuple

Render = Callable[[Any], str]

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_CALLS = ("function", "function_call", "tool_use", "tool_call")
_CALL_KEYS = {
    "type",
    "id",
    "call_id",
    "index",
    "status",
    "caller",
    "function",
    "name",
    "arguments",
    "input",
    "args",
}
_RESULTS = ("tool_result", "function_call_output")
_TEXTS = ("text", "input_text", "output_text")
# Providers spell their reasoning in ways that would name them, and users never see it.
_PRIVATE = ("thinking", "redacted_thinking", "reasoning")
_MEDIA = ("image", "image_url", "input_image", "input_audio", "input_file", "file", "document")
_BODY = ("content", "parts", "tool_calls", "function_call", "refusal")
# Any other key may be the user's own data, which a transcript would drop.
_MESSAGE_KEYS = {
    *_BODY,
    *("role", "name", "id", "type", "status", "tool_call_id", "annotations", "audio", "cache_control"),
    *("model", "usage", "stop_reason", "stop_sequence", "reasoning", "reasoning_content"),
    *(
        "thinking",
        "thinking_blocks",
        "reasoning_details",
        "provider_specific_fields",
        "stop_details",
        "container",
    ),
}


class MediaError(ValueError):
    """An image, sound or file, which the judge would not see."""


class Turn(NamedTuple):
    role: str
    text: str
    is_call: bool = False


def turns_of(value: Any, as_text: Render, render: Render) -> list[Turn] | None:
    """None unless the value is a message, a tool call, or a list of those.

    `as_text` lays out what the assistant wrote, which is never unwrapped again, and `render` the rest.
    """
    if isinstance(value, dict) and value.keys() == {"messages"}:
        value = value["messages"]
    items = value if isinstance(value, list) else [value]
    if not items or not all(_is_message(item) or _is_block(item) for item in items):
        return None
    return [
        turn
        for item in items
        for role, block in _blocks(item)
        for turn in _turns(role, block, as_text if role.startswith("assistant") else render, render)
    ]


def joined(turns: list[Turn], *, headed: bool = False) -> str:
    if not headed and len({turn.role for turn in turns}) == 1 and turns[0].role in ("user", "assistant"):
        # One speaker needs no heading, and so reads like the same text given plainly.
        return "\n\n".join(turn.text for turn in turns)
    return "\n\n".join(
        turn.text if index and turns[index - 1].role == turn.role else f"[{turn.role}]\n{turn.text}"
        for index, turn in enumerate(turns)
    )


def without_lone_space(text: str) -> str:
    """Some models open every answer with one space. It is indentation only if the next line has it too."""
    if text[:1] == " " and not text[1:2].isspace() and not text.partition("\n")[2].startswith(" "):
        return text[1:]
    return text


def _is_message(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and str(item.get("role")).lower() in _ROLES
        and any(key in item for key in _BODY)
        and all(key in _MESSAGE_KEYS or value in (None, [], {}) for key, value in item.items())
        and item.get("status") in (None, "completed", "in_progress", "incomplete")
        and item.get("type") in (None, "message")
        and isinstance(item.get("id") or "", str)
    )


def _is_block(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    kind = item.get("type")
    if kind in _TEXTS:
        return "text" in item and item.keys() <= {"type", "text", "annotations", "citations", "logprobs"}
    if kind in _CALLS:
        return item.keys() <= _CALL_KEYS and _call_of(item) is not None
    if kind in _RESULTS:
        return "tool_use_id" in item or "call_id" in item
    return kind in _PRIVATE and ("signature" in item or ("summary" in item and "id" in item))


def _call_of(item: dict[str, Any]) -> tuple[str, Any] | None:
    call = item.get("function") or item.get("functionCall") or item
    if isinstance(call, dict) and "name" in call:
        for key in ("arguments", "input", "args"):
            if key in call:
                return str(call["name"]), call[key]
    return None


def _blocks(item: dict[str, Any]) -> list[tuple[str, Any]]:
    """A message's parts, each with its speaker."""
    if not _is_message(item):
        return [("assistant", item)]
    if item.get("audio"):
        raise MediaError
    role = _ROLES[item["role"].lower()]
    if role != "tool" and item.get("name"):
        role = f"{role}: {item['name']}"
    blocks: list[Any] = []
    for key in _BODY:
        body = item.get(key)
        if key in ("tool_calls", "function_call") and body:
            calls = body if isinstance(body, list) else [body]
            blocks += [{**call, "type": "tool_call"} if isinstance(call, dict) else call for call in calls]
        elif isinstance(body, list) and key == "parts":
            blocks += map(_gemini_part, body)
        elif isinstance(body, list) and all(map(_is_part, body)):
            blocks += body
        elif body not in (None, ""):
            blocks.append(body)
    if item.get("annotations"):
        blocks.append({"citations": item["annotations"]})
    return [(role, block) for block in blocks]


def _is_part(part: Any) -> bool:
    """Bedrock's text parts have no type."""
    return isinstance(part, dict) and ("type" in part or part.keys() == {"text"})


def _gemini_part(part: Any) -> Any:
    """Google's SDK spells out every empty field, and in snake case."""
    if not isinstance(part, dict):
        return part
    if part.get("thought") is True:
        return {"type": "thinking"}
    names = {"function_call": "functionCall", "inline_data": "inlineData"}
    return {
        names.get(key, key): value
        for key, value in part.items()
        if value is not None and not key.startswith("thought")
    }


def _turns(role: str, block: Any, render: Render, render_result: Render) -> list[Turn]:
    if not isinstance(block, dict):
        return [Turn(role, without_lone_space(render(block)))]
    kind = block.get("type")
    if (kind in _MEDIA and role != "tool") or "inlineData" in block:
        raise MediaError
    if kind in _PRIVATE:
        return []
    if (kind in _CALLS or "functionCall" in block) and (call := _call_of(block)):
        return [Turn(role, f"Tool call: {call[0]}\n{render(call[1])}", is_call=True)]
    if kind in _RESULTS:
        failed = "Error: " if block.get("is_error") else ""
        return [Turn("tool", failed + render_result(block.get("content", block.get("output"))))]
    if "text" in block and (kind in _TEXTS or len(block) == 1):
        # An answer that has lost its sources differs from one that cites them.
        cited = block.get("citations") or block.get("annotations")
        texts = [block["text"], {"citations": cited}] if cited else [block["text"]]
        return [Turn(role, without_lone_space(render(text))) for text in texts]
    return [Turn(role, render(block))]
