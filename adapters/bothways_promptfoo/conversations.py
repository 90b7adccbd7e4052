"""With `_conversation` in a prompt, each test continues the earlier tests that have its `conversationId`."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

from bothways.pairs.render import case_of, render
from bothways_promptfoo.evals import Eval, digest
from bothways_promptfoo.model import Cell

Task = dict[str, Any]


class Conversations:
    """The turns of one column so far. Promptfoo's JSON does not save them, so they are gathered again."""

    def __init__(self, source: Eval) -> None:
        prompts = (column.template + column.label for column in source.columns.values())
        self._in_prompt = any("_conversation" in prompt for prompt in prompts)
        self._has_templates = bool(source.head.columns)
        self._turns: defaultdict[str, list[tuple[Task, Cell]]] = defaultdict(list)

    def holds(self, cell: Cell) -> bool:
        """JSONL has no templates. There, an id that the user gave shows that a test is part of a conversation."""
        name = str((cell.metadata or {}).get("conversationId") or "")
        is_named = bool(name) and not name.startswith("__scenario_")
        return not cell.outside_conversation and (self._in_prompt or (is_named and not self._has_templates))

    def before(self, cell: Cell, task: Task) -> list[tuple[Task, Cell]]:
        """The turns before this cell. Give each cell once, in the order of the tests."""
        turns = self._turns[str((cell.metadata or {}).get("conversationId"))]
        # A prompt holds all the turns before it, and they need not stay in memory.
        turns.append((task, cell.model_copy(update={"prompt": None})))
        return turns[:-1]


def case_of_turn(turns: list[tuple[Task, Cell]], task: Task) -> str:
    """`--repeat` puts a test to the same conversation again, and those repeats are trials of one case."""
    distinct = list(dict.fromkeys(digest(each) for each in _tasks(turns, task)))
    path = distinct[: distinct.index(digest(task)) + 1]
    return digest(path) if len(path) > 1 else case_of(render(task))


def messages(turns: list[tuple[Task, Cell]], task: Task) -> list[dict[str, Any]]:
    """Promptfoo leaves a turn that failed out of the conversation."""
    found = []
    for earlier, cell in turns:
        if not cell.failed:
            found += [_said("user", _question(earlier)), _said("assistant", cell.output)]
    return [*found, _said("user", _question(task))]


def questions(turns: list[tuple[Task, Cell]], task: Task) -> list[dict[str, Any]]:
    """The user's turns, which are the same for every column."""
    return [_said("user", _question(each)) for each in _tasks(turns, task)]


def without_answers(prompt: Any) -> list[Any] | None:
    """A chat prompt without the assistant's turns, which is the same for two columns with one template."""
    with suppress(TypeError, ValueError, KeyError, RecursionError):
        return [message for message in json.loads(prompt) if message["role"] != "assistant"]
    return None


def _tasks(turns: list[tuple[Task, Cell]], last: Task) -> list[Task]:
    return [*(task for task, _ in turns), last]


def _question(task: Task) -> Any:
    return next(iter(task.values())) if len(task) == 1 else task


def _said(role: str, content: Any) -> dict[str, str]:
    return {
        "role": role,
        "content": content if isinstance(content, str) else json.dumps(content, default=str),
    }
