"""Options that several commands share. None means not given, so that the settings apply."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from bothways.errors import InputError

if TYPE_CHECKING:
    from bothways.settings import Settings

RunName = Annotated[str, Argument(metavar="[RUN]", help="A run's id, the start or end of one, or `latest`.")]
Policy = Annotated[
    str | None,
    Option(
        metavar="P",
        help="How flipped and unstable pairs count: tie (default), unresolved, review, consistent-only.",
    ),
]
Release = Annotated[
    str | None, Option(metavar="RULE", help="not-worse (default), better, or none to audit only the judge.")
]
Margin = Annotated[float | None, Option(help="How far under 0.5 not-worse draws its line (0.05).")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The folder for reports (out).")]
Formats = Annotated[
    list[str] | None,
    Option("--format", metavar="NAME", help="Also write markdown, junit or csv. Repeatable."),
]
Name = Annotated[str | None, Option(help="Push under score names of their own: bothways_NAME_win.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any other setting, with a TOML value. Repeatable."),
]


def assigned(option: str, items: list[str] | None) -> dict[str, str]:
    for item in items or ():
        if "=" not in item:
            raise InputError(f"{option} {item!r} has no '='. Write it as NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in (item.partition("=") for item in items or ())}


def arguments(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    """The settings given on the command line."""
    from bothways.settings import as_typed

    given = {
        name.replace("-", "_"): as_typed(value) for name, value in assigned("--set", assignments).items()
    }
    return given | {name: value for name, value in flags.items() if value is not None and value != []}


def settings_for_new_report(given: dict[str, Any], sources: Iterable[str] = ()) -> "Settings":
    """Removes the older reports first, so that even a misspelt setting cannot leave a passing one."""
    from bothways.report.files import clear_reports
    from bothways.settings import Settings, load_settings, out_folder

    clear_reports(out_folder(given) or Settings().out, keep=sources)
    return load_settings(**given)
