"""Compares what the SDK's `run_experiment` returned. A result stands for its own rows only."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

import bothways
from bothways.errors import ServiceError
from bothways.pairs.outputs import Output, Variant
from bothways.pairs.settings import SourceSettings
from bothways.settings import load_settings
from bothways_langfuse.api import Api, session
from bothways_langfuse.experiments import find_experiment
from bothways_langfuse.names import UnknownError
from bothways_langfuse.outputs import decoded, has_media, key_space, present
from bothways_langfuse.progress import Progress, settled
from bothways_langfuse.shapes import Observation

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
    loaded = load_settings(**settings)
    old, new = (result_variant(result, loaded, stored=push) for result in (baseline, candidate))
    return bothways.compare(old, new, judge=judge, push=bool(new.platform), **settings)


def result_variant(result: "ExperimentResult", settings: SourceSettings, *, stored: bool) -> Variant:
    """`stored` takes the result's rows from the server. The variant has a `platform` only if they are there."""
    found = session(settings, partial(_stored, result=result)) if stored else None
    return found or variant_of(result.run_name, result.item_results)


def variant_of(name: str, results: Sequence["ExperimentItemResult"]) -> Variant:
    """A task that raised has no result. The core counts its case as unanswered."""
    return Variant(
        name=name,
        outputs=lambda: (_output(result, trial) for trial, result in enumerate(results)),
        identity=f"langfuse:results:{id(results)}",
        key_space=key_space(dataset_of(results)),
        omits_failures=True,
    )


def dataset_of(results: Sequence["ExperimentItemResult"]) -> str | None:
    return getattr(results[0].item, "dataset_id", None) if results else None


def _output(result: "ExperimentItemResult", trial: int) -> Output:
    item: Mapping[str, Any] = result.item if isinstance(result.item, dict) else vars(result.item)
    output = live_output(item.get("input"), result.output, item.get("expected_output"), item.get("metadata"))
    output.id, output.key, output.trial = result.trace_id or "", item.get("id"), trial
    return output


def live_output(input: object, value: object, expected: object, metadata: object) -> Output:
    """An output of a running experiment, with its values as the SDK would store them."""
    parts = input, value, expected = _as_stored(input), _as_stored(value), _as_stored(expected)
    return Output(
        input=input,
        value=value,
        problem="attachment" if has_media(*parts) else None,
        reference=expected,
        metadata=metadata if isinstance(metadata, dict) else {},
    )


def _as_stored(value: object) -> Any:
    """A task may return any object. Like the SDK, take its attributes if it cannot be written as JSON."""
    return present(to_jsonable_python(value, fallback=lambda other: getattr(other, "__dict__", str(other))))


async def _stored(api: Api, result: "ExperimentResult") -> Variant | None:
    """Waits until the server shows all of the result's rows.

    If every task raised, nothing tells how many to wait for, and the decision is `fail` without them.
    """
    traces = missing = {item.trace_id for item in result.item_results}
    # The first pause also lets an evaluator's scores land, so that a push rewrites them and adds no twins.
    for pause in (api.options.delay, *api.options.pauses()):
        await asyncio.sleep(pause)
        with suppress(UnknownError):
            # SDK 4 learns the id from a task that succeeded.
            source = await find_experiment(api, result.experiment_id if traces else result.run_name)
            rows = (await settled(api, source.dataset, source.rows, source.count)).rows
            missing = traces - {row.trace_id for row in rows if row.arrived}
            own = [] if missing else _with_objects_decoded(rows, result)
            if source.dataset:
                own = _own_rows(own, traces)
            if not all(row.superseded for row in own):
                variant = source.variant(api.settings, Progress(own))
                variant.identity = f"{variant.identity}:{id(result)}"
                return variant
        if not traces:
            return None
    raise ServiceError(
        f"After {api.options.wait:g} s, Langfuse lacks {len(missing)} of the {len(traces)} rows of "
        f"{result.run_name!r}. Compare it later as langfuse:{result.experiment_id}, or leave out the push. "
        "A v3 server keeps no experiment on local data, none from SDK 5, and only the last run of a name."
    )


def _with_objects_decoded(rows: Sequence[Observation], result: "ExperimentResult") -> list[Observation]:
    """Version 4 gives an object as JSON text. The result tells which outputs were objects."""
    objects = {item.trace_id for item in result.item_results if not isinstance(item.output, str)}
    return [
        row.model_copy(update={"output": decoded(row.output)}) if row.trace_id in objects else row
        for row in rows
    ]


def _own_rows(rows: Sequence[Observation], traces: set[str | None]) -> list[Observation]:
    """The result's rows, after the rows of earlier runs, which are marked as superseded.

    A task that raised is missing from the result, so its row is told by standing next to the result's rows.
    """
    places = [at for at, row in enumerate(rows) if row.trace_id in traces]
    first, last = (places[0], places[-1]) if places else (len(rows), len(rows) - 1)
    seen = {row.experiment_item_id for row in rows[first : last + 1]}

    def is_own_failure(at: int) -> bool:
        if not 0 <= at < len(rows) or rows[at].level != "ERROR" or rows[at].experiment_item_id in seen:
            return False
        seen.add(rows[at].experiment_item_id)
        return True

    while is_own_failure(last + 1):
        last += 1
    while is_own_failure(first - 1):
        first -= 1
    own = [row for row in rows[first : last + 1] if row.trace_id in traces or row.level == "ERROR"]
    return [
        *(row.model_copy(update={"superseded": True}) for row in rows[:first]),
        *(row.model_copy(update={"superseded": False}) for row in own),
    ]
