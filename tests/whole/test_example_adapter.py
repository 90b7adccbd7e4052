import os
import subprocess
import sys
from pathlib import Path

from tests.support.paths import ROOT

EXAMPLE = ROOT / "examples/adapter"


def test_a_fourth_platform_is_a_short_package_that_passes_the_contract():
    assert len((EXAMPLE / "bothways_sqlite.py").read_text().splitlines()) < 80
    install = [
        "pip",
        "install",
        "--quiet",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        "site",
        EXAMPLE,
    ]
    subprocess.run([sys.executable, "-m", *install], check=True)
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--import-mode=importlib", EXAMPLE],
        env=os.environ | {"PYTHONPATH": str(Path("site").resolve())},
        capture_output=True,
        text=True,
    )
    assert tests.returncode == 0, tests.stdout
    assert "8 passed" in tests.stdout
