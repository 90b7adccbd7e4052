"""An output as the judge reads it: the answer, without the thinking or the object around it."""

import re
from typing import Any, NamedTuple

from bothways.pairs.langchain import from_langchain
from bothways.pairs.render import as_data, as_json, as_text, plain, render, tidied
from bothways.pairs.responses import answer_in, reports_failure, without_bookkeeping
from bothways.pairs.transcript import Turn, joined, turns_of

_THINKING = re.compile(
    r"""\s*(?:
        <(think|thinking|thought|seed:think)>.*?(?:</\1>|\Z)
      | \[THINK\].*?(?:\[/THINK\]|\Z)
      | ◁think▷.*?(?:◁/think▷|\Z)
      | <\|begin_of_thought\|>.*?(?:<\|end_of_thought\|>|\Z)
      | (?:<\|start\|>assistant)?<\|channel\|>analysis.*?(?:<\|channel\|>final<\|message\|>|\Z)
      # Promptfoo writes the rest. Without a signature, only the first blank line is sure to come before the answer.
      | Thinking:\ .*?\nSignature:\ (?=\S{24}|\S*\d)[\w+/=-]+(?:\n\n|\Z)
      | (?:Redacted\ )?Thinking:\ .*?\n\n
    )""",
    re.DOTALL | re.VERBOSE,
)
# A model that is stuck in a loop may write thousands, and each may be searched to the end of the text.
_MOST_THINKING_BLOCKS = 20
# Where the chat template opens the thinking, the output holds only its end.
_THINKING_END = "\n</think>\n"
# What FastChat and Arena-Hard store for a failed call, and how OpenAI's and Anthropic's SDKs print an exception.
_FAILURE = re.compile(r"\s*(?:\$ERROR\$\Z|Error code: [45]\d\d - \{)")
# How a text starts if it may be JSON, thinking or a failure.
_UNUSUAL_START = re.compile(r"\s*(?:[{\[<◁$]|Thinking: |Redacted |Error code)")


class Answer(NamedTuple):
    text: str
    # Thinking was left out.
    thinking: bool = False
    # For an answer that came in a message or a response object: that JSON, less its ids and model names.
    dump: str | None = None
    # It is an API's error object.
    is_error: bool = False

    @property
    def failed(self) -> bool:
        return self.is_error or _FAILURE.match(self.text) is not None


def is_ordinary(value: Any) -> bool:
    """True for a text that `answer_of` would only tidy. Most outputs are such, and this is quicker to tell."""
    if not isinstance(value, str) or _UNUSUAL_START.match(value):
        return False
    # One character is found ten times as quickly as a word.
    return "<" not in value or "</think>" not in value


def answer_of(value: Any, task: str, *, keep_thinking: bool = False) -> Answer:
    """Raises as `render` does."""
    data = as_data(value)
    if isinstance(data, str):
        return _from_text(data, keep_thinking)
    try:
        data = plain(data)
    except RecursionError:
        return Answer(render(value))
    if reports_failure(data):
        return Answer("", is_error=True)
    messages = from_langchain(data)
    inner = answer_in(messages if messages == data else _without_echo(messages, task))
    if (turns := turns_of(inner, as_text, render)) is not None:
        answer = _from_turns(turns, keep_thinking)
        is_wrapped_text = all(turn.role == "assistant" and not turn.is_call for turn in turns)
    elif isinstance(inner, str):
        answer, is_wrapped_text = _from_text(inner, keep_thinking), True
    else:
        return Answer(render(inner))
    if is_wrapped_text and not isinstance(data, str):
        return answer._replace(dump=as_json(without_bookkeeping(messages)))
    return answer


def after_turns(earlier: Any, answer: str, *, keep_thinking: bool = False) -> str:
    """A later turn's answer, behind the same variant's earlier turns."""
    turns = turns_of(from_langchain(plain(earlier)), as_text, render) or [Turn("user", render(earlier))]
    return f"{_from_turns(turns, keep_thinking, headed=True).text}\n\n[assistant]\n{answer}"


def _from_text(text: str, keep_thinking: bool) -> Answer:
    text = tidied(text)
    start = 0 if keep_thinking else _answer_start(text)
    if not start:
        return Answer(text)
    # A space after the closing mark separates; indentation starts on a line of its own.
    rest = text[start:] if text[start - 1] == "\n" else text[start:].lstrip(" \t")
    return Answer(as_text(rest), thinking=True)


def _answer_start(text: str) -> int:
    start = 0
    for _ in range(_MOST_THINKING_BLOCKS):
        if not (found := _THINKING.match(text, start)):
            break
        start = found.end()
    if not start and (end := text.find(_THINKING_END)) >= 0:
        before = text[:end]
        if "<think>" not in before and before.count("```") % 2 == 0:
            return end + len(_THINKING_END)
    return start


def _from_turns(turns: list[Turn], keep_thinking: bool, *, headed: bool = False) -> Answer:
    thinking = False
    for index, turn in enumerate(turns):
        if turn.role.startswith("assistant") and not turn.is_call:
            said = _from_text(turn.text, keep_thinking)
            turns[index], thinking = turn._replace(text=said.text), thinking or said.thinking
    return Answer(tidied(joined(turns, headed=headed)), thinking)


def _without_echo(value: Any, task: str) -> Any:
    """LangGraph returns the whole conversation. What comes before the app's first new message is the task."""
    if isinstance(value, dict) and isinstance(value.get("messages"), list):
        return value | {"messages": _without_echo(value["messages"], task)}
    if not isinstance(value, list) or not all(isinstance(item, dict) and "role" in item for item in value):
        return value
    start = 0
    for index, message in enumerate(value):
        if message["role"] in ("system", "user"):
            start = index + 1
        elif not ((said := render(message)) and said in task):
            break
    if any(message["role"] == "user" for message in value[start:]):
        # The task lacks the earlier turns, as when a checkpoint supplied them.
        return [message for message in value if message["role"] != "system"]
    return value[start:] or ""
