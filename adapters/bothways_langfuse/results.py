"""Compares what the SDK's `run_experiment` returned."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

import bothways
from bothways.errors import InputError, ServiceError
from bothways.pairs.outputs import Output, Variant
from bothways.settings import load_settings
from bothways_langfuse.adapter import find_named
from bothways_langfuse.api import Api, session
from bothways_langfuse.outputs import key_space, present

if TYPE_CHECKING:
    from langfuse.experiment import ExperimentItemResult, ExperimentResult


def compare_results(
    baseline: "ExperimentResult",
    candidate: "ExperimentResult",
    *,
    judge: Any,
    push: bool = False,
    **settings: Any,
) -> "bothways.Report":
    """Judge two results in both orders. Only a push needs the server: it compares the rows stored there."""
    if push:
        sources = [stored_source(result, settings) for result in (baseline, candidate)]
        return bothways.compare(*sources, judge=judge, push=True, **settings)
    variants = [variant_of(result.run_name, result.item_results) for result in (baseline, candidate)]
    return bothways.compare(*variants, judge=judge, **settings)


def variant_of(name: str, results: Sequence["ExperimentItemResult"]) -> Variant:
    """A task that raised has no result. The core counts its case as unanswered."""
    return Variant(
        name=name,
        outputs=lambda: (_output(result, trial) for trial, result in enumerate(results)),
        identity=f"langfuse:results:{id(results)}",
        key_space=key_space(getattr(results[0].item, "dataset_id", None)) if results else None,
    )


def _output(result: "ExperimentItemResult", trial: int) -> Output:
    item: Mapping[str, Any] = result.item if isinstance(result.item, dict) else vars(result.item)
    metadata = item.get("metadata")
    return Output(
        input=as_stored(item.get("input")),
        value=as_stored(result.output),
        id=result.trace_id or "",
        key=item.get("id"),
        trial=trial,
        reference=as_stored(item.get("expected_output")),
        metadata=metadata if isinstance(metadata, dict) else {},
    )


def as_stored(value: object) -> Any:
    """A task may return any object. Like the SDK, take its attributes where it is no JSON."""
    return present(to_jsonable_python(value, fallback=lambda other: getattr(other, "__dict__", str(other))))


def stored_source(result: "ExperimentResult", settings: Mapping[str, Any]) -> str:
    """The result's SOURCE, once the server shows all its rows."""
    session(load_settings(**settings), partial(_await_rows, result=result))
    return f"langfuse:{result.experiment_id}"


async def _await_rows(api: Api, result: "ExperimentResult") -> None:
    traces = {item.trace_id for item in result.item_results}
    # Pausing first also lets an evaluator's scores land, so that the push rewrites them and adds no twins.
    for pause in list(api.options.pauses()) or [0]:
        await asyncio.sleep(pause)
        if not (missing := traces - await _stored_traces(api, result.experiment_id)):
            return
    raise ServiceError(
        f"After {api.options.wait:g} s, Langfuse lacks {len(missing)} of the {len(traces)} rows of "
        f"{result.run_name!r}. Compare it later as langfuse:{result.experiment_id}, or leave out the push. "
        "A v3 server keeps no experiment on local data, and none from SDK 5."
    )


async def _stored_traces(api: Api, experiment_id: str) -> set[str]:
    try:
        source = await find_named(api, experiment_id)
    except InputError:
        return set()
    return {row.trace_id for row in await source.rows(api)}
