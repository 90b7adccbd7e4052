"""Judges a running experiment against a stored baseline."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import TYPE_CHECKING, Any

import bothways
from bothways.errors import InputError, missing_extra
from bothways.pairs.outputs import Output
from bothways.pairs.prepare import rendered
from bothways.platforms.adapter import Push
from bothways.settings import load_settings
from bothways_langfuse.adapter import LangfuseAdapter
from bothways_langfuse.push import experiment_values, row_values
from bothways_langfuse.results import as_stored, stored_variants, variant_of

if TYPE_CHECKING:
    from langfuse.experiment import Evaluation, ExperimentItemResult, ExperimentResult


class Baseline:
    """A stored experiment, by name or id, with the hooks that judge a new one against it.

    It is pulled here, since `run_experiment` would swallow a failure inside a hook.
    """

    def __init__(self, experiment: str, *, judge: Any, **settings: Any) -> None:
        from bothways.api import PairJudge

        try:
            from langfuse import Evaluation
        except ImportError:
            raise missing_extra("langfuse", "An evaluator") from None
        self._evaluation = Evaluation
        self._judge = judge
        self._settings = settings
        self._pair_judge = PairJudge(judge, **settings)
        loaded = load_settings(**settings)
        self._prefix = loaded.score_prefix
        variant, *others = LangfuseAdapter(loaded).pull(experiment, alone=False)
        if others or loaded.trajectory:
            raise InputError(
                "Baseline takes one experiment, and its evaluator sees no trajectory. "
                "Use `bothways run` on the finished experiments."
            )
        outputs = list(variant.outputs())
        self._variant = replace(variant, outputs=lambda: outputs)
        self._trials = _trials(outputs)

    async def evaluator(
        self, *, input: Any, output: Any, expected_output: Any = None, **_: Any
    ) -> list["Evaluation"]:
        """The row's scores, if both variants answered. Langfuse passes no item id, so the input pairs."""
        answer = Output(input=as_stored(input), value=as_stored(output))
        candidate = rendered(answer, "candidate", "an experiment item")
        if not candidate.usable or candidate.case not in self._trials:
            return []
        baseline = next(self._trials[candidate.case])
        reference = as_stored(expected_output)
        row = await self._pair_judge.judge(
            answer.input,
            baseline.value,
            answer.value,
            reference=baseline.reference if reference is None else reference,
            model_names=self._variant.model_names,
        )
        return self._evaluations(row_values(row, self._prefix), row.comment)

    async def run_evaluator(
        self, *, item_results: Sequence["ExperimentItemResult"], **_: Any
    ) -> list["Evaluation"]:
        """The experiment's figures and decision. It reuses the evaluator's verdicts."""
        candidate = variant_of("candidate", item_results)
        report = await bothways.acompare(self._variant, candidate, judge=self._judge, **self._settings)
        push = Push(report=report, candidate=None, baseline=None, rows=[], prefix=self._prefix)
        return self._evaluations(experiment_values(push), report.gate.reason)

    def gate(self, result: "ExperimentResult", *, push: bool = False) -> "bothways.Report":
        """Judge whatever the hooks left unjudged, and raise `GateError` unless the decision is `pass`.

        `push` also writes the scores and reads them back, which the SDK does not.
        """
        (candidate,) = (
            stored_variants([result], self._settings)
            if push
            else [variant_of(result.run_name, result.item_results)]
        )
        report = bothways.compare(self._variant, candidate, judge=self._judge, push=push, **self._settings)
        report.raise_unless_passed()
        return report

    def _evaluations(self, values: Mapping[str, float | str], comment: str) -> list["Evaluation"]:
        return [self._evaluation(name=name, value=value, comment=comment) for name, value in values.items()]


def _trials(outputs: Sequence[Output]) -> dict[str, Iterator[Output]]:
    """Each case's answers, in turn."""
    cases = defaultdict(list)
    for output in outputs:
        if (baseline := rendered(output, "baseline", f"baseline row {output.id}")).usable:
            cases[baseline.case].append(output)
    return {case: cycle(trials) for case, trials in cases.items()}
