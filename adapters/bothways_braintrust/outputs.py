"""Turns spans into outputs, whether they came from the API, a file or a running Eval."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from bothways.pairs.outputs import Output, Variant
from bothways.pairs.settings import SourceSettings
from bothways.platforms.reruns import asked_of
from bothways.platforms.spans import prompted_calls, transcript
from bothways_braintrust.progress import Progress
from bothways_braintrust.spans import Span, by_trace
from bothways_braintrust.traces import Trace

_ATTACHMENTS = ("braintrust_attachment", "external_attachment", "inline_attachment")


def outputs_of(
    progress: Progress, children: Iterable[Span], rated: Iterable[Span], settings: SourceSettings
) -> Iterator[Output]:
    """The order of start stands in for the trial index, which Braintrust does not store."""
    below, ratings = by_trace(children), by_trace(rated)
    for trial, root in enumerate(progress.roots):
        trace = Trace(root, below.get(root.root_span_id, []))
        output = output_of(trace.filled_root(), trace if settings.trajectory else None)
        output.trial, output.cost, output.latency = trial, trace.cost(), trace.latency()
        if settings.context:
            output.context = trace.retrieved(settings.context)
        if name := settings.label_score:
            output.human_score = _rating(name, root, ratings.get(root.root_span_id, []))
        if root.id in progress.superseded:
            output.problem = "superseded"
        yield output


def output_of(root: Span, trace: Trace | None = None) -> Output:
    """With a trace, the value is the whole transcript."""
    return Output(
        input=root.input,
        value=transcript(trace.steps(), trace.prompts(), root.output) if trace else root.output,
        problem=_problem(root, trace),
        id=root.id,
        key=root.origin.get("id") if root.dataset else None,
        reference=root.expected,
        metadata=root.metadata,
    )


def describe(variant: Variant, progress: Progress, children: Sequence[Span]) -> None:
    """Adds what only the rows can tell."""
    variant.pending = progress.pending
    datasets = {root.dataset for root in progress.roots}
    if len(datasets) == 1 and (dataset := datasets.pop()):
        variant.key_space = key_space(dataset)
        if (suite := progress.suite) is not None:
            variant.was_asked = asked_of(dataset, lambda: suite)
    named = {name for span in (*progress.roots, *children) for name in model_names(span.metadata)}
    variant.model_names = tuple(sorted({*variant.model_names, *named}))


def key_space(dataset_id: str) -> str:
    return f"braintrust dataset {dataset_id}"


def model_names(metadata: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(name for key in ("model", "provider") if isinstance(name := metadata.get(key), str) and name)


def _problem(root: Span, trace: Trace | None) -> str | None:
    if root.error:
        return "error"
    if root.input is None:
        return "no_input"
    steps = ([list(step) for step in trace.steps()] or prompted_calls(trace.prompts())) if trace else None
    return "attachment" if _has_attachment([root.input, root.output, root.expected, steps]) else None


def _has_attachment(values: list[Any]) -> bool:
    while values:
        value = values.pop()
        if isinstance(value, list):
            values.extend(value)
        elif isinstance(value, dict):
            if value.get("type") in _ATTACHMENTS:
                return True
            values.extend(value.values())
    return False


def _rating(name: str, root: Span, spans: Sequence[Span]) -> float | None:
    """Braintrust averages reviewers on the span that they rated. That need not be the root."""
    if (score := root.score(name)) is not None:
        return score
    scores = [score for span in spans if (score := span.score(name)) is not None]
    return fmean(scores) if scores else None
