"""What the observations under a row add to it: its tool calls, its retrieved context and its cost."""

from collections.abc import Iterable, Sequence
from typing import Any

from bothways.pairs.outputs import Output
from bothways.pairs.settings import SourceSettings
from bothways.platforms.passages import passages
from bothways.platforms.spans import ToolStep, transcript
from bothways_langfuse.api import BEGINNING, Api, among
from bothways_langfuse.outputs import present
from bothways_langfuse.shapes import Observation

# A trace's observations by id.
Trace = dict[str | None, Observation]


async def traces_for(api: Api, rows: Sequence[Observation]) -> dict[str, Trace]:
    """The rows' traces, if a setting needs them."""
    settings = api.settings
    groups = []
    if settings.trajectory or settings.context:
        groups.append("io")
    if settings.costs:
        groups.append("usage")
    if not groups:
        return {}
    traces = (row.trace_id for row in rows if not row.superseded)
    return await observations_in(api, traces, fields=",".join(["core", "basic", *groups]))


async def observations_in(api: Api, trace_ids: Iterable[str], *, fields: str) -> dict[str, Trace]:
    """By trace id. Version 3 always gives every field."""
    v4 = await api.is_v4()
    path = "v2/observations" if v4 else "observations"
    extra = {"fields": fields, "fromStartTime": BEGINNING} if v4 else {}
    traces: dict[str, Trace] = {}
    for query in among("traceId", trace_ids):
        for span in await api.rows(Observation, path, {**query, **extra}):
            traces.setdefault(span.trace_id, {})[span.id] = span
    return traces


def add_details(output: Output, row: Observation, trace: Trace, settings: SourceSettings) -> None:
    inner = [span for span in trace.values() if _lies_under(span, row, trace)]
    inner.sort(key=lambda span: (span.start_time, span.name or ""))
    if settings.trajectory:
        steps = [_step(span) for span in inner if span.type in ("TOOL", "RETRIEVER")]
        prompts = [span.input for span in inner if span.type == "GENERATION"]
        output.value = transcript(steps, prompts, output.value)
    if settings.context:
        output.context = _retrieved(inner, settings.context)
    costs = [span.cost for span in (trace.get(row.id, row), *inner)]
    # Langfuse gives 0 for a model whose price it does not know.
    output.cost = sum(costs) or None


def _step(span: Observation) -> ToolStep:
    error = (span.status_message or span.output or "The call failed.") if span.level == "ERROR" else None
    return ToolStep(span.name, span.input, span.output, error)


def _retrieved(spans: Sequence[Observation], name: str) -> list[Any] | None:
    """The outputs of the observations with this name. The name `retriever` also stands for that type."""
    named = [span for span in spans if span.name == name]
    if not named and name.lower() == "retriever":
        named = [span for span in spans if span.type == "RETRIEVER"]
    return passages([present(span.output) for span in named])


def _lies_under(span: Observation, row: Observation, trace: Trace) -> bool:
    """An experiment's trace also holds its evaluators, whose calls are not part of the answer."""
    for _ in trace:
        if span.type == "EVALUATOR":
            return False
        if span.parent_observation_id == row.id:
            return True
        if span.is_root_observation or not span.parent_observation_id:
            return False
        if span.parent_observation_id not in trace:
            # The SDK leaves out the spans of libraries that it does not know, which breaks the chain.
            return True
        span = trace[span.parent_observation_id]
    return False
