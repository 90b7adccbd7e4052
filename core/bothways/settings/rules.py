"""The rules that a run is judged under, and those that a later report applies."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bothways.errors import InputError, first_problem, nearest
from bothways.gate.calibration import Calibration, Limits
from bothways.gate.rules import Rules
from bothways.model import Origin
from bothways.section import validated
from bothways.settings import Settings
from bothways.store.records import Plan

SetBy = Mapping[Origin, Mapping[str, Any]]

_LIMITS = set(Limits.model_fields)


def read_calibration(settings: Settings) -> Calibration | None:
    return _read(settings.calibration, required=settings.origin("calibration") is not None)


def rules_set_by(settings: Settings) -> dict[Origin, dict[str, Any]]:
    """What a run saves, so that a later command can tell an edit from a line that a flag overrode."""
    kept = {*Rules.model_fields, "calibration"}
    return {
        origin: {name: value for name, value in values.items() if name in kept}
        for origin, values in settings.set_by.items()
    }


def limits_set(set_by: SetBy) -> dict[str, Any]:
    """The judge's limits that the user set. No calibration outranks them."""
    return {name: value for name, value in _in_force(set_by).items() if name in _LIMITS}


def calibrated(
    rules: Rules, own: Collection[str], calibration: Calibration | None, fingerprint: str
) -> Rules:
    """With the calibration's limits, if it belongs to this judge, but for those that are the user's `own`."""
    if calibration is None or calibration.judge_fingerprint != fingerprint:
        return rules
    return validated(
        Rules, rules.model_dump() | calibration.limits.model_dump(exclude=set(own)), "calibration"
    )


def later_plan(plan: Plan, settings: Settings) -> Plan:
    """The saved plan, under whatever was edited or calibrated since, and under this command's arguments.

    An unchanged line of bothways.toml does not undo the flag that overrode it in the run. Where the calibration
    file is gone, the saved copy holds, so that a run is gated alike from any folder.
    """
    now = rules_set_by(settings)
    standing_then, standing_now = (_in_force(each, ("file", "variable")) for each in (plan.set_by, now))
    edited = {name: value for name, value in standing_now.items() if standing_then.get(name) != value}
    changes = limits_set(plan.set_by) | edited | now.get("argument", {})
    changes.pop("calibration", None)
    saved = plan.rules.model_dump(exclude=_LIMITS)
    if "criteria" in changes:
        changes["criteria"] = _with_new_rules(saved["criteria"], changes["criteria"], standing_now)
    calibration = _later_calibration(plan, settings)
    rules = calibrated(
        validated(Rules, saved | changes, "settings"), changes, calibration, plan.judge.fingerprint
    )
    return plan.model_copy(
        update={"rules": rules, "calibration": calibration and calibration.model_dump(mode="json")}
    )


def refuse_unjudged_criteria(judged: Rules, settings: Settings) -> None:
    """A pass on the earlier criteria says nothing about one that was added since."""
    for name in settings.gated:
        if name not in judged.criteria:
            raise InputError(
                f"The latest run was not judged on {name!r}, which the settings now gate. Run again, or name "
                "that run by its id to open it as it was judged."
            )


def _in_force(
    set_by: SetBy, origins: Collection[Origin] = ("file", "variable", "argument")
) -> dict[str, Any]:
    return {name: value for origin in origins for name, value in set_by.get(origin, {}).items()}


def _with_new_rules(
    judged: dict[str, Any], given: dict[str, Any], standing: dict[str, Any]
) -> dict[str, Any]:
    """A stored run keeps the questions that it was judged on."""
    for name in given.keys() - judged.keys() - standing.get("criteria", {}).keys():
        raise InputError(
            f"This run was not judged on the criterion {name!r}. Nearest: {nearest(name, judged)}."
        )
    return {name: old | given.get(name, {}) | {"text": old["text"]} for name, old in judged.items()}


def _later_calibration(plan: Plan, settings: Settings) -> Calibration | None:
    named = plan.set_by.get("argument", {}).get("calibration")
    if named and settings.origin("calibration") != "argument":
        found = _read(Path(named), required=False)
    else:
        found = read_calibration(settings)
    return found or (Calibration.model_validate(plan.calibration) if plan.calibration else None)


def _read(path: Path | None, *, required: bool) -> Calibration | None:
    if path is None:
        return None
    try:
        return Calibration.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        if not required:
            return None
        problem = "does not exist"
    except ValidationError as error:
        problem = f"is not valid ({first_problem(error)})"
    except (OSError, ValueError) as error:
        problem = f"cannot be read ({error})"
    raise InputError(f"The calibration {path} {problem}. Restore it, or write it with `bothways calibrate`.")
