"""The `bothways` fixture. pytest loads this module on every start, so the core is imported only when used."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zlib import crc32

import pytest

if TYPE_CHECKING:
    from bothways.api import Report

_PROPERTY = "bothways"


class Comparisons:
    """`bothways.compare` with a report folder for each test, and an assertion that explains a failure."""

    def __init__(self, folder: Path, test: pytest.Item) -> None:
        self._folder, self._test = folder, test
        self._started = 0
        self._folders: dict[str, Path] = {}

    def compare(self, *sources: Any, **arguments: Any) -> "Report":
        from bothways.api import compare

        out = self._out(arguments)
        return self._noted(compare(*sources, out=out, **arguments), out)

    async def acompare(self, *sources: Any, **arguments: Any) -> "Report":
        from bothways.api import acompare

        out = self._out(arguments)
        return self._noted(await acompare(*sources, out=out, **arguments), out)

    def assert_passed(self, report: "Report") -> None:
        """Fails the test with the checks that did not pass, and the worst pairs."""
        __tracebackhide__ = True
        from bothways.errors import GateError
        from bothways.report.failure import failure_message

        if not report.passed:
            raise GateError(failure_message(report, self._folders.get(report.run)))

    def _out(self, arguments: dict[str, Any]) -> Path:
        self._started += 1
        return Path(arguments.pop("out", None) or self._folder / str(self._started)).absolute()

    def _noted(self, report: "Report", out: Path) -> "Report":
        self._folders[report.run] = out
        # Properties travel from xdist's workers to the summary, and into pytest's own JUnit file.
        self._test.user_properties.append((_PROPERTY, f"{report.gate.decision}: {out}"))
        return report


@pytest.fixture(name="bothways")
def comparisons(request: pytest.FixtureRequest) -> Comparisons:
    """Compare two variants: `bothways.assert_passed(bothways.compare(pairs, judge=...))`."""
    from bothways.report.files import clear_reports
    from bothways.settings import load_settings

    test = request.node
    name = re.sub(r"\W+", "-", test.name, flags=re.ASCII).strip("-")[:80]
    # The checksum keeps apart tests of one name in different files, and names that differ in punctuation.
    checksum = crc32(test.nodeid.encode(errors="replace"))
    folder = request.config.invocation_params.dir / load_settings().out / "pytest" / f"{name}-{checksum:08x}"
    for earlier in folder.glob("*/"):
        clear_reports(earlier)
    return Comparisons(folder, test)


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    results = (*terminalreporter.getreports("failed"), *terminalreporter.getreports("passed"))
    lines = [
        str(value)
        for result in results
        if result.when == "call"
        for name, value in result.user_properties
        if name == _PROPERTY
    ]
    if lines:
        terminalreporter.section("bothways reports")
        terminalreporter.line("\n".join(lines))
