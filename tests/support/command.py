import json
from pathlib import Path

from typer.testing import CliRunner

from bothways.cli import app


def bothways(*arguments):
    """Run the CLI in this process. The result has `exit_code` and `output`."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "200"})


def saved_report(out="out"):
    return json.loads(Path(out, "bias_report.json").read_text(encoding="utf-8"))
