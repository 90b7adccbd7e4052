"""Judges a running experiment against a stored baseline."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import bothways
from bothways.errors import InputError, missing_extra
from bothways.pairs.outputs import Variant
from bothways.platforms.adapter import Push
from bothways.platforms.reruns import asked_of
from bothways.platforms.scoring import LiveBaseline
from bothways_langfuse.adapter import LangfuseAdapter
from bothways_langfuse.api import session
from bothways_langfuse.datasets import dataset_items
from bothways_langfuse.results import dataset_of, live_output, result_variant, variant_of
from bothways_langfuse.stored import notes_for

if TYPE_CHECKING:
    from langfuse.experiment import Evaluation, ExperimentItemResult, ExperimentResult


class Baseline:
    """A stored experiment, named as in a SOURCE, with the hooks that judge a new one against it.

    It is pulled here, since `run_experiment` would swallow a failure inside a hook.
    """

    def __init__(self, experiment: str, *, judge: Any, **settings: Any) -> None:
        from bothways.api import PairJudge

        try:
            from langfuse import Evaluation
        except ImportError:
            raise missing_extra("langfuse", "An evaluator") from None
        self._evaluation = Evaluation
        self._arguments = {"judge": judge, **settings}
        pair_judge = PairJudge(judge, **settings)
        self._settings = loaded = pair_judge.settings
        variant, *others = LangfuseAdapter(loaded).pull(experiment, alone=False)
        outputs = list(variant.outputs())
        if others or loaded.trajectory or any(output.context is not None for output in outputs):
            raise InputError(
                "Baseline takes one experiment, and its evaluator sees no observation, so no trajectory and no "
                "retriever's output. Use `bothways run` on the finished experiments."
            )
        variant.outputs = lambda: outputs
        self._baseline = LiveBaseline(variant, pair_judge)
        self._notes = notes_for(loaded.score_prefix, loaded.criteria, variant.name)

    async def evaluator(
        self, *, input: Any, output: Any, expected_output: Any = None, metadata: Any = None, **_: Any
    ) -> list["Evaluation"]:
        """The row's scores. Langfuse passes no item id, so the input pairs."""
        scored = await self._baseline.score(live_output(input, output, expected_output, metadata))
        return [
            evaluation
            for prefix, row in scored.by_prefix(self._settings.score_prefix).items()
            for evaluation in self._evaluations(row.values(prefix), row.comment)
        ]

    async def run_evaluator(
        self, *, item_results: Sequence["ExperimentItemResult"], **_: Any
    ) -> list["Evaluation"]:
        """The experiment's figures and decision. It reuses the evaluator's verdicts."""
        variants = self._variants(variant_of("candidate", item_results), item_results)
        report = await bothways.acompare(*variants, **self._arguments)
        prefix = self._settings.score_prefix
        reports = {prefix: report} | {f"{prefix}_{name}": each for name, each in report.criteria.items()}
        return [
            evaluation
            for name, each in reports.items()
            for evaluation in self._evaluations(
                Push(report=each, candidate=None, baseline=None, rows=[], prefix=name).experiment_values,
                f"Against {report.baseline.name}. {each.gate.reason}",
            )
        ]

    def gate(self, result: "ExperimentResult", *, push: bool = False) -> "bothways.Report":
        """Judge whatever the hooks left unjudged, and raise `GateError` unless the decision is `pass`.

        `push` also writes the scores and reads them back, which the SDK does not.
        """
        candidate = result_variant(result, self._settings, stored=push)
        variants = self._variants(candidate, result.item_results)
        report = bothways.compare(*variants, push=bool(candidate.platform), **self._arguments)
        report.raise_unless_passed()
        return report

    def _variants(
        self, candidate: Variant, results: Sequence["ExperimentItemResult"]
    ) -> tuple[Variant, Variant]:
        """An item that the result lacks has raised, unless it has left the dataset."""
        if dataset := dataset_of(results):
            items = cache(partial(session, self._settings, partial(dataset_items, dataset_id=dataset)))
            candidate.was_asked = asked_of(dataset, items)
        return self._baseline.variants(candidate)

    def _evaluations(self, values: Mapping[str, float | str], comment: str) -> list["Evaluation"]:
        return [
            self._evaluation(name=name, value=value, comment=comment, metadata=self._notes)
            for name, value in values.items()
        ]
