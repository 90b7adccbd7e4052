"""A scorer for Braintrust's `Eval()`, and the report on the finished Eval."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import orjson

from bothways.api import PairJudge, compare
from bothways.blocking import run_blocking
from bothways.errors import InputError, ServiceError
from bothways.pairs.outputs import Output, Variant
from bothways.pairs.settings import SourceSettings
from bothways.platforms.reruns import asked_of
from bothways.platforms.scoring import LiveBaseline
from bothways_braintrust import sdk
from bothways_braintrust.account import Account, options_of
from bothways_braintrust.adapter import BraintrustAdapter
from bothways_braintrust.annotations import native_scores, note_of
from bothways_braintrust.outputs import model_names, output_of
from bothways_braintrust.progress import dataset_rows
from bothways_braintrust.spans import Span, digest

if TYPE_CHECKING:
    from braintrust.framework import EvalResultWithSummary

    from bothways.report.model import Report

Finished: TypeAlias = "EvalResultWithSummary[Any, Any, Any]"

# A scorer sees only the final output, and chooses its counterpart itself.
_FIXED = {"trajectory": False, "pair_by": ""}


class BothWays:
    """Judges each `output` in both orders: against `expected`, or against the experiment named by `base`.

    `judge` and `settings` are those of `bothways.compare`. `base` is read at once, so that a mistyped name
    stops the script before any task is paid for.
    """

    def __init__(self, judge: Any = None, *, base: str | None = None, **settings: Any) -> None:
        self._arguments = {"judge": judge, **settings, **_FIXED}
        pair_judge = PairJudge(**self._arguments)
        self._settings = pair_judge.settings
        self._base = None if base is None else _base(base, self._settings)
        self._baseline = LiveBaseline(self._base, pair_judge)
        # Eval() names the score span after this.
        self.__name__ = self._settings.score_prefix

    async def eval_async(
        self, output: Any, expected: Any = None, *, input: Any = None, metadata: Any = None, **rest: Any
    ) -> list[sdk.Score]:
        # Direct calls of autoevals' Battle pass the task as `instructions`.
        task = rest.get("instructions") if input is None else input
        candidate = _as_logged(input=task, output=output, expected=expected, metadata=metadata)
        scored = await self._baseline.score(candidate, model_names(candidate.metadata))
        return [
            sdk.Score(name=name, score=value, metadata=note_of(row))
            for prefix, row in scored.by_prefix(self.__name__).items()
            for name, value in native_scores(prefix, row).items()
        ]

    def __call__(self, output: Any, expected: Any = None, **case: Any) -> list[sdk.Score]:
        return run_blocking(self.eval_async(output, expected, **case))


def compare_eval(result: Finished, scorer: BothWays, *, push: bool = False, **settings: Any) -> "Report":
    """The report and gate decision for the pairs that `scorer` saw. It repeats only calls that failed.

    `push` adds the flip tags, the 0 of each failed task and the experiment's figures. Scores that the scorer
    logged are not sent again.
    """
    if not result.results:
        raise InputError(
            "The Eval has no results. Under `braintrust eval`, Eval() returns before it runs: "
            "run the file with Python instead."
        )
    candidate = _in_memory(result)
    if push:
        candidate = _logged(result, list(candidate.outputs()), scorer._settings)
    candidate.was_asked = _still_in_dataset(result, scorer)
    return compare(*scorer._baseline.variants(candidate), push=push, **scorer._arguments | settings)


def _still_in_dataset(result: Finished, scorer: BothWays) -> Callable[[Output], bool] | None:
    """A case of the base that the Eval left out is unanswered, unless it has left the dataset."""
    dataset = Span.model_validate({"id": "", "origin": result.results[0].origin}).dataset
    if not (dataset and scorer._base):
        return None
    org = scorer._base.ref["org"] if scorer._base.ref else None
    rows = cache(lambda: dataset_rows(Account(scorer._settings, org), dataset) or [])
    asked = asked_of(dataset, cache(lambda: {row.id for row in rows()}))
    return lambda baseline: asked(baseline) or not rows()


def _pull(locator: str, settings: SourceSettings) -> Variant:
    (variant,) = BraintrustAdapter(settings).pull(locator.removeprefix("braintrust:"), alone=False)
    outputs = list(variant.outputs())
    return replace(variant, outputs=lambda: outputs, platform="braintrust")


def _base(locator: str, settings: SourceSettings) -> Variant:
    base = _pull(locator, settings)
    if any(output.context is not None for output in base.outputs()):
        raise InputError(
            f"The context {settings.context!r} is a span, and a scorer sees only the case and its output. "
            "Put the context in the case's metadata, or use `bothways run` on the finished experiments."
        )
    return base


def _logged(result: Finished, wanted: list[Output], settings: SourceSettings) -> Variant:
    """The result's own rows, once Braintrust shows them all. Its experiment may hold other runs too."""
    if not result.summary.experiment_id:
        raise InputError("The Eval ran with no_send_logs, so it has no experiment. Leave out push=True.")
    options = options_of(settings)
    deadline = time.monotonic() + options.wait
    every_row = settings.model_copy(
        update={"reruns": "trials", "context": None, "platforms": _no_wait(settings)}
    )
    while True:
        variant = _pull(result.summary.experiment_id, every_row)
        own = _own_rows(list(variant.outputs()), wanted)
        if len(own) == len(wanted):
            return replace(variant, outputs=own.copy, pending=0)
        if time.monotonic() >= deadline:
            raise ServiceError(
                f"Braintrust holds {len(own):,} of the Eval's {len(wanted):,} rows, since its "
                "logger dropped some. Run the Eval again, or leave out push=True."
            )
        time.sleep(options.delay)


def _no_wait(settings: SourceSettings) -> dict[str, Any]:
    return {"braintrust": {**settings.platforms.get("braintrust", {}), "wait": 0}}


def _own_rows(rows: list[Output], wanted: list[Output]) -> list[Output]:
    """The newest row with each result's texts. If no other rows exist, all are taken, since masking may alter texts."""
    if len(rows) == len(wanted):
        return rows
    missing = Counter(digest([output.input, output.value]) for output in wanted)
    own = []
    for row in reversed(rows):
        if missing[texts := digest([row.input, row.value])] > 0:
            missing[texts] -= 1
            own.append(row)
    return own[::-1]


def _in_memory(result: Finished) -> Variant:
    outputs = [
        _as_logged(
            input=case.input,
            output=case.output,
            expected=case.expected,
            metadata=case.metadata,
            error=case.error is not None,
        )
        for case in result.results
    ]
    outputs = [replace(output, trial=number) for number, output in enumerate(outputs)]
    names = {name for output in outputs for name in model_names(output.metadata)}
    return Variant(name=result.summary.experiment_name, outputs=lambda: outputs, model_names=tuple(names))


def _as_logged(**fields: Any) -> Output:
    """With models, dataclasses and attachments as the SDK would store them."""
    stored = orjson.dumps(sdk.bt_safe_deep_copy(fields), default=lambda attachment: attachment.reference)
    return output_of(Span.model_validate({"id": "", **orjson.loads(stored)}))
