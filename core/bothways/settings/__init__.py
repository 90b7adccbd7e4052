"""Settings: arguments, over BOTHWAYS_* variables, over bothways.toml. A command reads them once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator

from bothways import plugins
from bothways.errors import nearest
from bothways.gate.rules import Rules
from bothways.judges.settings import JudgeSettings
from bothways.model import Origin
from bothways.platforms.settings import PushSettings
from bothways.review.settings import ReviewSettings
from bothways.section import UserPath, validated
from bothways.settings.places import (
    VARIABLES,
    from_file,
    from_variables,
    overlaid,
    project_files,
    settings_file,
)
from bothways.swap.settings import SwapSettings


class Settings(ReviewSettings, SwapSettings, PushSettings, JudgeSettings, Rules):
    """Every section. `load_settings` fills it from all three places."""

    calibration: UserPath | None = Field(
        Path("bothways.calibration.json"),
        description="Gate limits from `calibrate`, used if the file exists.",
    )
    home: UserPath = Field(Path(".bothways"), description="The folder for the store.")
    _set_by: dict[Origin, dict[str, Any]] = {}  # noqa: RUF012

    @field_validator("judge_params")
    @classmethod
    def _only_request_fields(cls, params: dict[str, Any]) -> dict[str, Any]:
        _refuse_rules_in(params)
        return params

    @field_validator("platforms")
    @classmethod
    def _installed(cls, tables: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for name, table in tables.items():
            _refuse_rules_in(table)
            if name not in (known := plugins.installed(plugins.ADAPTERS).names):
                raise ValueError(f"no adapter is named {name!r}. Nearest: {nearest(name, known)}")
        return tables

    @property
    def set_by(self) -> Mapping[Origin, Mapping[str, Any]]:
        """The values that each place gave, as JSON. A later place outranks an earlier one."""
        return self._set_by

    def origin(self, name: str) -> Origin | None:
        """Where a setting's value came from; None for a default."""
        return next((origin for origin in reversed(self._set_by) if name in self._set_by[origin]), None)

    @property
    def rules(self) -> Rules:
        return Rules(**self.model_dump(include=set(Rules.model_fields)))

    def for_dry_run(self) -> Self:
        settings = self.model_copy(update={"controls": False})
        settings._dry_run = True
        return settings

    def after_spending(self, calls: int, cost: float) -> Self:
        """The limits that are left for the next run of the same command."""
        limits = {"max_calls": (self.max_calls, calls), "max_cost": (self.max_cost, cost)}
        return self.model_copy(
            update={name: most - used for name, (most, used) in limits.items() if most is not None}
        )


def load_settings(**arguments: Any) -> Settings:
    """An argument that is None counts as not given."""
    file = settings_file()
    places: list[tuple[Origin, str, dict[str, Any]]] = [
        ("file", str(file), from_file(file, Settings)),
        ("variable", VARIABLES, from_variables(Settings)),
        ("argument", "arguments", {name: value for name, value in arguments.items() if value is not None}),
    ]
    merged = project_files(file, Settings)
    set_by = {}
    for origin, place, values in places:
        merged = overlaid(merged, values)
        # Checked after each place, so that the message names the one at fault.
        settings = validated(Settings, merged, place)
        set_by[origin] = settings.model_dump(
            mode="json", include=set(values), exclude_unset=True, fallback=str
        )
    settings._set_by = set_by
    return settings


def _refuse_rules_in(table: Mapping[str, Any]) -> None:
    """In TOML, a line that is added at the end of the file lands in the last table."""
    if misplaced := sorted(table.keys() & Rules.model_fields.keys()):
        raise ValueError(f"{misplaced[0]} is a setting of the gate. Move it above the table")
