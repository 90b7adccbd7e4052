"""Turns spans into outputs, whether they came from the API, a file or a running Eval."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from bothways.pairs.outputs import Output, Variant
from bothways.settings import Settings
from bothways_braintrust.spans import Span, by_trace
from bothways_braintrust.traces import Trace

_ATTACHMENTS = ("braintrust_attachment", "external_attachment", "inline_attachment")


def outputs_of(
    roots: Sequence[Span], children: Iterable[Span], rated: Iterable[Span], settings: Settings
) -> Iterator[Output]:
    """`roots` are in order of start, which stands in for the trial index that Braintrust does not store."""
    below, ratings = by_trace(children), by_trace(rated)
    for trial, root in enumerate(roots):
        trace = Trace(root, below.get(root.root_span_id, []))
        output = output_of(trace.filled_root(), trace if settings.trajectory else None)
        output.trial = trial
        if name := settings.label_score:
            output.human_score = _rating(name, root, ratings.get(root.root_span_id, []))
        yield output


def output_of(root: Span, trace: Trace | None = None) -> Output:
    """With a trace, the value is the whole transcript."""
    return Output(
        input=root.input,
        value=trace.transcript(root.output) if trace and root.output is not None else root.output,
        problem=_problem(root, trace),
        id=root.id,
        key=root.origin.get("id") if _dataset_of(root) else None,
        reference=root.expected,
        metadata=root.metadata,
    )


def describe(variant: Variant, roots: Sequence[Span], children: Sequence[Span]) -> None:
    """Adds what only the rows can tell."""
    datasets = {_dataset_of(root) for root in roots}
    if len(datasets) == 1 and (dataset := datasets.pop()):
        variant.key_space = key_space(dataset)
    named = {name for span in (*roots, *children) for name in model_names(span.metadata)}
    variant.model_names = tuple(sorted({*variant.model_names, *named}))


def key_space(dataset_id: str) -> str:
    return f"braintrust dataset {dataset_id}"


def model_names(metadata: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(name for key in ("model", "provider") if isinstance(name := metadata.get(key), str) and name)


def _dataset_of(root: Span) -> str | None:
    return root.origin.get("object_id") if root.origin.get("object_type") == "dataset" else None


def _problem(root: Span, trace: Trace | None) -> str | None:
    if root.error:
        return "error"
    if root.input is None:
        return "no_input"
    steps = trace.tool_data() if trace else None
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
