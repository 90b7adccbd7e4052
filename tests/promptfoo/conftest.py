import os
import sys

import pytest

from tests.promptfoo.harness import promptfoo_platform


@pytest.fixture
def platform(monkeypatch):
    with promptfoo_platform(monkeypatch) as real:
        yield real


@pytest.fixture
def data(shared):
    return shared / "platforms" / "promptfoo" / "data"


@pytest.fixture
def not_installed(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "no programs"))


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    """Puts a `promptfoo` on PATH that runs the given Python, to stage a fault."""

    def install(source):
        program = tmp_path / "bin" / "promptfoo"
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!{sys.executable}\nimport json, os, shutil, sys, time\n{source}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
        return program

    return install
