"""Production traces as a variant."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from bothways_langfuse import legacy
from bothways_langfuse.api import BEGINNING, Api, Condition, Query, among, id_groups, iso, where
from bothways_langfuse.selection import Selection, is_blank
from bothways_langfuse.shapes import Observation, VariantRef
from bothways_langfuse.source import Source
from bothways_langfuse.spans import Trace, observations_in

_PARAMETERS = {"tag": "tags", "session": "sessionId"}


async def find_traces(api: Api, selection: Selection) -> Source:
    rows = partial(_rows, selection=selection)
    return Source(name=selection.name, ref=VariantRef(project=api.project), rows=rows)


async def _rows(api: Api, selection: Selection) -> list[Observation]:
    traces = await _prompted(api, selection) if selection.value("prompt") else None
    read = _root_observations if await api.is_v4() else _legacy_traces
    roots = list(filter(selection.has_root, await read(api, selection, traces)))
    if selection.value("observation"):
        traces = await observations_in(api, (root.trace_id for root in roots), fields="core,basic,io,prompt")
    rows = selection.keep(roots, traces or {})
    if any(map(is_blank, rows)) and await api.is_v4() and await api.has_v3_tables():
        await _take_trace_io(api, list(filter(is_blank, rows)))
    selection.refuse_blank(rows)
    return rows


async def _prompted(api: Api, selection: Selection) -> dict[str, Trace]:
    """The generations that used the chosen prompt, by trace. One may start after its trace's window."""
    conditions: list[Condition] = [("string", "promptName", "=", selection.value("prompt"))]
    if version := selection.value("prompt_version"):
        conditions.append(("number", "promptVersion", "=", int(version)))
    query = {"fromStartTime": _start(selection), **where(*conditions)}
    if await api.is_v4():
        found = await api.rows(Observation, "v2/observations", {**query, "fields": "core,prompt"})
    else:
        found = await api.rows(Observation, "observations", {**query, "toStartTime": iso(datetime.now(UTC))})
    return {span.trace_id: {span.id: span} for span in found}


def _start(selection: Selection) -> str:
    return iso(selection.since) if selection.since else BEGINNING


def _scopes(traces: dict[str, Trace] | None) -> Iterator[list[Condition]]:
    """One query for all traces, or one for each group of the given ones."""
    if traces is None:
        return iter([[]])
    return ([("stringOptions", "traceId", "any of", group)] for group in id_groups(traces))


async def _root_observations(
    api: Api, selection: Selection, traces: dict[str, Trace] | None
) -> list[Observation]:
    terms = selection.root_terms
    expanded = ",".join(filter(None, [api.settings.pair_by, api.settings.context]))
    query: Query = {
        "fields": "core,basic,io,metadata,trace_context",
        "fromStartTime": _start(selection),
        **({"toStartTime": iso(selection.until)} if selection.until else {}),
        **({"expandMetadata": expanded} if expanded else {}),
        **{
            _PARAMETERS.get(key, key): value
            for key, value in terms
            if key in ("version", "environment", "session")
        },
    }
    # As plain parameters, tags and release are ignored.
    conditions: list[Condition] = [
        ("boolean", "isRootObservation", "=", True),
        *(("arrayOptions", "tags", "any of", [tag]) for key, tag in terms if key == "tag"),
        *(("string", key, "=", value) for key, value in terms if key == "release"),
    ]
    name = selection.value("name")
    # A trace that was given no name goes by its root's.
    namings: list[list[Condition]] = (
        [[("string", column, "=", name)] for column in ("traceName", "name")] if name else [[]]
    )
    found = {
        (row.trace_id, row.id): row
        for scope in _scopes(traces)
        for naming in namings
        for row in await api.rows(
            Observation, "v2/observations", {**query, **where(*conditions, *scope, *naming)}
        )
    }
    return list(found.values())


async def _legacy_traces(
    api: Api, selection: Selection, traces: dict[str, Trace] | None
) -> list[Observation]:
    query = {
        **{_PARAMETERS.get(key, key): value for key, value in selection.root_terms},
        **({"fromTimestamp": iso(selection.since)} if selection.since else {}),
        # Traces that arrive meanwhile would shift the numbered pages.
        "toTimestamp": iso(selection.until or datetime.now(UTC)),
    }
    scopes = [{}] if traces is None else list(among("id", traces))
    return [row for scope in scopes for row in await legacy.traces(api, {**query, **scope})]


async def _take_trace_io(api: Api, roots: list[Observation]) -> None:
    """What `set_trace_io` sets reaches only the old tables."""
    queries = among("id", (root.trace_id for root in roots))
    traces = {trace.trace_id: trace for query in queries for trace in await legacy.traces(api, query)}
    for root in roots:
        if trace := traces.get(root.trace_id):
            root.input, root.output = trace.input, trace.output
