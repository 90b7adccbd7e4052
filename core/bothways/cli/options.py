"""Options that several commands share. None means not given, so that the settings apply."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option


def _each_has_a_value(items: list[str] | None) -> list[str] | None:
    for item in items or ():
        if "=" not in item:
            raise BadParameter(f"{item!r} has no '='. Write it as NAME=VALUE.")
    return _each_named_once(items)


def _each_named_once(items: list[str] | None) -> list[str] | None:
    names = [item.partition("=")[0].strip() for item in items or ()]
    for name in names:
        if names.count(name) > 1:
            raise BadParameter(f"{name!r} is given twice. Give it once.")
    return items


RunName = Annotated[str, Argument(metavar="[RUN]", help="A run's id, the start or end of one, or `latest`.")]
Policy = Annotated[
    str | None,
    Option(
        metavar="P",
        help="How flipped and unstable pairs count: tie (default), unresolved, review, consistent-only, worst-case.",
    ),
]
Release = Annotated[
    str | None,
    Option(
        metavar="RULE", help="not-worse (default), better, no-regression, or none to audit only the judge."
    ),
]
Margin = Annotated[float | None, Option(help="How far under 0.5 not-worse draws its line (0.05).")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The folder for reports (out).")]
Formats = Annotated[
    list[str] | None,
    Option("--format", metavar="NAME", help="Also write markdown, junit or csv. Repeatable."),
]
ShowLosses = Annotated[
    bool | None,
    Option("--show-losses", help="Put the three clearest losses, texts included, in the Markdown."),
]
Name = Annotated[str | None, Option(help="Push under score names of their own: bothways_NAME_win.")]
Baseline = Annotated[str | None, Option(metavar="NAME", help="Which variant is the baseline.")]
Judges = Annotated[
    list[str] | None,
    Option(
        "--judge",
        metavar="JUDGE",
        help="openai:MODEL, anthropic:MODEL, python:FILE:FUNCTION, promptfoo:PROVIDER, pydantic-ai:PROVIDER:MODEL or "
        "recorded. Repeat it for a panel.",
    ),
]
JudgeVersion = Annotated[
    str | None,
    Option(metavar="TEXT", help="Your version of a Python or script judge, so that its verdicts are reused."),
]
Criteria = Annotated[
    list[str] | None,
    Option(
        "--criterion",
        metavar="NAME[=TEXT]",
        callback=_each_named_once,
        help="A question that is judged apart. A name alone takes a ready one. Repeatable.",
    ),
]
Rubric = Annotated[str | None, Option(help="What makes an output better.")]
RubricFile = Annotated[Path | None, Option(help="A file that holds the rubric.")]
Template = Annotated[Path | None, Option(help="A Jinja file that replaces the whole prompt.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="OURS=YOURS",
        callback=_each_has_a_value,
        help="Map a file's column; with nothing after =, ignore it. Repeatable.",
    ),
]
LabelValues = Annotated[
    list[str] | None,
    Option(
        "--map-label",
        metavar="YOURS=OURS",
        help="What a value in a file's label column means: baseline, candidate or tie. Repeatable.",
    ),
]
LabelScore = Annotated[str | None, Option(metavar="NAME", help="The platform score that people gave.")]
Cache = Annotated[bool | None, Option(help="Reuse stored verdicts, or judge afresh.")]
Push = Annotated[bool, Option("--push", help="Write the scores to the candidate's platform.")]
PairBy = Annotated[str | None, Option(metavar="KEY", help="Pair on this metadata or input key.")]
CategoryBy = Annotated[str | None, Option(metavar="KEY", help="The metadata key of the category.")]
Context = Annotated[
    str | None,
    Option(metavar="NAME", help="The column, var, observation or span with the retrieved context."),
]
InputField = Annotated[
    str | None, Option(metavar="PATH", help="The task's field in a structured input, as a dotted path.")
]
OutputField = Annotated[str | None, Option(metavar="PATH", help="The answer's field in a structured output.")]
Partial = Annotated[
    bool | None, Option("--partial", help="Judge the rows that exist, even if the suite is unfinished.")
]
Trajectory = Annotated[bool | None, Option("--trajectory", help="Judge whole agent transcripts.")]
Concurrency = Annotated[int | None, Option(metavar="N", help="Most judge calls in flight (16).")]
MaxCalls = Annotated[int | None, Option(help="Stop, resumably, after this many calls.")]
MaxCost = Annotated[float | None, Option(help="Stop, resumably, at this many US dollars.")]
Seed = Annotated[int | None, Option(metavar="N", help="Seeds every random order and sample (0).")]
Calibration = Annotated[Path | None, Option(help="Gate limits from `bothways calibrate`.")]
Progress = Annotated[bool | None, Option(help="Show a progress bar on a terminal.")]
DryRun = Annotated[bool, Option("--dry-run", help="Estimate calls and cost; call and write nothing.")]
Assignments = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        callback=_each_has_a_value,
        help="Any other setting, with a TOML value. Repeatable.",
    ),
]


def arguments(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    """The settings given on the command line. Flags that name no setting are left out."""
    from bothways.settings import Settings
    from bothways.settings.places import as_typed, overlaid

    given: dict[str, Any] = {}
    for path, text in _assigned(assignments).items():
        name, *keys = path.split(".")
        value = as_typed(text)
        for key in reversed(keys):
            value = {key: value}
        given = overlaid(given, {name.replace("-", "_"): value})
    flags["columns"] = _assigned(flags.get("columns"))
    # A label such as A=B holds the separator itself.
    flags["label_values"] = {
        theirs.strip(): ours.strip().lower()
        for theirs, _, ours in (item.rpartition("=") for item in flags.get("label_values") or ())
    }
    flags["criteria"] = {name: text or {} for name, text in _assigned(flags.get("criteria")).items()}
    chosen = {name: value for name, value in flags.items() if value not in (None, [], {})}
    return overlaid(given, {name: value for name, value in chosen.items() if name in Settings.model_fields})


def _assigned(items: list[str] | None) -> dict[str, str]:
    return {name.strip(): value.strip() for name, _, value in (item.partition("=") for item in items or ())}
