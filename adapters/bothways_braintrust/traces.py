"""What a root's child spans add to it."""

from collections.abc import Iterable
from typing import Any

from bothways.platforms.passages import passages
from bothways.platforms.spans import ToolStep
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

    def steps(self) -> list[ToolStep]:
        return [ToolStep(s.span_attributes.get("name"), s.input, s.output, s.error) for s in self._of("tool")]

    def prompts(self) -> list[Any]:
        return [span.input for span in self._of("llm")]

    def retrieved(self, name: str) -> list[Any] | None:
        """The outputs of the spans with this name."""
        named = (span for span in self._below(through_data=True) if span.span_attributes.get("name") == name)
        return passages([span.output for span in named])

    def cost(self) -> float | None:
        """The cost of the model calls, or else the one that was logged on the root."""
        return sum(span.cost for span in self._of("llm")) or self.root.cost or None

    def latency(self) -> float | None:
        """An Eval's root also covers its scorers, so there it is the task's."""
        tasks = [
            span
            for span in self._children.get(self.root.span_id, [])
            if span.span_attributes.get("name") == "task"
        ]
        span = tasks[0] if tasks else self.root
        return None if span.type == "eval" else span.end - span.start or None

    def _of(self, span_type: str) -> list[Span]:
        return [span for span in self._below(through_data=True) if span.type == span_type]

    def _below(self, *, through_data: bool) -> list[Span]:
        """Without `through_data`, the search does not go under a span that has an input or an output."""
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
