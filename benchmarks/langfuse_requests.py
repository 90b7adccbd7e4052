"""Requests and seconds for a pull from Langfuse and a push to it, on the stand-in server.

The stand-in stores a write at once and shares this process, so seconds include its own work and no
waiting. Usage: python -m benchmarks.langfuse_requests [PAIRS ...]
"""

import sys
import time
from contextlib import chdir
from tempfile import TemporaryDirectory

import pytest

import bothways
from bothways.platforms.contract import Sample, prefers_longer
from tests.langfuse.harness import langfuse_platform
from tests.langfuse.helpers import pulled
from tests.langfuse.server import V3, V4
from tests.support.command import bothways as command

SIZES = (100, 10_000)
TEXT = "word " * 100


def measured(platform, work):
    platform.server.requests.clear()
    start = time.perf_counter()
    work()
    return f"{len(platform.server.requests)} | {time.perf_counter() - start:.2f}"


def push():
    result = command("push")
    if result.exit_code:
        sys.exit(result.output)


def rows(version, pairs):
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        pytest.MonkeyPatch.context() as monkeypatch,
        langfuse_platform(monkeypatch, version, checked=False) as platform,
    ):
        sources = platform.load([Sample(f"Question {n}?", TEXT, f"{TEXT}{n}") for n in range(pairs)])
        yield "Pull one variant", measured(platform, lambda: pulled(sources[1]))
        bothways.compare(*sources, judge=prefers_longer, progress=False)
        yield "First push", measured(platform, push)
        yield "Repeated push", measured(platform, push)


def main():
    print("| Server | Pairs | Work | Requests | Seconds |\n| --- | --: | --- | --: | --: |")
    for version in (V4, V3):
        for pairs in map(int, sys.argv[1:] or SIZES):
            for work, figures in rows(version, pairs):
                print(f"| {version} | {pairs:,} | {work} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
