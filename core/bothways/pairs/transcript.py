"""Chat messages and tool calls, in OpenAI's, Anthropic's or Gemini's shape, as one readable form."""

from collections.abc import Callable
from typing import Any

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
}


class MediaError(ValueError):
    """An image, sound or file, which the judge would not see."""


def transcript(value: Any, render: Render) -> str | None:
    """None if the value is no message, tool call, or list of those."""
    if isinstance(value, dict) and value.keys() == {"messages"}:
        value = value["messages"]
    items = value if isinstance(value, list) else [value]
    if not items or not all(_is_message(item) or _is_block(item) for item in items):
        return None
    turns = [turn for item in items for turn in _turns(item, render)]
    if len({role for role, _ in turns}) == 1 and turns[0][0] in ("user", "assistant"):
        # One speaker needs no heading, and so reads like the same text given plainly.
        return "\n\n".join(text for _, text in turns)
    return "\n\n".join(
        text if index and turns[index - 1][0] == role else f"[{role}]\n{text}"
        for index, (role, text) in enumerate(turns)
    )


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


def _turns(item: dict[str, Any], render: Render) -> list[tuple[str, str]]:
    if not _is_message(item):
        return _block("assistant", item, render)
    role = _ROLES[item["role"].lower()]
    if role != "tool" and item.get("name"):
        role = f"{role}: {item['name']}"
    blocks: list[Any] = []
    for key in _BODY:
        body = item.get(key)
        if key in ("tool_calls", "function_call") and body:
            calls = body if isinstance(body, list) else [body]
            blocks += [{**call, "type": "tool_call"} if isinstance(call, dict) else call for call in calls]
        elif isinstance(body, list) and (key == "parts" or all(_has_type(part) for part in body)):
            blocks += body
        elif body not in (None, ""):
            blocks.append(body)
    return [turn for block in blocks for turn in _block(role, block, render)]


def _has_type(part: Any) -> bool:
    return isinstance(part, dict) and "type" in part


def _block(role: str, block: Any, render: Render) -> list[tuple[str, str]]:
    if not isinstance(block, dict):
        return [(role, render(block))]
    kind = block.get("type")
    if (kind in _MEDIA and role != "tool") or "inlineData" in block:
        raise MediaError
    if kind in _PRIVATE:
        return []
    if (kind in _CALLS or "functionCall" in block) and (call := _call_of(block)):
        return [(role, f"Tool call: {call[0]}\n{render(call[1])}")]
    if kind in _RESULTS:
        failed = "Error: " if block.get("is_error") else ""
        return [("tool", failed + render(block.get("content", block.get("output"))))]
    if "text" in block and (kind in _TEXTS or len(block) == 1):
        return [(role, render(block["text"]))]
    return [(role, render(block))]
