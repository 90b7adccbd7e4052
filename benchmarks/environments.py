"""Environments that each hold one program and what it needs, and nothing else.

autoevals wraps its client in tracing when it finds `braintrust` installed, which makes it much slower. The packages
are linked from this environment, so all sides run on the same versions of aiohttp and pydantic.
"""

import subprocess
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from benchmarks.rig import ROOT

# Version 0.1.0.
RELEASED = "f83b115"


def needed(requirement, seen):
    if (requirement.name, *requirement.extras) in seen:
        return
    seen.add((requirement.name, *requirement.extras))
    yield (package := distribution(requirement.name))
    for each in map(Requirement, package.requires or ()):
        if not each.marker or any(
            each.marker.evaluate({"extra": extra}) for extra in ("", *requirement.extras)
        ):
            yield from needed(each, seen)


def python_with(folder, *requirements):
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    seen = set()
    for package in (each for name in requirements for each in needed(Requirement(name), seen)):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
    return folder / "bin/python"


def released_bothways(folder):
    """The command of the first release, from this repository's history."""
    python = python_with(folder, "bothways", "scipy")
    archive = subprocess.check_output(["git", "archive", RELEASED, "core", "adapters"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    paths = [str(folder / "core"), str(folder / "adapters")]
    subprocess.run([python, "-m", "compileall", "-q", *paths], check=True)
    return python, "-I", "-c", f"import sys; sys.path[:0] = {paths}; from bothways.cli import main; main()"
