from typing import Annotated

from typer import Option

from bothways.cli.guard import say
from bothways.errors import InputError

_USUAL = (
    "judge",
    "rubric",
    "policy",
    "release",
    "margin",
    "concurrency",
    "early_stop",
    "max_cost",
    "formats",
    "out",
)
_EXAMPLES = {
    "judge": "openai:MODEL",
    "rubric": "Prefer the correct answer, then the clearer one.",
    "max_cost": 5,
}


def init(judge: Annotated[str | None, Option(help="The judge to write into it.")] = None) -> None:
    """Write a bothways.toml with the usual settings, commented out."""
    import json

    from bothways.settings import Settings
    from bothways.settings.places import FILE
    from bothways.tables.atomic import replacing

    if FILE.exists():
        raise InputError(f"{FILE} exists already. Edit it, or move it away first.")
    lines = ["# Settings for bothways. Flags and BOTHWAYS_* variables outrank them. Keys do not belong here."]
    for name in _USUAL:
        field = Settings.model_fields[name]
        chosen = judge if name == "judge" else None
        value = json.dumps(chosen or _EXAMPLES.get(name, field.default), default=str, ensure_ascii=False)
        lines += ["", f"# {field.description}", f"{'' if chosen else '# '}{name} = {value}"]
    with replacing(FILE) as file:
        file.write("\n".join([*lines, ""]).encode())
    say(f"Wrote {FILE}. Next: bothways run SOURCE{'' if judge else ' --judge JUDGE'}")
