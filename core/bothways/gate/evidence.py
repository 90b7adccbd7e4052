"""All that the gate knows of one match-up on one criterion."""

from dataclasses import dataclass, replace
from functools import cached_property

from bothways.gate.checks import Check, Controls
from bothways.gate.rules import Rules
from bothways.gate.scope import Scope
from bothways.measure.labelling import Labelling, labelling_of


@dataclass(frozen=True, kw_only=True)
class Evidence:
    scope: Scope
    rules: Rules
    # Candidates compared in one command. Each gets its share of the error (Bonferroni).
    candidates: int = 1
    # Criteria that the decision covers. Each gets its share of the chance of a false `fail`.
    criteria: int = 1
    # From `staleness_check`, if the run has a calibration.
    calibration: Check | None = None
    controls: Controls | None = None
    # For the next step: the commonest finish reason of the invalid replies or, without one, the judge's provider.
    invalid_cause: str | None = None
    # The verdicts came with the pairs, so there is no judge to ask again.
    is_recorded: bool = False
    # The run's id, if a command needs it.
    run: str = ""

    @cached_property
    def labelling(self) -> Labelling:
        return labelling_of(self.scope.counted, self.scope.seed)

    def on_whole_suite(self) -> "Evidence":
        """With every case counted, also those beyond an early stop or a swap sample."""
        return replace(self, scope=self.scope.whole)

    def under_worst_case(self) -> "Evidence":
        return replace(self, rules=self.rules.model_copy(update={"policy": "worst-case"}))

    @property
    def is_calibrated(self) -> bool:
        return self.calibration is not None and self.calibration.result == "pass"

    @property
    def has_stale_calibration(self) -> bool:
        return self.calibration is not None and not self.is_calibrated
