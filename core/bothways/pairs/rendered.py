"""One output's task, answer and context as text."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct

from bothways.errors import InputError
from bothways.limits import MAX_NESTING
from bothways.model import Side
from bothways.pairs.answers import after_turns, answer_of, is_ordinary
from bothways.pairs.context import render_context
from bothways.pairs.fields import field_at, is_text, without_field
from bothways.pairs.outputs import Output
from bothways.pairs.render import UnfitError, case_of, render, storable, tidied
from bothways.pairs.settings import SourceSettings
from bothways.pairs.transcript import MediaError


class Rendered(Struct):
    output: Output
    side: Side
    place: str
    task: str = ""
    text: str = ""
    case: str = ""
    problem: str | None = None
    context: str = ""
    # The rendered prompt, which the judge gets in place of the task if both outputs have the same.
    prompt: str = ""
    # See `Answer`.
    thinking: bool = False
    dump: str | None = None
    # The output came as text, and as text that spells no JSON.
    came_as_text: bool = False
    is_plain: bool = False

    @property
    def usable(self) -> bool:
        return self.problem is None

    @property
    def name(self) -> str:
        return storable(self.output.id or self.place)

    def part(self, name: str, read: Callable[[Any], Any], value: Any) -> Any:
        """What `read` makes of the value, or "" for one with an attachment."""
        try:
            return read(value)
        except MediaError:
            self.problem = self.problem or "attachment"
            return ""
        except (UnfitError, RecursionError) as error:
            cause = error if isinstance(error, UnfitError) else f"is nested over {MAX_NESTING} levels deep"
            raise InputError(f"{self.place}: the {name} {cause}. Change it or leave the case out.") from None


@cache
def _default_settings() -> SourceSettings:
    return SourceSettings()


def rendered(
    output: Output,
    side: Side,
    place: str,
    settings: SourceSettings | None = None,
    like: Rendered | None = None,
) -> Rendered:
    """`like` is an output for the same task, which need not be rendered again."""
    settings = settings or _default_settings()
    result = Rendered(output, side, place, problem=output.problem)
    task, context = output.input, output.context
    if context is None and settings.context:
        task, context = result.part("input", lambda _: _task_and_context(output, settings), task)
    # An empty task may stand for an attachment, which must mark both sides.
    if like and like.task:
        result.task, result.case = like.task, like.case
    else:
        result.task = result.part("input", render, _task_field(result, task, settings)).lstrip()
        result.case = storable(output.case) if output.case else case_of(result.task)
    if context is not None:
        result.context = result.part("context", render_context, context)
    if not result.problem:
        if is_ordinary(output.value) and not output.earlier:
            result.text, result.is_plain = result.part("output", tidied, output.value), True
        else:
            result.part("output", lambda value: _read_answer(result, value, settings), output.value)
    if output.prompt is not None and not settings.input_field:
        result.prompt = result.part("prompt", render, output.prompt).lstrip()
    return result


def _task_and_context(output: Output, settings: SourceSettings) -> tuple[Any, Any]:
    key = str(settings.context)
    in_input = field_at(output.input, key)
    places = (field_at(output.metadata, key), in_input, field_at(output.value, key))
    context = next((found for found in places if found is not None), None)
    return output.input if in_input is None else without_field(output.input, key), context


def _task_field(item: Rendered, task: Any, settings: SourceSettings) -> Any:
    path = settings.input_field
    if not path or task is None or is_text(task):
        return task
    found = item.part("input", lambda value: field_at(value, path), task)
    if found is None and not item.problem:
        raise InputError(
            f"{item.place}: the input has nothing at {path!r}. It starts {str(task)[:120]!r}. Correct --input-field."
        )
    return found


def _read_answer(item: Rendered, value: Any, settings: SourceSettings) -> None:
    if value is None:
        item.problem = "no_output"
        return
    if settings.output_field and not is_text(value):
        if (value := field_at(value, settings.output_field)) is None:
            item.problem = "no_output_field"
            return
    elif settings.context and item.context and field_at(value, settings.context) is not None:
        value = without_field(value, settings.context)
    answer = answer_of(value, item.task, keep_thinking=settings.keep_thinking)
    item.text, item.thinking, item.dump = answer.text, answer.thinking, answer.dump
    item.came_as_text, item.is_plain = isinstance(value, str), is_text(value)
    if answer.failed:
        item.problem = "error"
    elif item.output.earlier:
        item.text = after_turns(item.output.earlier, answer.text, keep_thinking=settings.keep_thinking)
        item.dump = None


def lookup(output: Output, key: str) -> str | None:
    """The value under a plain or dotted key, in the metadata or else in the input."""
    value = field_at(output.metadata, key)
    if value is None:
        value = field_at(output.input, key)
    if value is None:
        return None
    return _repeated_name(value) if isinstance(value, str) else _name(value)


def _name(value: Any) -> str | None:
    return render(value).lstrip() or None


# A few categories recur in every row.
_repeated_name = lru_cache(256)(_name)
