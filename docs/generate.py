"""Writes the parts of the manual that come from the code. `make docs` runs it, and a test checks the result."""

import json
from pathlib import Path

from typer.main import get_command

from bothways.cli import app
from bothways.settings import Settings

DOCS = Path(__file__).parent
SETTINGS_TABLE = "<!-- `make docs` writes the rest of this page. -->\n"


def command_reference():
    """Each option is explained where it first appears, and only named after that."""
    program = get_command(app)
    parts = [
        "# Commands\n\n<!-- `make docs` writes this page. -->",
        f"{program.epilog} `bothways COMMAND --help` shows all of a command's options.",
    ]
    explained = set()
    for name, command in program.commands.items():
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        parts.append(
            f"## {name}\n\n`{' '.join(['bothways', name, *map(spelling, arguments)])}`\n\n{command.help}"
        )
        rows = [(spelling(param), param.help) for param in command.params]
        if new := [f"| `{flag}` | {text} |" for flag, text in rows if (flag, text) not in explained]:
            parts.append("\n".join(["| Option | Meaning |", "| --- | --- |", *new]))
        if known := [
            f"`{flag.split()[0]}`" for flag, text in rows if (flag, text) in explained and flag[0] == "-"
        ]:
            parts.append(f"As above: {', '.join(known)}.")
        explained.update(rows)
    return "\n\n".join(parts) + "\n"


def spelling(param):
    if param.param_type_name == "argument":
        return (param.metavar or param.name.upper()).replace(" | ", " or ")
    return " ".join(filter(None, ["/".join([*param.opts, *param.secondary_opts]), param.metavar]))


def settings_reference():
    lines = ["| Setting | Default | Meaning |", "| --- | --- | --- |"]
    for name, field in Settings.model_fields.items():
        default = "" if field.default in (None, {}, []) else f"`{json.dumps(field.default, default=str)}`"
        lines.append(f"| `{name}` | {default} | {field.description} |")
    by_hand = (DOCS / "settings.md").read_text(encoding="utf-8").partition(SETTINGS_TABLE)[0]
    return by_hand + SETTINGS_TABLE + "\n" + "\n".join(lines) + "\n"


def pages():
    return {DOCS / "cli.md": command_reference(), DOCS / "settings.md": settings_reference()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
