"""Settings: arguments, over BOTHWAYS_* variables, over bothways.toml."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from bothways import plugins
from bothways.errors import InputError, nearest
from bothways.gate.rules import Rules
from bothways.judges.settings import JudgeSettings
from bothways.pairs.settings import SourceSettings
from bothways.report.settings import ReportSettings
from bothways.review.settings import ReviewSettings
from bothways.section import UserPath, validated
from bothways.swap.settings import SwapSettings

FILE = Path("bothways.toml")
_PREFIX = "BOTHWAYS_"


def _refuse_rules_in(table: Mapping[str, Any]) -> None:
    """In TOML, a line that is added at the end of the file lands in the last table."""
    if misplaced := sorted(table.keys() & Rules.model_fields.keys()):
        raise ValueError(f"{misplaced[0]} is a setting of the gate. Move it above the table")


class Settings(ReviewSettings, ReportSettings, SwapSettings, SourceSettings, JudgeSettings, Rules):
    """Every section. `load_settings` fills it from all three places."""

    calibration: UserPath | None = Field(
        Path("bothways.calibration.json"),
        description="Gate limits from `calibrate`, used if the file exists.",
    )
    home: UserPath = Field(Path(".bothways"), description="The folder for the store.")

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
                raise ValueError(f"{name!r} is no adapter. Nearest: {nearest(name, known)}")
        return tables

    @property
    def rules(self) -> Rules:
        return Rules(**self.model_dump(include=set(Rules.model_fields)))

    def for_dry_run(self) -> Self:
        settings = self.model_copy(update={"controls": False})
        settings._dry_run = True
        return settings

    def after_spending(self, calls: int, cost: float) -> Self:
        """The limits that are left for the next candidate."""
        limits = {"max_calls": (self.max_calls, calls), "max_cost": (self.max_cost, cost)}
        return self.model_copy(
            update={name: most - used for name, (most, used) in limits.items() if most is not None}
        )


class _Environment(Settings, BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_nested_delimiter="__", env_ignore_empty=True)


def folder_setting(name: str, arguments: Mapping[str, Any]) -> Path | None:
    """`out` or `home` if it is set, even where another setting is wrong."""
    named = arguments.get(name) or os.environ.get(_PREFIX + name.upper())
    with suppress(InputError):
        named = named or _from_file().get(name)
    return Path(str(named)).expanduser() if named else None


def configured_rules() -> dict[str, Any]:
    """The rules that the variables and the file set."""
    return load_settings().model_dump(include=set(Rules.model_fields), exclude_unset=True)


def load_settings(**arguments: Any) -> Settings:
    """An argument that is None counts as not given."""
    places = {
        str(FILE): _from_file(),
        f"{_PREFIX}* variables": _from_environment(),
        "arguments": {key: value for key, value in arguments.items() if value is not None},
    }
    merged: dict[str, Any] = {}
    for place, values in places.items():
        merged = overlaid(merged, values)
        # Checked after each layer, so that the message names the one at fault.
        settings = validated(Settings, merged, place)
    return settings


def overlaid(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    return under | {
        key: overlaid(under[key], value)
        if isinstance(value, dict) and isinstance(under.get(key), dict)
        else value
        for key, value in over.items()
    }


def _from_file() -> dict[str, Any]:
    try:
        values = tomllib.loads(FILE.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise InputError(
            f"{FILE}: {error}. Save it as TOML in UTF-8; `bothways init` writes a sample."
        ) from None
    names = [key.lower().replace("-", "_") for key in values]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{FILE}: {name} is set twice, in two spellings. Keep one.")
    return dict(zip(names, values.values(), strict=True))


def _from_environment() -> dict[str, Any]:
    known = [_PREFIX + key.upper() for key in Settings.model_fields]
    for name in os.environ:
        if name.upper().startswith(_PREFIX) and name.upper().partition("__")[0] not in known:
            raise InputError(f"The variable {name} is no setting. Nearest: {nearest(name, known)}.")
    try:
        values = EnvSettingsSource(_Environment)()
    except SettingsError as error:
        raise InputError(f"{_PREFIX}* variables: {error}. Write a list or a table as JSON.") from None
    if isinstance(params := values.get("judge_params"), dict):
        # These fields have no type to go by, and a provider refuses "0.5" for a temperature.
        values["judge_params"] = {key: as_typed(value) for key, value in params.items()}
    return values


def as_typed(text: Any) -> Any:
    """The TOML value that a text spells, such as 0.5 or true; otherwise the text."""
    try:
        return tomllib.loads(f"value = {text}")["value"] if isinstance(text, str) else text
    except tomllib.TOMLDecodeError:
        return text
