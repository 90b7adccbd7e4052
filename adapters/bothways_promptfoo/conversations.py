"""With `_conversation` in a prompt, each test continues the earlier tests that have its `conversationId`."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

from bothways_promptfoo.evals import Eval, digest
from bothways_promptfoo.model import Cell

Task = dict[str, Any]


class Conversations:
    """The turns of one column so far. Promptfoo's JSON does not save them, so they are gathered again."""

    def __init__(self, source: Eval) -> None:
        prompts = (column.template + column.label for column in source.columns.values())
        self.in_use = any("_conversation" in prompt for prompt in prompts) or any(
            cell.saved_turns is not None for cell in source.samples.values()
        )
        self._turns: defaultdict[str, list[tuple[Task, Cell]]] = defaultdict(list)

    def before(self, cell: Cell, task: Task) -> list[tuple[Task, Cell]]:
        """The turns before this cell. Give each cell once, in the order of the tests."""
        if not self.in_use or cell.outside_conversation:
            return []
        turns = self._turns[str((cell.metadata or {}).get("conversationId"))]
        # A prompt holds all the turns before it, and they need not stay in memory.
        turns.append((task, cell.model_copy(update={"prompt": None, "saved_turns": None})))
        return turns[:-1]


def case_of_turn(turns: list[tuple[Task, Cell]], task: Task) -> str:
    """`--repeat` puts a test to the same conversation again, and those repeats are trials of one case."""
    distinct = list(dict.fromkeys(digest(each) for each in [*(earlier for earlier, _ in turns), task]))
    return digest(distinct[: distinct.index(digest(task)) + 1])


def messages(turns: list[tuple[Task, Cell]], task: Task) -> list[dict[str, Any]]:
    """Promptfoo leaves a turn that failed out of the conversation."""
    found = []
    for earlier, cell in turns:
        if not cell.failed:
            found += [_said("user", _question(earlier)), _said("assistant", cell.output)]
    return [*found, _said("user", _question(task))]


def questions(turns: list[tuple[Task, Cell]], task: Task) -> list[dict[str, Any]]:
    """The user's turns, which are the same for every column."""
    return [_said("user", _question(each)) for each in [*(earlier for earlier, _ in turns), task]]


def without_answers(prompt: Any) -> list[Any] | None:
    """What is left of a chat prompt is the same for two columns with one template."""
    with suppress(TypeError, ValueError, KeyError, RecursionError):
        return [message for message in json.loads(prompt) if message["role"] != "assistant"]
    return None


def _question(task: Task) -> Any:
    return next(iter(task.values())) if len(task) == 1 else task


def _said(role: str, content: Any) -> dict[str, str]:
    return {
        "role": role,
        "content": content if isinstance(content, str) else json.dumps(content, default=str),
    }
