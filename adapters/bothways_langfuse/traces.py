"""Production traces as a variant."""

from datetime import UTC, datetime
from functools import partial

from bothways_langfuse import legacy
from bothways_langfuse.api import BEGINNING, Api, Query, iso, where
from bothways_langfuse.selection import Selection
from bothways_langfuse.shapes import Observation, VariantRef
from bothways_langfuse.source import Source


async def find_traces(api: Api, selection: Selection) -> Source:
    rows = partial(_rows, selection=selection)
    return Source(name=selection.name, ref=VariantRef(project=api.project), rows=rows)


async def _rows(api: Api, selection: Selection) -> list[Observation]:
    read = _root_observations if await api.is_v4() else _legacy_traces
    return selection.keep(await read(api, selection))


async def _root_observations(api: Api, selection: Selection) -> list[Observation]:
    terms = dict(selection.terms)
    query: Query = {
        "fields": "core,basic,io,metadata,trace_context",
        "fromStartTime": iso(selection.since) if selection.since else BEGINNING,
        **({"toStartTime": iso(selection.until)} if selection.until else {}),
        **({"expandMetadata": api.settings.pair_by} if api.settings.pair_by else {}),
        **{key: terms[key] for key in ("version", "environment") if key in terms},
    }
    # As plain parameters, tags and release are ignored.
    conditions: list[tuple[str, str, str, object]] = [
        ("boolean", "isRootObservation", "=", True),
        *(("arrayOptions", "tags", "any of", [tag]) for key, tag in selection.terms if key == "tag"),
        *(("string", key, "=", value) for key, value in selection.terms if key == "release"),
    ]
    read = partial(api.rows, Observation, "v2/observations")
    if "name" not in terms:
        return await read({**query, **where(*conditions)})
    # A trace that was given no name goes by its root's.
    named = await read({**query, **where(*conditions, ("string", "traceName", "=", terms["name"]))})
    unnamed = await read({**query, **where(*conditions), "name": terms["name"]})
    return list({(row.trace_id, row.id): row for row in named + unnamed}.values())


async def _legacy_traces(api: Api, selection: Selection) -> list[Observation]:
    query = {
        **{"tags" if key == "tag" else key: value for key, value in selection.terms},
        **({"fromTimestamp": iso(selection.since)} if selection.since else {}),
        # Traces that arrive meanwhile would shift the numbered pages.
        "toTimestamp": iso(selection.until or datetime.now(UTC)),
    }
    return await legacy.traces(api, query)
