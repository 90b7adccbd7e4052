"""What a root's child spans add to it."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from bothways_braintrust.spans import Span

_NOT_THE_APP = ("score", "review", "classifier", "facet", "automation", "preprocessor")


class Trace:
    """The app's own spans under a root. Scorers and reviewers are left out."""

    def __init__(self, root: Span, spans: Iterable[Span]) -> None:
        self.root = root
        self._children: dict[str | None, list[Span]] = {}
        for span in spans:
            if span.type not in _NOT_THE_APP and span.span_attributes.get("purpose") != "scorer":
                for parent in span.span_parents:
                    self._children.setdefault(parent, []).append(span)

    def filled_root(self) -> Span:
        """Some instrumentation leaves the root empty, and logs the input and output one level down."""
        root = self.root
        if root.input is not None:
            return root
        carriers = [span for span in self._below(through_data=False) if _has_data(span)]
        if not (carriers := [span for span in carriers if span.type in ("task", "llm")] or carriers):
            return root
        answering = root if root.output is not None or root.error else carriers[-1]
        found = {"input": carriers[0].input, "output": answering.output, "error": answering.error}
        return root.model_copy(update=found)

    def transcript(self, answer: object) -> list[Any]:
        """The tool calls with their results, then the answer, as chat messages."""
        steps = [step for number, span in enumerate(self._of("tool"), 1) for step in _tool_call(number, span)]
        return [*(steps or _last_turn(self._of("llm"))), {"role": "assistant", "content": _text(answer)}]

    def tool_data(self) -> list[Any]:
        """What the transcript adds to the answer, before it becomes text."""
        return [[span.input, span.output] for span in self._of("tool")] or _last_turn(self._of("llm"))

    def _of(self, span_type: str) -> list[Span]:
        return [span for span in self._below(through_data=True) if span.type == span_type]

    def _below(self, *, through_data: bool) -> list[Span]:
        found: dict[str, Span] = {}
        parents = [self.root]
        while parents:
            for span in self._children.get(parents.pop().span_id, []):
                if span.id not in found and (through_data or not _has_data(span)):
                    parents.append(span)
                found[span.id] = span
        return sorted(found.values(), key=lambda span: (span.start, span.id))


def _has_data(span: Span) -> bool:
    return span.input is not None or span.output is not None


def _tool_call(number: int, span: Span) -> Iterator[dict[str, Any]]:
    function = {"name": span.span_attributes.get("name") or "tool", "arguments": _text(span.input)}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    yield {"role": "assistant", "content": None, "tool_calls": [call]}
    result = f"Error: {_text(span.error)}" if span.error else _text(span.output)
    yield {"role": "tool", "tool_call_id": call["id"], "content": result}


def _last_turn(spans: list[Span]) -> list[Any]:
    """With no tool spans, the last model call's input holds the calls made since the user spoke."""
    calls = [span.input for span in spans if isinstance(span.input, list)]
    # Anthropic's system prompt is logged after the other messages.
    messages = [m for m in (calls[-1] if calls else []) if isinstance(m, dict) and m.get("role") != "system"]
    spoken = [at for at, message in enumerate(messages) if _from_user(message)]
    return messages[spoken[-1] + 1 :] if spoken else []


def _from_user(message: dict[str, Any]) -> bool:
    """Anthropic's tool results have the user's role too."""
    blocks = content if isinstance(content := message.get("content"), list) else []
    results = (isinstance(block, dict) and block.get("type") == "tool_result" for block in blocks)
    return message.get("role") == "user" and not any(results)


def _text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
