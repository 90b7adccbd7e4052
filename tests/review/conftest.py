import shutil
import subprocess
import sys
from contextlib import ExitStack
from typing import NamedTuple

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


class Served(NamedTuple):
    process: subprocess.Popen
    link: str
    origin: str
    token: str


@pytest.fixture
def serve():
    """Starts `bothways review` as a user does."""

    def start(*options):
        command = [sys.executable, "-m", "bothways", "review", *map(str, options)]
        process = started.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        started.callback(process.kill)
        link = process.stdout.readline().split()[-1]
        return Served(process, link, *link.split("/#"))

    with ExitStack() as started:
        yield start


# Playwright keeps an event loop running in this thread, so it must end with the module.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()
