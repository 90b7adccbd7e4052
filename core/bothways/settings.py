"""Settings: arguments, over BOTHWAYS_* variables, over bothways.toml."""

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, NonNegativeFloat, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from bothways import plugins
from bothways.errors import InputError, nearest
from bothways.gate.rules import Rules
from bothways.limits import MAX_PAIRS
from bothways.moments import TypedMoment

FILE = Path("bothways.toml")
_PREFIX = "BOTHWAYS_"
_SECRET_FIELD = re.compile(
    r"(?i)[\w-]{0,40}"
    r"((?<!cache_)key|key_?id|(secret|password)[^']*|authorization|credentials|token|(?<=')headers)(?=':)"
)

M = TypeVar("M", bound=BaseModel)


def _refuse_rules_in(table: Mapping[str, Any]) -> None:
    """In TOML, a line that is added at the end of the file lands in the last table."""
    if misplaced := sorted(table.keys() & Rules.model_fields.keys()):
        raise ValueError(f"{misplaced[0]} is a setting of the gate. Move it above the table")


class Settings(Rules):
    """Every setting. `load_settings` fills it from all three places."""

    judge: str | None = Field(None, description="The judge, such as `openai:MODEL`. There is no default.")
    rubric: str | None = Field(None, description="What makes an output better, as text.")
    rubric_file: Path | None = Field(None, description="A file that holds the rubric.")
    template: Path | None = Field(None, description="A Jinja file that replaces the whole prompt.")
    judge_params: dict[str, Any] = Field(
        {}, description="Extra fields for each request, such as temperature."
    )
    structured: bool | None = Field(
        None, description="Ask for structured output. Unset: yes, except with your own template."
    )

    baseline: str | None = Field(None, description="Which of a source's variants is the baseline.")
    candidate: str | None = Field(None, description="Which of a source's variants is the candidate.")
    columns: dict[str, str] = Field({}, description='Your names for a file\'s columns: `input = "question"`.')
    pair_by: str | None = Field(None, description="Pair on this metadata or input key.")
    category_by: str = Field("category", description="The metadata key that holds a case's category.")
    label_score: str | None = Field(None, description="The platform score that holds people's ratings.")
    since: TypedMoment | None = Field(None, description="Start of the time window for traces and logs (UTC).")
    until: TypedMoment | None = Field(None, description="End of that window (UTC).")
    trajectory: bool = Field(False, description="Judge an agent's whole transcript with its tool calls.")
    max_pairs: int = Field(MAX_PAIRS, ge=1, le=MAX_PAIRS, description="Refuse a source with more pairs.")
    mask: list[str] = Field([], description="More model or provider names to hide from the judge.")
    platforms: dict[str, dict[str, Any]] = Field({}, description="Each adapter's own settings, by its name.")

    concurrency: int = Field(16, ge=1, le=4096, description="Most judge calls in flight.")
    timeout: float = Field(180, gt=0, description="Seconds that one request may take.")
    retries: int = Field(6, ge=0, description="Further attempts after a failed request.")
    requests_per_minute: float | None = Field(None, gt=0, description="Most judge calls a minute.")
    tokens_per_minute: float | None = Field(None, gt=0, description="Most judge tokens a minute.")
    max_calls: int | None = Field(None, ge=0, description="Stop, resumably, after this many judge calls.")
    max_cost: float | None = Field(None, ge=0, description="Stop, resumably, at this many US dollars.")
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = Field(
        None, description="Dollars per million input and output tokens, in place of the list price."
    )
    cache: bool = Field(True, description="Reuse stored verdicts.")
    batch: bool = Field(False, description="Judge through the provider's batch API.")
    repeats: int = Field(1, ge=1, le=100, description="Times to judge each order, to tell noise from bias.")
    controls: bool = Field(True, description="Test a judge that rarely picks a side on known winners.")
    early_stop: bool = Field(False, description="Stop judging once the decision is settled.")
    swap_sample: int | None = Field(None, ge=50, description="Judge both orders on only this many cases.")
    seed: int = Field(0, description="Seeds every random order and sample.")

    calibration: Path | None = Field(
        Path("bothways.calibration.json"),
        description="Gate limits from `calibrate`, used if the file exists.",
    )
    name: str | None = Field(
        None, pattern=r"^[A-Za-z0-9_-]{1,12}$", description="Gives pushed scores names of their own."
    )
    formats: list[Literal["markdown", "junit", "csv"]] = Field([], description="More report files to write.")
    out: Path = Field(Path("out"), description="The folder for reports.")
    home: Path = Field(Path(".bothways"), description="The folder for the store.")
    progress: bool = Field(True, description="Show a progress bar on a terminal.")

    _dry_run: bool = False

    @field_validator("rubric_file", "template", "calibration", "out", "home")
    @classmethod
    def _from_home(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @field_validator("judge_params")
    @classmethod
    def _only_request_fields(cls, params: dict[str, Any]) -> dict[str, Any]:
        _refuse_rules_in(params)
        if field := _SECRET_FIELD.search(repr(params)):
            raise ValueError(
                f"{field[0]} would be stored and reported, so no key belongs here. Use the provider's variable"
            )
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

    @property
    def score_prefix(self) -> str:
        return f"bothways_{self.name}" if self.name else "bothways"

    @property
    def dry_run(self) -> bool:
        """Under --dry-run, a pull that would itself spend money must refuse."""
        return self._dry_run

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

    def for_platform(self, name: str, model: type[M]) -> M:
        """The `[platforms.NAME]` table, checked against an adapter's own model."""
        return _validated(model, self.platforms.get(name, {}), f"settings of {name}")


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
        settings = _validated(Settings, merged, place)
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


def _validated(model: type[M], values: dict[str, Any], place: str) -> M:
    for key, value in values.items():
        if key not in model.model_fields:
            if isinstance(value, dict) and not get_close_matches(key, model.model_fields, cutoff=0.8):
                raise InputError(f"{place}: there is no table [{key}]. Put its keys at the top level.")
            raise InputError(f"{place}: {key!r} is no setting. Nearest: {nearest(key, model.model_fields)}.")
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        setting = ".".join(map(str, first["loc"])) + (
            "" if isinstance(first["input"], dict) else f" = {first['input']!r}"
        )
        raise InputError(
            ": ".join(filter(None, [place, setting, f"{first['msg'].removeprefix('Value error, ')}."]))
        ) from None
