"""From an adapter's outputs to the blind texts of a pair."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bothways.errors import InputError
from bothways.model import Label, Side
from bothways.pairs.blinding import Blinder
from bothways.pairs.outputs import Output
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.render import UnfitError, as_data, case_of, digest, render, storable
from bothways.pairs.transcript import MediaError

_EXCERPT_CHARACTERS = 200


@dataclass(slots=True)
class Rendered:
    output: Output
    side: Side
    place: str
    task: str = ""
    text: str = ""
    case: str = ""
    problem: str | None = None

    @property
    def usable(self) -> bool:
        return self.problem is None

    @property
    def name(self) -> str:
        return storable(self.output.id or self.place)

    def part(self, name: str, value: Any) -> str:
        try:
            return render(value)
        except MediaError:
            self.problem = self.problem or "attachment"
            return ""
        except UnfitError as error:
            raise InputError(f"{self.place}: the {name} {error}. Change it or leave the case out.") from None


def rendered(output: Output, side: Side, place: str, like: Rendered | None = None) -> Rendered:
    """`like` is an output for the same task, which need not be rendered again."""
    problem = output.problem or ("no_output" if output.value is None else None)
    result = Rendered(output, side, place, problem=problem)
    # An empty task may stand for an attachment, which must mark both sides.
    result.task = like.task if like and like.task else result.part("input", output.input)
    result.text = "" if problem else result.part(f"{side} output", output.value)
    result.case = like.case if like else storable(output.case or "") or case_of(result.task)
    return result


def lookup(output: Output, key: str) -> str | None:
    """The value under a plain or dotted key, in the metadata or else in the input."""
    for holder in (output.metadata, as_data(output.input)):
        if (value := _nested(holder, key)) is not None:
            return render(value) or None
    return None


def _nested(holder: Any, key: str) -> Any:
    if not isinstance(holder, Mapping):
        return None
    if key in holder:
        return holder[key]
    head, dot, rest = key.partition(".")
    return _nested(as_data(holder.get(head)), rest) if dot else None


@dataclass(frozen=True)
class PairMaker:
    blinder: Blinder
    category_by: str
    show_reference: bool = True

    def pair(self, baseline: Rendered, candidate: Rendered, label: Label | None = None) -> Pair:
        task = _shared_task(baseline, candidate)
        reference = _reference(baseline, candidate) if self.show_reference else ""
        shared = f"{task}\n{reference}"
        baseline_text, baseline_masked = self.blinder.mask(baseline.text, shared)
        candidate_text, candidate_masked = self.blinder.mask(candidate.text, shared)
        return Pair(
            key=digest(task, reference, baseline_text, candidate_text),
            id=candidate.name,
            case=candidate.case,
            category=lookup(candidate.output, self.category_by) or lookup(baseline.output, self.category_by),
            label=label or _label(baseline.output.human_score, candidate.output.human_score),
            task=task,
            reference=reference or None,
            baseline=baseline_text,
            candidate=candidate_text,
            identical=baseline.text == candidate.text,
            masked=baseline_masked + candidate_masked,
            baseline_ref=baseline.output.ref,
            candidate_ref=candidate.output.ref,
            url=candidate.output.url,
        )

    def skipped(self, item: Rendered, reason: str, *, unanswered: bool = False) -> Skipped:
        """`reason` applies if the output has no problem of its own."""
        return Skipped(
            reason=f"{item.side}_{item.problem}" if item.problem else reason,
            side=item.side,
            id=item.name,
            case=item.case,
            task=item.task[:_EXCERPT_CHARACTERS],
            unanswered=unanswered,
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


def _shared_task(baseline: Rendered, candidate: Rendered) -> str:
    prompt = baseline.part("prompt", baseline.output.prompt)
    if prompt and prompt == candidate.part("prompt", candidate.output.prompt):
        return prompt
    if baseline.task == candidate.task:
        return baseline.task
    # Paired by a named key. The shorter input is the less likely to hold one variant's own prompt.
    return min(filter(None, (baseline.task, candidate.task)), key=lambda task: (len(task), task))


def _reference(baseline: Rendered, candidate: Rendered) -> str:
    offered = [side.part("reference", side.output.reference) for side in (candidate, baseline)]
    return offered[0] or offered[1]


def _label(baseline: float | None, candidate: float | None) -> Label | None:
    if baseline is None or candidate is None:
        return None
    return "tie" if baseline == candidate else "candidate" if candidate > baseline else "baseline"
