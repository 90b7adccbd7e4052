"""A scorer for Braintrust's `Eval()`, and the report on the finished Eval."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import orjson

from bothways.api import PairJudge, compare
from bothways.blocking import run_blocking
from bothways.errors import InputError, ServiceError
from bothways.pairs.outputs import Output, Variant
from bothways.pairs.prepare import rendered
from bothways.settings import Settings
from bothways_braintrust import sdk
from bothways_braintrust.adapter import BraintrustAdapter
from bothways_braintrust.annotations import native_scores
from bothways_braintrust.outputs import model_names, output_of
from bothways_braintrust.spans import Span, digest

if TYPE_CHECKING:
    from braintrust.framework import EvalResultWithSummary

    from bothways.report.model import Report

Finished: TypeAlias = "EvalResultWithSummary[Any, Any, Any]"

# A scorer sees only the final output, and chooses its counterpart itself.
_FIXED = {"trajectory": False, "pair_by": ""}
_AS_SCORED = "as scored"


class BothWays:
    """Judges each `output` in both orders: against `expected`, or against the experiment named by `base`.

    `judge` and `settings` are those of `bothways.compare`. `base` is read at once, so that a mistyped name
    stops the script before any task is paid for.
    """

    def __init__(self, judge: Any = None, *, base: str | None = None, **settings: Any) -> None:
        self._arguments = {"judge": judge, **settings, **_FIXED}
        self._judge = PairJudge(**self._arguments)
        self._baseline = _Baseline(None if base is None else _pull(base, self._judge.settings))
        # Eval() names the score span after this.
        self.__name__ = self._judge.settings.score_prefix

    async def eval_async(
        self, output: Any, expected: Any = None, *, input: Any = None, metadata: Any = None, **rest: Any
    ) -> list[sdk.Score]:
        # Direct calls of autoevals' Battle pass the task as `instructions`.
        task = rest.get("instructions") if input is None else input
        candidate = _as_logged(input=task, output=output, expected=expected, metadata=metadata)
        baseline = self._baseline.counterpart(candidate)
        if problem := candidate.problem or baseline.problem:
            return self._scores(None, None, {"outcome": None, "comment": f"Not judged: {problem}."})
        score = await self._judge.judge(
            candidate.input,
            baseline.value,
            candidate.value,
            reference=self._baseline.reference(baseline, candidate),
            model_names=(*self._baseline.variant.model_names, *model_names(candidate.metadata)),
        )
        return self._scores(score.win, score.flip, {"outcome": score.outcome, "comment": score.comment})

    def __call__(self, output: Any, expected: Any = None, **case: Any) -> list[sdk.Score]:
        return run_blocking(self.eval_async(output, expected, **case))

    def _scores(self, win: float | None, flip: int | None, note: dict[str, Any]) -> list[sdk.Score]:
        scores = native_scores(self.__name__, win, flip)
        return [sdk.Score(name=name, score=value, metadata=note) for name, value in scores.items()]


def compare_eval(result: Finished, scorer: BothWays, *, push: bool = False, **settings: Any) -> "Report":
    """The report and gate decision for the pairs that `scorer` saw. It repeats only calls that failed.

    `push` adds the flip tags and the experiment's figures. Scores that the scorer logged are not sent again.
    """
    if not result.results:
        raise InputError(
            "The Eval has no results. Under `braintrust eval`, Eval() returns before it runs: "
            "run the file with Python instead."
        )
    variant = _logged(result, scorer._judge.settings) if push else _in_memory(result)
    candidates = [replace(output, key=str(number)) for number, output in enumerate(variant.outputs())]
    if len(candidates) < len(result.results):
        raise ServiceError(
            f"Braintrust holds {len(candidates):,} of the Eval's {len(result.results):,} rows, since its "
            "logger dropped some. Run the Eval again, or leave out push=True."
        )
    baselines = scorer._baseline.counterparts(candidates)
    return compare(
        replace(scorer._baseline.variant, outputs=lambda: baselines, key_space=_AS_SCORED),
        replace(variant, outputs=lambda: candidates, key_space=_AS_SCORED),
        push=push,
        **scorer._arguments | settings,
    )


class _Baseline:
    """A base experiment's outputs by case or, with none, each case's expected value."""

    def __init__(self, base: Variant | None) -> None:
        self.variant = base or Variant(name="expected", outputs=list, is_reference=True)
        self._trials: dict[str, list[Output]] = {}
        for output in self.variant.outputs():
            self._trials.setdefault(_case(output), []).append(output)
        self._is_expected = base is None

    def counterpart(self, candidate: Output) -> Output:
        """A scorer gets no trial index, so the output itself draws the base trial, alike in any order."""
        if self._is_expected:
            return _as_logged(input=candidate.input, output=candidate.reference)
        trials = self._trials.get(_case(candidate)) or [Output(input=candidate.input)]
        trials = [trial for trial in trials if trial.reference == candidate.reference] or trials
        trials = [trial for trial in trials if not trial.problem and trial.value is not None] or trials
        return trials[int(digest([candidate.input, candidate.value]), 16) % len(trials)]

    def counterparts(self, candidates: list[Output]) -> list[Output]:
        """One for each candidate, under its key. Cases that the Eval left out follow, as unanswered."""
        answered = set(map(_case, candidates))
        return [
            *(replace(self.counterpart(candidate), key=candidate.key) for candidate in candidates),
            *(replace(t, key=case) for case, ts in self._trials.items() if case not in answered for t in ts),
        ]

    def reference(self, baseline: Output, candidate: Output) -> Any:
        if self.variant.is_reference:
            return None
        return baseline.reference if candidate.reference in (None, "") else candidate.reference


def _pull(locator: str, settings: Settings) -> Variant:
    (variant,) = BraintrustAdapter(settings).pull(locator.removeprefix("braintrust:"), alone=False)
    variant.platform = "braintrust"
    return variant


def _logged(result: Finished, settings: Settings) -> Variant:
    if not result.summary.experiment_id:
        raise InputError("The Eval ran with no_send_logs, so it has no experiment. Leave out push=True.")
    return _pull(result.summary.experiment_id, settings)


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
    names = {name for output in outputs for name in model_names(output.metadata)}
    return Variant(name=result.summary.experiment_name, outputs=lambda: outputs, model_names=tuple(names))


def _case(output: Output) -> str:
    return rendered(Output(input=output.input), "candidate", "An Eval's case").case


def _as_logged(**fields: Any) -> Output:
    """With models, dataclasses and attachments as the SDK would store them."""
    stored = orjson.dumps(sdk.bt_safe_deep_copy(fields), default=lambda attachment: attachment.reference)
    return output_of(Span.model_validate({"id": "", **orjson.loads(stored)}))
