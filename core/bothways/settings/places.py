"""Reads what bothways.toml and the BOTHWAYS_* variables say, without checking it."""

import os
import re
import stat
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bothways.criteria import criteria_as_tables
from bothways.errors import InputError, nearest

FILE = Path("bothways.toml")
_PREFIX = "BOTHWAYS_"
VARIABLES = f"{_PREFIX}* variables"
# Settings whose default is a file that a team commits.
_COMMITTED = ("calibration", "labels")
_JUDGE_IN_FILE = re.compile(r"\A(python:|promptfoo:file://)(?![/\\~]|\w:[/\\])", re.IGNORECASE)


def settings_file() -> Path:
    """The nearest bothways.toml, or where it would be if there is none."""
    return next((folder / FILE for folder in _upwards() if (folder / FILE).exists()), FILE)


def project_files(settings: Path, model: type[BaseModel]) -> dict[str, Any]:
    """The nearest calibration, label file and store, up to the folder of bothways.toml, where new ones belong."""
    folders = [f for f in _upwards() if not settings.exists() or len(f.parts) <= len(settings.parent.parts)]
    names = {name: model.model_fields[name].default for name in _COMMITTED}
    if settings.exists():
        # One project has one store, so that `gate` cannot miss a run that failed in a subfolder.
        names["home"] = model.model_fields["home"].default
    return {
        name: next((folder / file for folder in folders if (folder / file).exists()), settings.parent / file)
        for name, file in names.items()
    }


def from_file(path: Path, model: type[BaseModel]) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path}: {error}. Save it as TOML in UTF-8; `bothways init` writes a sample."
        ) from None
    names = [key.lower().replace("-", "_") for key in values]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{path}: {name} is set twice, in two spellings. Keep one.")
    return {
        name: _seen_from(path.parent, name, value, model)
        for name, value in zip(names, values.values(), strict=True)
    }


def from_variables(model: type[BaseModel]) -> dict[str, Any]:
    known = [_PREFIX + key.upper() for key in model.model_fields]
    given = [name for name in os.environ if name.upper().startswith(_PREFIX)]
    for name in given:
        if name.upper().partition("__")[0] not in known:
            raise InputError(f"The variable {name} names no setting. Nearest: {nearest(name, known)}.")
    if not given:
        return {}
    from pydantic_settings import EnvSettingsSource, SettingsError

    try:
        values = EnvSettingsSource(
            model,  # type: ignore[arg-type]
            env_prefix=_PREFIX,
            env_nested_delimiter="__",
            env_ignore_empty=True,
        )()
    except SettingsError as error:
        raise InputError(f"{VARIABLES}: {error}. Write a list or a table as JSON.") from None
    if isinstance(params := values.get("judge_params"), dict):
        # These fields have no type to go by, and a provider refuses "0.5" for a temperature.
        values["judge_params"] = {key: as_typed(value) for key, value in params.items()}
    return values


def folder_despite_errors(name: str, arguments: Mapping[str, Any], model: type[BaseModel]) -> Path | None:
    """`out` or `home` if it is set, for a command whose settings could not be loaded."""
    named = arguments.get(name) or os.environ.get(_PREFIX + name.upper())
    file = settings_file()
    with suppress(InputError):
        named = named or from_file(file, model).get(name)
    named = named or project_files(file, model).get(name)
    return Path(str(named)).expanduser() if named else None


def overlaid(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key, so that a flag adds to the file's table."""
    if "criteria" in over:
        # A criterion's rule can then be changed without repeating its text.
        over = over | {"criteria": criteria_as_tables(over["criteria"])}
    return _merged(under, over)


def as_typed(text: Any) -> Any:
    """The TOML value that a text spells, such as 0.5 or true; otherwise the text."""
    try:
        return tomllib.loads(f"value = {text}")["value"] if isinstance(text, str) else text
    except tomllib.TOMLDecodeError:
        return text


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    return under | {
        key: _merged(under[key], value)
        if isinstance(value, dict) and isinstance(under.get(key), dict)
        else value
        for key, value in over.items()
    }


def _upwards() -> Iterator[Path]:
    """The working folder and those above it, as relative paths, up to the top of the repository."""
    for depth, folder in enumerate((Path.cwd(), *Path.cwd().parents)):
        # Settings can name code to run, and anyone may leave a file in a folder such as /tmp.
        if depth and folder.stat().st_mode & stat.S_ISVTX:
            return
        yield Path(*[".."] * depth)
        if (folder / ".git").exists():
            return


def _seen_from(folder: Path, name: str, value: Any, model: type[BaseModel]) -> Any:
    """A path in the file starts at the file's folder, wherever the command is run."""
    if not folder.parts or name not in model.model_fields:
        return value
    if name == "judge" and isinstance(value, list):
        return [_seen_from(folder, name, member, model) for member in value]
    if not isinstance(value, str):
        return value
    if name == "judge":
        return _JUDGE_IN_FILE.sub(rf"\1{folder.as_posix()}/", value.strip())
    is_path = "pathlib" in str(model.model_fields[name].annotation)
    return str(folder / Path(value).expanduser()) if is_path else value
