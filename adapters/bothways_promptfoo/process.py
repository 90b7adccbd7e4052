"""The one place that starts Promptfoo."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from pydantic import BaseModel, Field

from bothways.errors import BothwaysError, InputError, ServiceError
from bothways.pairs.settings import SourceSettings
from bothways.redact import redact

# An eval in which a test failed or errored. Its results are complete.
TESTS_FAILED = 100

_SETTING = "`executable` under [platforms.promptfoo] in bothways.toml"
_INSTALL = f"Install it with `npm install -g promptfoo`, or set {_SETTING}."
_UNLESS_SET = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    # The `promptfoo` on PyPI is a launcher, which would otherwise download the latest release with npx.
    "npm_config_offline": "true",
}
# The second tells the afterAll hook that a report is already on its way.
_ALWAYS = {"PROMPTFOO_FAILED_TEST_EXIT_CODE": str(TESTS_FAILED), "PROMPTFOO_STARTED_BY_BOTHWAYS": "1"}
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_TAIL_BYTES = 64_000
_SHOWN_CHARACTERS = 2000


class Options(BaseModel):
    """`[platforms.promptfoo]`."""

    executable: str | None = Field(None, min_length=1)
    timeout: float = Field(3600, gt=0)


class NotInstalledError(InputError):
    """There is no Promptfoo to start."""


@dataclass
class Running:
    process: "subprocess.Popen[bytes]"
    _log: IO[bytes]

    def failure(self, kind: type[BothwaysError], doing: str) -> BothwaysError:
        """The error for a process that has ended badly, in Promptfoo's own words."""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _TAIL_BYTES))
        said = redact(_COLOUR.sub("", self._log.read().decode(errors="replace")))
        lines = (line for line in said.splitlines() if line.strip() and not line.startswith("    at "))
        said = "\n".join(lines)[-_SHOWN_CHARACTERS:]
        if "ENOTCACHED" in said and "promptfoo" in said:
            return NotInstalledError(f"This `promptfoo` is a launcher that wants to download it. {_INSTALL}")
        if "requires a supported Node.js" in said:
            return InputError(f"Node.js is too old for Promptfoo. Put a newer `node` first on PATH.\n{said}")
        if self.process.returncode < 0:
            kind = ServiceError
        return kind(f"Promptfoo failed to {doing} (exit status {self.process.returncode}):\n{said}")


class Promptfoo:
    def __init__(self, settings: SourceSettings) -> None:
        self._options = settings.for_platform("promptfoo", Options)

    def executable(self) -> str:
        """The one in the settings, else the project's own, else the one on PATH."""
        if chosen := self._options.executable:
            if found := shutil.which(Path(chosen).expanduser()):
                return found
            raise InputError(f"{chosen!r} is not a program. Correct {_SETTING}: one path, with no arguments.")
        if found := shutil.which("promptfoo", path="node_modules/.bin") or shutil.which("promptfoo"):
            return found
        raise NotInstalledError(f"Promptfoo is not installed. {_INSTALL}")

    def evaluate(self, config: Path, results: Path) -> None:
        arguments: list[str | Path] = [
            "eval",
            "--config",
            config.absolute(),
            "--output",
            results,
            "--no-table",
        ]
        self._run(arguments, f"run {config}", InputError)

    def export(self, eval_id: str, results: Path) -> None:
        self._run(["export", "eval", "--output", results, "--", eval_id], f"export {eval_id!r}", InputError)

    def replace(self, results: Path) -> None:
        """Import an eval in place of any with the same id."""
        self._run(["import", "--force", results.absolute()], f"import {results}", ServiceError)

    @contextmanager
    def started(self, arguments: list[str | Path], environment: Mapping[str, str] = {}) -> Iterator[Running]:
        """A process that does not outlive the block. Its standard input closes if this one dies."""
        command = [self.executable(), *arguments]
        variables = {**_UNLESS_SET, **os.environ, **_ALWAYS, **environment}
        with TemporaryFile() as log:
            try:
                process = subprocess.Popen(
                    command, env=variables, stdin=subprocess.PIPE, stdout=log, stderr=log
                )
            except OSError as error:
                raise InputError(f"Cannot start {command[0]}: {error.strerror}. {_INSTALL}") from None
            with process:
                try:
                    yield Running(process, log)
                finally:
                    _stop(process)

    def _run(self, arguments: list[str | Path], doing: str, kind: type[BothwaysError]) -> None:
        with self.started(arguments) as running:
            try:
                running.process.communicate(timeout=self._options.timeout)
            except subprocess.TimeoutExpired:
                raise ServiceError(
                    f"Promptfoo did not {doing} in {self._options.timeout:g} s. Try again, or raise "
                    "`timeout` under [platforms.promptfoo] in bothways.toml."
                ) from None
            if running.process.returncode not in (0, TESTS_FAILED):
                raise running.failure(kind, doing)


@contextmanager
def scratch() -> Iterator[Path]:
    """A private folder for the files that pass between bothways and Promptfoo."""
    try:
        with TemporaryDirectory(prefix="bothways-") as folder:
            yield Path(folder)
    except OSError as error:
        raise ServiceError(f"Cannot use a temporary file: {error}. Free some space, or set TMPDIR.") from None


def _stop(process: "subprocess.Popen[bytes]") -> None:
    # A launcher can pass the first signal on to Node, but not the second.
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(2)
    process.kill()
