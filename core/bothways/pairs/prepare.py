"""From an adapter's outputs to the blind texts of a pair."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

from bothways.errors import InputError
from bothways.limits import MAX_NESTING
from bothways.model import Label, Side
from bothways.pairs.answers import after_turns, answer_of, is_ordinary
from bothways.pairs.blinding import Blinder
from bothways.pairs.context import render_context
from bothways.pairs.fields import field_at, is_text, without_field
from bothways.pairs.outputs import Output
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.render import UnfitError, as_data, case_of, digest, render, storable, tidied
from bothways.pairs.settings import SourceSettings
from bothways.pairs.transcript import MediaError, without_lone_space

# Names under which a harness numbers its rows. An app's own `order_id` is part of its task.
ID_NAMES = frozenset({"id", "uid", "uuid", "qid", "question_id", "test_id", "case_id", "item_id", "row_id"})
_EXCERPT_CHARACTERS = 200
# A shorter context may stand in a prompt by chance.
_SHORTEST_QUOTED_CONTEXT = 40


@dataclass(slots=True)
class Rendered:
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
    item.text, item.thinking, item.dump = answer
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
    return None if value is None else render(value).lstrip() or None


@dataclass(frozen=True)
class PairMaker:
    blinder: Blinder
    category_by: str
    show_reference: bool = True
    # How many of each side's paired outputs opened with thinking.
    thinking: Counter[Side] = field(default_factory=Counter)

    @classmethod
    def of(cls, settings: SourceSettings, model_names: Iterable[str], *, show_reference: bool = True) -> Self:
        return cls(Blinder(model_names, settings.mask), settings.category_by, show_reference)

    def pair(self, baseline: Rendered, candidate: Rendered, label: Label | None = None) -> Pair:
        task = _shared_task(baseline, candidate)
        reference = (_reference(candidate) or _reference(baseline)) if self.show_reference else ""
        texts = _texts(baseline, candidate)
        baseline_text, candidate_text, masked = self.blinder.mask_pair(*texts, f"{task}\n{reference}")
        if baseline.thinking or candidate.thinking:
            self.thinking.update(item.side for item in (baseline, candidate) if item.thinking)
        pair = Pair(
            key=digest(task, reference, baseline_text, candidate_text),
            id=candidate.name,
            case=candidate.case,
            category=lookup(candidate.output, self.category_by) or lookup(baseline.output, self.category_by),
            label=label or _label(baseline.output.human_score, candidate.output.human_score),
            task=task,
            reference=reference or None,
            baseline=baseline_text,
            candidate=candidate_text,
            extra=candidate.output.extra or baseline.output.extra,
            identical=texts[0] == texts[1],
            masked=masked,
            baseline_ref=baseline.output.ref,
            candidate_ref=candidate.output.ref,
            url=candidate.output.url,
        )
        if baseline.context or candidate.context:
            _add_context(pair, baseline.context, candidate.context)
        return pair

    def skipped(self, item: Rendered, reason: str) -> Skipped:
        """`reason` applies if the output has no problem of its own."""
        return Skipped(
            reason=f"{item.side}_{item.problem}" if item.problem else reason,
            side=item.side,
            id=item.name,
            case=item.case,
            task=item.task[:_EXCERPT_CHARACTERS],
            category=lookup(item.output, self.category_by),
            ref=item.output.ref,
            url=item.output.url,
        )

    def unanswered(self, baseline: Rendered, candidate: Rendered) -> list[Skipped]:
        """A failed row often lacks its metadata, so the loss takes the baseline's case and category."""
        answered = self.skipped(baseline, "no_counterpart")
        lost = self.skipped(candidate, "no_counterpart")
        lost.case, lost.category = answered.case, lost.category or answered.category
        lost.unanswered = not lost.unjudged
        return [answered, lost]


def _texts(baseline: Rendered, candidate: Rendered) -> tuple[str, str]:
    """An app that gives a whole API message where the other gives the answer has a fault that users would see.

    An object, unlike a text, may only be how a platform logs the answer, so it is unwrapped. But it never makes
    the candidate's output pass for the baseline's plain one.
    """
    one, other = baseline.text, candidate.text
    if baseline.dump and baseline.came_as_text and candidate.is_plain:
        one = baseline.dump
    elif candidate.dump and baseline.is_plain and (candidate.came_as_text or one == other):
        other = candidate.dump
    tidy = without_lone_space(one), without_lone_space(other)
    return tidy if tidy[0] != tidy[1] or one == other else (one, other)


def _shared_task(baseline: Rendered, candidate: Rendered) -> str:
    if baseline.prompt and baseline.prompt == candidate.prompt:
        return baseline.prompt
    if baseline.task == candidate.task and not baseline.task.startswith("{"):
        return baseline.task
    tasks = [task for task in {baseline.task, candidate.task} if not _is_only_an_id(task)]
    if not tasks:
        raise InputError(
            f"{candidate.place}: the input {' '.join(candidate.task.split())[:80]} holds only an id and no "
            "question, so the judge would not know the task. Put the question in the input."
        )
    # Unequal tasks were paired by a key. The shorter is the less likely to hold one variant's own prompt.
    return tasks[0] if len(tasks) == 1 else min(tasks, key=lambda task: (not task, len(task), task))


def _is_only_an_id(task: str) -> bool:
    return (
        task[:1] == "{" and isinstance(data := as_data(task), dict) and bool(data) and data.keys() <= ID_NAMES
    )


def _reference(item: Rendered) -> str:
    reference = item.output.reference
    return "" if reference is None else str(item.part("reference", render, reference))


def _add_context(pair: Pair, baseline: str, candidate: str) -> None:
    if baseline == candidate:
        pair.context = baseline
        if len(baseline) >= _SHORTEST_QUOTED_CONTEXT and baseline != pair.task:
            # A prompt may quote the context, which is shown once.
            pair.task = pair.task.replace(baseline, "[the context]")
    else:
        pair.baseline_context, pair.candidate_context = baseline or None, candidate or None
    pair.key = digest(pair.task, pair.reference or "", pair.baseline, pair.candidate, baseline, candidate)


def _label(baseline: float | None, candidate: float | None) -> Label | None:
    if baseline is None or candidate is None:
        return None
    return "tie" if baseline == candidate else "candidate" if candidate > baseline else "baseline"
