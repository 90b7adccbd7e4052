"""Turns a column's cells into outputs, and decides which tests are one case."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from bothways.pairs.outputs import Output
from bothways_promptfoo.conversations import Conversations, case_of_turn, messages, questions, without_answers
from bothways_promptfoo.evals import Eval, digest
from bothways_promptfoo.file_vars import from_prompt, is_file, is_media, with_texts
from bothways_promptfoo.model import Cell
from bothways_promptfoo.results import value_at

# Promptfoo's description for a test that has none. It changes when tests are reordered.
_ROW_NUMBER = re.compile(r"Row #\d+")


def outputs(source: Eval, column: int, *, alone: bool, context_key: str) -> Iterator[Output]:
    lookalikes: defaultdict[str, set[str]] = defaultdict(set)
    for cell in (next(source.row(test)) for test in source.obscured):
        lookalikes[_visible_identity(cell, _task(source, cell))].add(_test_name(cell))
    conversations = Conversations(source)
    for cell in source.cells(column):
        task = _task(source, cell)
        case = _visible_identity(cell, task) if cell.test in source.obscured else None
        if case and len(lookalikes[case]) > 1:
            # Nothing says which of them is which in another eval, so these pair only within their own.
            case = f"{source.content}, {_test_name(cell)}"
        output = Output(
            input=task,
            value=cell.output,
            problem=_problem(source, cell, task, alone),
            id=f"test {cell.test}" + (f": {cell.description}" if cell.description else ""),
            key=str(cell.test),
            case=case,
            trial=cell.test,
            prompt=None if cell.prompt in ("", "[prompt stripped]") else cell.prompt,
            context=_context(source, cell, task, context_key),
            # Promptfoo writes a cost of 0 where it knows no price, and may time a look in its cache.
            cost=cell.cost or None,
            latency=None if cell.cached or cell.milliseconds is None else cell.milliseconds / 1000,
            metadata=({"description": cell.description} if cell.description else {}) | (cell.metadata or {}),
            ref={"test": cell.test},
        )
        if conversations.holds(cell) and (turns := conversations.before(cell, task)):
            output.input, output.case = questions(turns, task), case or case_of_turn(turns, task)
            # The input no longer shows the vars by name.
            output.metadata = {**task, **output.metadata}
            output.earlier, output.prompt = messages(turns, task), without_answers(cell.prompt)
        yield output


def was_asked(source: Eval, column: int) -> Callable[[Output], bool]:
    """Whether a test for which the column has no cell was put to it, as far as the results say."""
    if source.planned_rows and not source.pending(column):
        return lambda _: False
    for_others = {digest(_task(source, next(source.row(test)))) for test in source.restricted}
    return lambda output: digest(output.input) not in for_others


def _task(source: Eval, cell: Cell) -> dict[str, Any]:
    variables = cell.vars or {}
    if not any(map(is_file, variables.values())):
        return variables
    # From the whole row, so that every column gets the same task.
    prompts = [(source.columns[each.column].template, each.prompt) for each in source.row(cell.test)]
    return with_texts(variables, prompts, source.head.folder)


def _context(source: Eval, cell: Cell, task: dict[str, Any], key: str) -> Any:
    """What this column retrieved. None leaves the core to look among the vars and the test's metadata."""
    # Promptfoo's `contextTransform` spells the same place as context.metadata.KEY.
    found = value_at(cell.response_metadata, re.sub(r"^(context\.)?metadata\.", "", key))
    if found is None and is_file(task.get(key)):
        # A script's result is saved only in the prompt. Its path must not pass for the context.
        return from_prompt(key, cell.vars or {}, source.columns[cell.column].template, cell.prompt) or ""
    return found


def _visible_identity(cell: Cell, task: dict[str, Any]) -> str:
    description = None if _ROW_NUMBER.fullmatch(str(cell.description)) else cell.description
    return digest([task, description or None, (cell.metadata or {}).get("id")])


def _test_name(cell: Cell) -> str:
    return cell.repeat_group or f"test {cell.test}"


def _problem(source: Eval, cell: Cell, task: dict[str, Any], alone: bool) -> str | None:
    if cell.failed:
        return "error"
    if len(source.columns) > 1 and _bypasses_column(source, cell):
        return "not_from_variant"
    if any(map(is_media, task.values())) or "promptfoo://blob/" in str(cell.output):
        return "attachment"
    if task and all(map(is_file, task.values())) and not (alone and _has_one_prompt(source)):
        return "unread_file"
    return None


def _bypasses_column(source: Eval, cell: Cell) -> bool:
    """A test's own output or provider fills every column alike, and would pass for a tie."""
    # Promptfoo's simulated users are per-test providers too, but they talk to the column's.
    replaced = cell.own_provider and "promptfoo:" not in str(cell.own_provider)
    providers_differ = len({column.label for column in source.columns.values()}) < len(source.columns)
    return bool(cell.canned_output or (replaced and providers_differ))


def _has_one_prompt(source: Eval) -> bool:
    return len({(column.label, column.template) for column in source.columns.values()}) == 1
