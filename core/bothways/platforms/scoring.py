"""Scores a candidate's outputs as a platform's own eval loop makes them."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from bothways.model import Side
from bothways.pairs.outputs import Output, Variant
from bothways.pairs.pairing import in_trial_order
from bothways.pairs.render import digest
from bothways.pairs.rendered import Rendered, rendered
from bothways.platforms.adapter import RowScore

if TYPE_CHECKING:
    from bothways.api import PairJudge


class LiveBaseline:
    """A pulled baseline or, with None, each case's expected value.

    A scorer gets no item id and no trial number. So outputs pair on their input, and the nth output of a case
    meets the baseline's nth trial. The trials then start again, since the scorer may serve another experiment.
    """

    def __init__(self, baseline: Variant | None, judge: "PairJudge") -> None:
        self._judge = judge
        self._variant = baseline or Variant(name="expected", outputs=list, is_reference=True)
        self._is_expected = baseline is None
        self._outputs = self._in_order(self._variant.outputs(), "baseline")
        self._trials: dict[str, list[int]] = defaultdict(list)
        for index, item in enumerate(self._outputs):
            if item.usable:
                self._trials[item.case].append(index)
        self._uses: Counter[int] = Counter()
        # The baseline trials that each candidate output has met.
        self._met: dict[str, list[int]] = defaultdict(list)
        self._lock = threading.Lock()

    async def score(self, candidate: Output, model_names: Iterable[str] = ()) -> RowScore:
        """`model_names` are the candidate's."""
        item = rendered(candidate, "candidate", "The scored output", self._judge.settings)
        baseline = _expected(candidate) if self._is_expected else self._next_trial(item)
        if self._variant.is_reference:
            baseline, candidate = replace(baseline, reference=None), replace(candidate, reference=None)
        return await self._judge.judge_outputs(
            baseline, candidate, (*self._variant.model_names, *model_names)
        )

    def variants(self, candidate: Variant) -> tuple[Variant, Variant]:
        """The baseline and the candidate for `compare`, in which they pair as they were scored."""
        outputs = list(candidate.outputs())
        if self._is_expected:
            outputs = _numbered(outputs)
            baselines = [replace(_expected(output), trial=output.trial) for output in outputs]
        else:
            baselines, outputs = self._as_scored(outputs)
        return (
            replace(self._variant, outputs=lambda: baselines, key_space=None),
            replace(candidate, outputs=lambda: outputs, key_space=None),
        )

    def _in_order(self, outputs: Iterable[Output], side: Side) -> list[Rendered]:
        settings = self._judge.settings
        return in_trial_order(
            [rendered(output, side, f"{side} row {output.id}", settings) for output in outputs]
        )

    def _next_trial(self, item: Rendered) -> Output:
        trials = self._trials.get(item.case)
        if not trials:
            return Output(input=item.output.input)
        # Two items of a dataset may share their input and differ in what is expected.
        alike = [at for at in trials if self._outputs[at].output.reference == item.output.reference]
        with self._lock:
            index = min(alike or trials, key=self._uses.__getitem__)
            if item.usable:
                self._uses[index] += 1
                self._met[digest(item.case, item.text)].append(index)
        return self._outputs[index].output

    def _as_scored(self, outputs: Sequence[Output]) -> tuple[list[Output], list[Output]]:
        """Both sides, with the trials that have met in front. As in any run, no output is used twice."""
        partners: dict[int, Output] = {}
        others = []
        # A spare trial that succeeded must not take the place of an earlier one that failed.
        places = Counter(item.case for item in self._outputs)
        for item in self._in_order(outputs, "candidate"):
            places[item.case] -= 1
            counts = item.usable and places[item.case] >= 0
            met = self._met.get(digest(item.case, item.text), []) if counts else []
            index = next((index for index in met if index not in partners), None)
            if index is None:
                others.append(item.output)
            else:
                partners[index] = item.output
        order = [*partners, *(index for index in range(len(self._outputs)) if index not in partners)]
        baselines = [self._outputs[index].output for index in order]
        return _numbered(baselines), _numbered([*partners.values(), *others])


def _expected(candidate: Output) -> Output:
    return replace(candidate, value=candidate.reference, problem=None, reference=None, ref=None, url=None)


def _numbered(outputs: Sequence[Output]) -> list[Output]:
    return [replace(output, trial=number) for number, output in enumerate(outputs)]
