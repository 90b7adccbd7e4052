import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from typer.testing import CliRunner

from bothways.cli import app


def bothways(*arguments):
    """Run the CLI in this process. The result has `exit_code` and `output`."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "200"})


def unless_given(arguments, *defaults):
    """The arguments, with each default flag and value that they lack. A flag may be given only once."""
    lacking = (both for both in zip(defaults[::2], defaults[1::2], strict=True) if both[0] not in arguments)
    return [*(word for both in lacking for word in both), *arguments]


def spawn(*arguments, **options):
    """Start the CLI as a process of its own."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
    return subprocess.Popen([sys.executable, "-m", "bothways", *map(str, arguments)], **options)


def on_terminal(*arguments):
    """All that the CLI prints to a terminal."""
    ours, theirs = pty.openpty()
    with spawn(*arguments, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        output = b""
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    return output.decode()


def saved_report(out="out"):
    return json.loads(Path(out, "bias_report.json").read_text(encoding="utf-8"))
