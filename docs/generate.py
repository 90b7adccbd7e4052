"""Writes the parts of the manual that come from the code. `make docs` runs it, and a test checks the result."""

import json
from pathlib import Path

from typer.testing import CliRunner

from bothways.cli import COMMANDS, app
from bothways.settings import Settings

DOCS = Path(__file__).parent
SETTINGS_TABLE = "<!-- `make docs` writes the rest of this page. -->\n"


def command_reference():
    parts = ["# Commands\n\n<!-- `make docs` writes this page. -->\n"]
    for words in [[], *([command.__name__] for command in COMMANDS)]:
        text = CliRunner().invoke(app, [*words, "--help"], prog_name="bothways", terminal_width=100).output
        parts.append(f"## {' '.join(['bothways', *words])}\n\n```text\n{text}```\n")
    return "\n".join(parts)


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
