"""Takes the answer out of a response object, and the messages out of a request."""

import re
from typing import Any

# Names are compared in lower case and without underscores, since SDKs differ in that alone.
_USAGE = {"usage", "usagemetadata", "tokenusage", "totalusage", "responsemetadata", "providermetadata"}
_ENDINGS = {"finishreason", "stopreason", "donereason", "systemfingerprint", "llmname"}
_MODELS = {"model", "modelname", "modelid", "modelversion", "provider", "providername"}
_BOOKKEEPING = {
    *_USAGE,
    *_ENDINGS,
    *_MODELS,
    *("id", "responseid", "requestid", "runid", "object", "created", "createdat", "timestamp", "servicetier"),
    *("cost", "latency", "latencyms", "cached", "metrics", "logprobs", "stopsequence", "stopdetails", "done"),
    *("totalduration", "loadduration", "evalcount", "evalduration", "promptevalcount", "promptevalduration"),
    *("inputtokens", "outputtokens", "prompttokens", "completiontokens", "totaltokens"),
}
_ANSWERS = {
    *("output", "message", "content", "text", "answer", "response", "completion", "result"),
    *("outputtext", "generatedtext"),
}
# A bare `model` key may hold a car or a phone, so it marks a response only if it names a language model.
_LANGUAGE_MODEL = re.compile(
    r"(?i)\b(gpt|o[134]\b|claude|gemini|gemma|llama|mi[sx]tral|qwen|deepseek|grok|command-|phi-|openai|anthropic)"
)
_REQUEST = {
    *("model", "temperature", "topp", "topk", "maxtokens", "maxcompletiontokens", "maxoutputtokens"),
    *("stream", "streamoptions", "seed", "n", "reasoningeffort", "frequencypenalty", "presencepenalty"),
}


def answer_in(value: Any) -> Any:
    """The message or answer of a response object. Any other value, and any field that may be data, stays."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict) and _answers(value[0]):
        return answer_in(value[0])
    if not isinstance(value, dict):
        return value
    if answers := _answers(value):
        return answers[0] if len(answers) == 1 else answers
    if "role" in value or not _is_response(value):
        return value
    kept = {key: item for key, item in value.items() if _spelt(key) not in _BOOKKEEPING}
    if "done_reason" in value:
        # Ollama's `context` is the conversation's tokens.
        kept = {key: item for key, item in kept.items() if key not in ("context", "thinking")}
    answer_keys = [key for key, item in kept.items() if _spelt(key) in _ANSWERS and item is not None]
    if not answer_keys:
        return value
    if any(item not in (None, "", [], {}) for key, item in kept.items() if key != answer_keys[0]):
        return {key: without_bookkeeping(item) if _is_response(item) else item for key, item in kept.items()}
    match kept[answer_keys[0]]:
        # Bedrock wraps its message once more.
        case {"message": {"role": _} as message}:
            return message
        case answer:
            return answer_in(answer)


def reports_failure(value: Any) -> bool:
    """True for what an API gives in place of an answer. An app's own `{"error": "Not found"}` may be the answer."""
    match value:
        case {"object": "response", "status": "failed"} | {"error": {"message": str(), "type": str()}}:
            return True
        case {"error": {"message": str(), "code": int(), "status": str()}}:
            return True
        case {"error": error} if error:
            return _is_response(value) and not any(value[key] for key in value if _spelt(key) in _ANSWERS)
    return False


def messages_in(value: Any) -> Any:
    """A chat request without its model and sampling settings, which would name the variant."""
    if (
        isinstance(value, dict)
        and isinstance(value.get("messages"), list)
        and _names_a_model(value.get("model"))
    ):
        return {key: item for key, item in value.items() if _spelt(key) not in _REQUEST}
    return value


def without_bookkeeping(value: Any) -> Any:
    """A response as it was dumped, less what would tell the judge where it came from."""
    if isinstance(value, list):
        return [without_bookkeeping(item) for item in value]
    if isinstance(value, dict):
        return {
            key: without_bookkeeping(item) for key, item in value.items() if _spelt(key) not in _BOOKKEEPING
        }
    return value


def _answers(value: dict[str, Any]) -> list[Any] | None:
    """For the responses that their structure gives away."""
    match value:
        case {"object": "response", "output": list(items)}:
            return [[_output_item(item) for item in items] or ""]
        # A line of OpenAI's or Anthropic's batch results.
        case {"custom_id": _, "response": {"body": dict(body)}} | {
            "custom_id": _,
            "result": {"message": dict(body)},
        }:
            return [answer_in(body)]
        # Pydantic AI's result of a run, and one of its model's responses.
        case {"output": answer, "_state": dict()}:
            return [answer]
        case {"kind": "response", "parts": list(parts)}:
            return [{"role": "assistant", "parts": [_pydantic_ai_part(part) for part in parts]}]
        case {"generations": [list(choices)]} | {"generations": list(choices)}:
            found = [_choice(choice) for choice in choices]
        case {"choices": list(choices)} | {"candidates": list(choices)}:
            found = [_choice(choice) for choice in choices]
        case _:
            return None
    return None if None in found else found


def _choice(choice: Any) -> Any:
    match choice:
        case {"message": {"role": _} as message} | {"content": {"parts": list()} as message}:
            # Gateways add fields of their own, such as LiteLLM's provider_specific_fields.
            keys = ("content", "parts", "tool_calls", "function_call", "refusal", "annotations", "audio")
            return {"role": "assistant", "content": None} | {
                key: message[key] for key in keys if key in message
            }
        case {"text": str(text)} if choice.keys() & {"finish_reason", "generation_info"}:
            return text
        # The answer files of FastChat and Arena-Hard.
        case {"turns": [_, *_] as turns}:
            texts = [turn.get("content") if isinstance(turn, dict) else turn for turn in turns]
            return texts[0] if len(texts) == 1 else texts
    return None


def _output_item(item: Any) -> Any:
    """The Responses API mixes messages with reasoning and with calls of any kind of tool."""
    match item:
        case {"type": "message", "content": content}:
            return {"role": "assistant", "content": content}
        case {"type": "reasoning"}:
            return {"role": "assistant", "content": None}
        case {"name": name, "arguments": arguments}:
            return {"type": "function_call", "name": name, "arguments": arguments}
        case {"type": str(kind)}:
            details = {key: part for key, part in item.items() if key not in ("type", "id", "call_id")}
            return {"type": "function_call", "name": kind, "arguments": details}
    return item


def _pydantic_ai_part(part: Any) -> Any:
    match part:
        case {"part_kind": "text", "content": text}:
            return {"text": text}
        case {"part_kind": "thinking"}:
            return {"type": "thinking"}
        case {"tool_name": name, "args": arguments}:
            return {"type": "tool_call", "name": name, "args": arguments}
    return without_bookkeeping(part)


def _is_response(value: Any) -> bool:
    return isinstance(value, dict) and any(
        _marks_a_response(_spelt(key), item) for key, item in value.items()
    )


def _marks_a_response(key: str, item: Any) -> bool:
    if key in _USAGE:
        return isinstance(item, dict) and (key != "usage" or "token" in str(item).lower())
    return key in _ENDINGS or (key in _MODELS and _names_a_model(item))


def _names_a_model(item: Any) -> bool:
    return isinstance(item, str) and bool(_LANGUAGE_MODEL.search(item))


def _spelt(key: str) -> str:
    return key.replace("_", "").lower()
