"""From two rendered outputs to the blind texts of a pair."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from bothways.errors import InputError
from bothways.model import Label, Side
from bothways.pairs.blinding import Blinder
from bothways.pairs.fields import ID_NAMES
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.render import as_data, digest, render
from bothways.pairs.rendered import Rendered, lookup
from bothways.pairs.settings import SourceSettings
from bothways.pairs.transcript import without_lone_space

_EXCERPT_CHARACTERS = 200
# A shorter context may stand in a prompt by chance.
_SHORTEST_QUOTED_CONTEXT = 40


@dataclass(frozen=True)
class PairMaker:
    blinder: Blinder
    category_by: str
    show_reference: bool = True
    # A criterion may ask how well the same answer fits each side's own context.
    has_criteria: bool = False
    # How many of each side's paired outputs opened with thinking.
    thinking: Counter[Side] = field(default_factory=Counter)

    @classmethod
    def of(cls, settings: SourceSettings, model_names: Iterable[str], *, show_reference: bool = True) -> Self:
        return cls(
            Blinder(model_names, settings.mask), settings.category_by, show_reference, bool(settings.criteria)
        )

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
            identical=texts[0] == texts[1]
            and not (self.has_criteria and baseline.context != candidate.context),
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
