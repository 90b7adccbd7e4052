"""The rules that a run is judged under, and those that a later report applies."""

from typing import Any

from bothways.gate.rules import Rules
from bothways.settings import Settings, configured_rules, load_settings
from bothways.store.database import Store
from bothways.store.records import Plan, Result


def later_rules(plan: Plan, **arguments: Any) -> Rules:
    """The saved rules, under arguments and under whatever has been edited in the settings since.

    An unchanged line of bothways.toml does not undo the flag that overrode it in the run.
    """
    edited = {name: value for name, value in configured_rules().items() if plan.configured.get(name) != value}
    given = {name: value for name, value in arguments.items() if value is not None}
    return load_settings(**(plan.rules.model_dump() | edited | given)).rules


def first_rules(store: Store, plan: Plan, result: Result, settings: Settings) -> Rules | None:
    """The rules under which these verdicts were first seen: a rerun from the store is no fresh test."""
    if not settings.cache or (result.usage.calls and not result.usage.reused):
        return None
    for earlier in store.runs.reported(plan.judge.fingerprint, plan.pairs_digest):
        if earlier.plan and earlier.result:
            return earlier.result.judged_under or earlier.plan.rules
    return None
