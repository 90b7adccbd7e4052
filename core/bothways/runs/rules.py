"""A run's calibration."""

from typing import Literal

from bothways.gate.calibration import Calibration
from bothways.store.records import Plan


def calibration_of(plan: Plan) -> Calibration | None:
    return Calibration.model_validate(plan.calibration) if plan.calibration else None


def calibration_state(plan: Plan) -> Literal["none", "current", "stale"]:
    calibration = calibration_of(plan)
    if calibration is None:
        return "none"
    return "current" if calibration.judge_fingerprint == plan.judge.fingerprint else "stale"
