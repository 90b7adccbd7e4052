import subprocess
import sys
from contextlib import ExitStack
from typing import NamedTuple

import pytest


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


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        # Time stands still until a test moves it, so no test waits for the page's pause after a new pair.
        context.clock.install(time=0)
        context.clock.pause_at(60)
        yield context.new_page()
