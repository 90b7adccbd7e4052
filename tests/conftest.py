import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.support.paths import SHARED

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

SERVICES = ("OPENAI_", "AZURE_OPENAI_", "ANTHROPIC_", "LANGFUSE_", "BRAINTRUST_")
# Nothing listens on the discard port, so a client that no test has pointed anywhere cannot leave the machine.
NOWHERE = "http://127.0.0.1:9"
BASE_URLS = (
    "OPENAI_BASE_URL",
    "ANTHROPIC_BASE_URL",
    "LANGFUSE_BASE_URL",
    "BRAINTRUST_APP_URL",
    "BRAINTRUST_AI_GATEWAY_URL",
)
OFFLINE_BROWSER = [
    *("--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def pytest_addoption(parser):
    parser.addoption(
        "--live", action="store_true", help="also run the tests that need a real service or model"
    )


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--live"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("live")])
        items[:] = [item for item in items if not item.get_closest_marker("live")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI skips no test: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, monkeypatch):
    """Each test runs in an empty folder, with its own store and none of the developer's keys."""
    live = request.node.get_closest_marker("live")
    for name in list(os.environ):
        if name.startswith(("BOTHWAYS_", "GITHUB_STEP_SUMMARY")) or (name.startswith(SERVICES) and not live):
            monkeypatch.delenv(name)
    if not live:
        for name in BASE_URLS:
            monkeypatch.setenv(name, NOWHERE)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return SHARED


# Playwright keeps an event loop running in this thread, so it must end with the module.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE_BROWSER)
