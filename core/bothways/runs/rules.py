"""The rules that a run is judged under, and those that a later report applies."""

from typing import Any, Literal

from pydantic import ValidationError

from bothways.errors import InputError, first_problem
from bothways.gate.calibration import Calibration, Limits
from bothways.gate.rules import Rules
from bothways.judges.base import JudgeIdentity
from bothways.settings import Settings, configured_rules, load_settings
from bothways.store.database import Store
from bothways.store.records import Plan, Result

_LIMITS = set(Limits.model_fields)


def planned_rules(settings: Settings, judge: JudgeIdentity) -> tuple[Rules, dict[str, Any] | None]:
    """The rules to save, and the calibration file's content."""
    calibration = _read(settings)
    rules = _calibrated(settings.rules, given_settings(settings), calibration, judge)
    return rules, _content(calibration)


def check_calibration_file(settings: Settings) -> None:
    _read(settings)


def given_settings(settings: Settings) -> dict[str, Any]:
    """The limits that the user set, and the calibration file if an argument named it."""
    named = {"calibration"} if settings.calibration != load_settings().calibration else set()
    return settings.model_dump(mode="json", include=_LIMITS | named, exclude_unset=True)


def later_plan(plan: Plan, **arguments: Any) -> Plan:
    """The saved plan, under arguments and under whatever has been edited in the settings or calibrated since.

    An unchanged line of bothways.toml does not undo the flag that overrode it in the run. Where the calibration
    file is gone, the saved copy holds, so that a run is gated alike from any folder.
    """
    edited = {name: value for name, value in configured_rules().items() if plan.configured.get(name) != value}
    arguments = {name: value for name, value in arguments.items() if value is not None}
    given = plan.given | edited | arguments
    settings = load_settings(**(plan.rules.model_dump(exclude=_LIMITS) | given))
    moved = "calibration" in plan.given and "calibration" not in arguments
    calibration = _read(settings, may_be_absent=moved) or calibration_of(plan)
    rules = _calibrated(settings.rules, given, calibration, plan.judge)
    return plan.model_copy(update={"rules": rules, "calibration": _content(calibration)})


def calibration_of(plan: Plan) -> Calibration | None:
    return Calibration.model_validate(plan.calibration) if plan.calibration else None


def calibration_state(plan: Plan) -> Literal["none", "current", "stale"]:
    calibration = calibration_of(plan)
    if calibration is None:
        return "none"
    return "current" if calibration.judge_fingerprint == plan.judge.fingerprint else "stale"


def first_rules(store: Store, plan: Plan, result: Result, settings: Settings) -> Rules | None:
    """The rules under which these verdicts were first seen: a rerun from the store is no fresh test."""
    if not settings.cache or (result.usage.calls and not result.usage.reused):
        return None
    for earlier in store.runs.reported(plan.judge.fingerprint, plan.pairs_digest):
        if earlier.plan and earlier.result:
            return earlier.result.judged_under or earlier.plan.rules
    return None


def _calibrated(
    rules: Rules, given: dict[str, Any], calibration: Calibration | None, judge: JudgeIdentity
) -> Rules:
    if calibration is None or calibration.judge_fingerprint != judge.fingerprint:
        return rules
    return load_settings(**(rules.model_dump() | calibration.limits.model_dump(exclude=set(given)))).rules


def _content(calibration: Calibration | None) -> dict[str, Any] | None:
    return calibration.model_dump(mode="json") if calibration else None


def _read(settings: Settings, *, may_be_absent: bool = False) -> Calibration | None:
    path = settings.calibration
    if path is None:
        return None
    try:
        return Calibration.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        if may_be_absent or "calibration" not in settings.model_fields_set:
            return None
        problem = "does not exist"
    except ValidationError as error:
        problem = f"is not valid ({first_problem(error)})"
    except (OSError, ValueError) as error:
        problem = f"cannot be read ({error})"
    raise InputError(f"The calibration {path} {problem}. Restore it, or write it with `bothways calibrate`.")
