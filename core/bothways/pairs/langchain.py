"""LangChain's and LangGraph's messages as plain chat messages, without ids, model names or usage."""

from typing import Any

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool"}
# Only LangChain gives a message one of these keys.
_MARKS = {"additional_kwargs", "response_metadata", "usage_metadata", "invalid_tool_calls"}
_KEYS = {
    *_MARKS,
    *("type", "role", "content", "name", "id", "example", "status", "artifact"),
    *("tool_calls", "tool_call_id", "tool_call_chunks", "chunk_position"),
}
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "invalid_tool_call", "tool_call_chunk")


def from_langchain(value: Any) -> Any:
    """The same JSON value, with every LangChain message in it replaced."""
    if isinstance(value, list):
        messages = [_message(item) for item in value]
        if any(messages):
            # Beside a LangChain message, a bare {"type": "system", "content": ...} is one too.
            return [_message(item, certain=True) or from_langchain(item) for item in value]
        return [from_langchain(item) for item in value]
    if not isinstance(value, dict):
        return value
    if message := _message(value):
        return message
    match value.get("messages"):
        case [*turns] if turns and all(map(_is_tuple_message, turns)):
            value = value | {"messages": [{"role": role, "content": text} for role, text in turns]}
    return {key: from_langchain(item) for key, item in value.items()}


def _is_tuple_message(turn: Any) -> bool:
    """LangGraph takes ("user", "Hello") for a message."""
    return isinstance(turn, list) and len(turn) == 2 and turn[0] in (*_ROLES, *_ROLES.values())


def _message(item: Any, *, certain: bool = False) -> dict[str, Any] | None:
    match item:
        # As `dumpd` and `messages_to_dict` wrap it.
        case {"lc": 1, "id": [*_, str(kind)], "kwargs": dict(fields)} if "Message" in kind:
            return _message({"type": kind} | fields, certain=True)
        case {"type": str(kind), "data": dict(fields)} if len(item) == 2 and _MARKS & fields.keys():
            return _message({"type": kind} | fields)
        case {"content": _} if item.keys() <= _KEYS:
            kind = str(item.get("type")).lower().partition("message")[0]
            if certain or kind in ("human", "ai") or _MARKS & item.keys():
                role = _ROLES.get(kind) or item.get("role")
                return _plain_message(role, item) if isinstance(role, str) else None
    return None


def _plain_message(role: str, item: dict[str, Any]) -> dict[str, Any]:
    more = found if isinstance(found := item.get("additional_kwargs"), dict) else {}
    calls = [
        {"name": call.get("name"), "args": call.get("args")} if "args" in call else call
        for key in ("tool_calls", "invalid_tool_calls")
        if isinstance(item.get(key), list)
        for call in item[key]
        if isinstance(call, dict)
    ]
    content = item["content"]
    if calls and isinstance(content, list):
        # Some providers repeat each call among the content's blocks.
        content = [
            part for part in content if not (isinstance(part, dict) and part.get("type") in _CALL_BLOCKS)
        ]
    if item.get("status") == "error" and isinstance(content, str) and not content.startswith("Error"):
        content = f"Error: {content}"
    parts = {
        "tool_calls": calls or more.get("tool_calls"),
        "function_call": None if calls else more.get("function_call"),
        "refusal": more.get("refusal"),
        "audio": more.get("audio"),
    }
    return {"role": role, "content": content} | {key: part for key, part in parts.items() if part}
