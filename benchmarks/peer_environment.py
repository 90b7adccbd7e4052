"""An environment that holds the peer and what it needs, and nothing else.

autoevals wraps its client in tracing when it finds `braintrust` installed, which makes it much slower. The packages
are linked from this environment, so both sides run on the same versions of aiohttp and pydantic.
"""

import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

PEER = ("autoevals", "openai[aiohttp]")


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


def peer_python(folder):
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    seen = set()
    for package in (each for name in PEER for each in needed(Requirement(name), seen)):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
    return folder / "bin/python"
