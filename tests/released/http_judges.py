"""Saves a store with verdicts of HTTP judges and a pending batch: `python -m tests.released.http_judges FILE`."""

import os
import sys
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from shutil import move
from tempfile import TemporaryDirectory
from unittest import mock

import bothways
from tests.support.judge_server import judge_server

TOKEN = "gw7Kq2Lm9Xv4Tz8Rb5Nc3Yd6Hf1Js0Pw"
ROWS = [
    {"input": f"Question {n}: caf\u00e9?", "baseline": f"old {n}", "candidate": f"a new answer {n}"}
    | ({"reference": f"right {n}"} if n % 2 else {})
    for n in range(12)
]
BATCHED = {"judge": "openai:batched", "batch": True}


@contextmanager
def at_fixed_addresses(*, token=""):
    """A judge's fingerprint holds its address, so the stand-in is reached as the proxy of a fixed one."""
    with judge_server() as server:
        addresses = {
            "OPENAI_BASE_URL": f"http://judge.test{token and '/'}{token}/v1",
            "ANTHROPIC_BASE_URL": "http://judge.test",
        }
        with mock.patch.dict(os.environ, addresses | {"http_proxy": server.url, "no_proxy": ""}):
            yield server


def main(file):
    with TemporaryDirectory() as scratch, chdir(scratch):
        with at_fixed_addresses(), suppress(bothways.ServiceError):
            bothways.compare(ROWS, judge="anthropic:any")
            bothways.compare(ROWS, **BATCHED)
        with at_fixed_addresses(token=TOKEN):
            bothways.compare(ROWS, judge="openai:any")
        move(".bothways/store.db", file)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
