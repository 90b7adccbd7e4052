"""Compares what the SDK's `run_experiment` returned."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

import bothways
from bothways.errors import ServiceError
from bothways.pairs.outputs import Output, Variant
from bothways.settings import load_settings
from bothways_langfuse.adapter import find_named
from bothways_langfuse.api import Api, LangfuseSettings, session
from bothways_langfuse.experiments import UnknownError
from bothways_langfuse.outputs import key_space, present
from bothways_langfuse.source import Source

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
    results = baseline, candidate
    variants = (
        stored_variants(results, settings)
        if push
        else [variant_of(result.run_name, result.item_results) for result in results]
    )
    return bothways.compare(*variants, judge=judge, push=push, **settings)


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


def stored_variants(results: Sequence["ExperimentResult"], settings: Mapping[str, Any]) -> list[Variant]:
    """The results' experiments, once the server shows all their rows."""
    loaded = load_settings(**settings)
    # Also lets an evaluator's scores land, so that a push rewrites them and adds no twins.
    time.sleep(loaded.for_platform("langfuse", LangfuseSettings).delay)
    return [session(loaded, partial(_complete, result=result)).variant(loaded) for result in results]


async def _complete(api: Api, result: "ExperimentResult") -> Source:
    traces = missing = {item.trace_id for item in result.item_results}
    for pause in (0, *api.options.pauses()):
        await asyncio.sleep(pause)
        with suppress(UnknownError):
            source = await find_named(api, result.experiment_id)
            if not (missing := traces - {row.trace_id for row in await source.rows(api)}):
                return source
    raise ServiceError(
        f"After {api.options.wait:g} s, Langfuse lacks {len(missing)} of the {len(traces)} rows of "
        f"{result.run_name!r}. Compare it later as langfuse:{result.experiment_id}, or leave out the push. "
        "A v3 server keeps no experiment on local data, and none from SDK 5."
    )
