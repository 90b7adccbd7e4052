"""Requests and seconds for Braintrust, against the tests' stand-in on loopback.

Hosted Braintrust allows about 20 reads a minute, so reads, not seconds, are the real cost. The seconds
include the stand-in's own work, since it runs in this process.
"""

import argparse
import os
import tempfile
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from io import StringIO

import braintrust

import bothways
from bothways.platforms.contract import prefers_longer
from bothways.settings import load_settings
from bothways_braintrust import BraintrustAdapter
from tests.braintrust.harness import BraintrustPlatform
from tests.braintrust.helpers import experiment
from tests.braintrust.standin import standing_in
from tests.support.command import bothways as cli


@contextmanager
def measured(server, *cells):
    server.calls.clear()
    billed, start = server.billed, time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    reads, writes = (sum(getattr(call, kind) for call in server.calls) for kind in ("is_read", "is_write"))
    counts = (reads, writes, len(server.calls) - reads - writes, server.billed - billed)
    print("|", " | ".join([*cells, *(f"{count:,}" for count in counts), f"{seconds:.2f}"]), "|", flush=True)


def pull(source, *, alone):
    variants = BraintrustAdapter(load_settings()).pull(source.removeprefix("braintrust:"), alone=alone)
    return [output for variant in variants for output in variant.outputs()]


def against_the_sdk(platform, cases):
    """A real Eval with two scorers, so four spans a case."""

    async def task(input):
        return f"Answer to {input}"

    data = [{"input": f"Question {n}?"} for n in range(cases)]
    # The SDK's link and progress bar would land in the table.
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        platform.evaluate("eval", data, task, max_concurrency=50)
    with measured(platform.server, "The SDK's `fetch()` of one Eval", f"{cases:,}"):
        spans = list(braintrust.init(platform.project, "eval", open=True, state=platform.state).fetch())
    with measured(platform.server, "Pull of the same Eval", f"{cases:,}"):
        outputs = pull(platform.source("eval"), alone=False)
    assert (len(spans), len(outputs)) == (4 * cases, cases)


def pull_and_push(platform, pairs):
    """Outputs of 1 KB."""

    def loaded(name, words, **fields):
        source = experiment(platform, name, **fields)
        rows = [{"input": f"Question {n}?", "output": "word " * (words + n % 3)} for n in range(pairs)]
        platform.server.insert("experiment", platform.ids[name], rows)
        return source

    loaded("baseline", 200)
    source = loaded("candidate", 205, base_exp_id=platform.ids["baseline"])
    with measured(platform.server, "Pull of both variants", f"{pairs:,}"):
        assert len(pull(source, alone=True)) == 2 * pairs
    bothways.compare(source, judge=prefers_longer)
    for work in ("Push, with read-back", "The same push again"):
        with measured(platform.server, work, f"{pairs:,}"):
            assert cli("push").exit_code == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 10_000], help="numbers of cases")
    sizes = parser.parse_args().sizes
    print("| Work | Cases | Reads | Writes | Other requests | Scores billed | Seconds |")
    print("| --- |" + " ---: |" * 6)
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        standing_in(os.environ.__setitem__) as server,
    ):
        against_the_sdk(BraintrustPlatform(server), max(sizes))
        for pairs in sizes:
            pull_and_push(BraintrustPlatform(server), pairs)


if __name__ == "__main__":
    main()
