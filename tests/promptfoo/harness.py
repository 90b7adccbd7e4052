"""The real Promptfoo that install.py pinned, confined to loopback, with a database of its own."""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.promptfoo import confined, evals, install

_QUIET = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")


def environment(folder, prefix):
    """Variables under which `promptfoo` is the pinned one, started through the words of `prefix`."""
    real = install.FOLDER / "node_modules" / ".bin" / "promptfoo"
    launcher = folder / "promptfoo"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join([*prefix, str(real)])} "$@"\n')
    launcher.chmod(0o755)
    programs = [folder, install.NODE_FOLDER / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    return {
        "PATH": os.pathsep.join(map(str, programs)),
        "PROMPTFOO_CONFIG_DIR": str(folder / "home"),
        **{f"PROMPTFOO_DISABLE_{name}": "1" for name in _QUIET},
    }


class RealPromptfoo:
    """A `bothways.platforms.contract.Platform`. It reads Promptfoo's database without the adapter."""

    def __init__(self, folder):
        self._folder = folder
        self._file = folder / "results.json"

    def run(self, *arguments):
        """The result has `returncode` and `stdout`, which includes standard error."""
        command = ["promptfoo", *map(str, arguments)]
        return subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300
        )

    def query(self, statement, *values):
        database = self._folder / "home" / "promptfoo.db"
        if not database.exists():
            return []
        with closing(sqlite3.connect(database)) as connection, connection:
            return connection.execute(statement, values).fetchall()

    def eval_ids(self):
        return sorted(eval_id for (eval_id,) in self.query("SELECT id FROM evals"))

    def load(self, samples):
        cells = [
            evals.cell(test, column, output, {"question": sample.input})
            for test, sample in enumerate(samples)
            for column, output in enumerate((sample.baseline, sample.candidate))
        ]
        return [evals.save(self._file, cells)]

    def scores(self, prefix):
        rows = self.query("SELECT named_scores FROM eval_results WHERE prompt_idx = 1")
        stored = [json.loads(text) for (text,) in rows]
        names = {name: f"{prefix}_{name}" for name in ("win", "flip")}
        return {name: [each[key] for each in stored if key in each] for name, key in names.items()}

    def users_data(self):
        own = self.query("SELECT * FROM evals WHERE id NOT LIKE '%-bothways%'")
        cells = self.query("SELECT * FROM eval_results WHERE eval_id NOT LIKE '%-bothways%'")
        return self._file.exists() and self._file.read_bytes(), own, cells


@contextmanager
def promptfoo_platform(monkeypatch):
    if not install.is_installed():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs Promptfoo: run python tests/promptfoo/install.py")
    for name in [name for name in os.environ if name.startswith("PROMPTFOO_")]:
        monkeypatch.delenv(name)
    with TemporaryDirectory() as folder:
        for name, value in environment(Path(folder), confined.prefix()).items():
            monkeypatch.setenv(name, value)
        yield RealPromptfoo(Path(folder))
