"""Seconds for a pull from a Promptfoo results file and a push into the real Promptfoo, as whole processes.

Needs `python tests/promptfoo/install.py`. Each output has 1 KB.
"""

import json
import sys
from contextlib import chdir, contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import FILES, SIZES, print_table
from benchmarks.rig import BOTHWAYS, timed
from tests.promptfoo import confined, evals, harness

RUN = (BOTHWAYS, "run", "promptfoo:results.json", "--judge", "python:judge.py:longer")
WORK = {
    "Pull, by `run --dry-run`": (*RUN, "--dry-run"),
    "`run`, synchronous Python judge": RUN,
    "`push`": (BOTHWAYS, "push"),
    "The same push again": (BOTHWAYS, "push"),
}


# The command line, followed by its own CPU time and that of the Promptfoo processes that it started.
ACCOUNTED = """
import atexit, os, pathlib
from bothways.cli import main
atexit.register(lambda: pathlib.Path("cpu").write_text(f"{sum(os.times()[:2])} {sum(os.times()[2:4])}"))
main()
"""


@contextmanager
def project(size, words=200):
    """Yields a folder with an eval's results and a judge, and the environment for Promptfoo."""
    with TemporaryDirectory() as name, chdir(name):
        folder = Path(name)
        # Written in pieces, since a child process starts with its parent's peak memory.
        start, _, end = json.dumps(evals.results([evals.cell(0, 1, "")])).partition('"results": [')
        with Path("results.json").open("w") as file:
            file.write(f'{start}"results": [')
            for test, side in product(range(size), (0, 1)):
                output = f"{test} " + "word " * (words + (test + side) % 3)
                file.write("," * bool(test or side) + json.dumps(evals.cell(test, side, output)))
            file.write(end[end.rindex("]") :])
        (folder / "judge.py").write_text(FILES["judge.py"])
        yield folder, harness.environment(folder, confined.prefix())


def column(size):
    with project(size) as (folder, environment):
        return [timed(command, folder, environment).seconds for command in WORK.values()]


def print_own_share(size):
    with project(size) as (folder, environment):
        timed(RUN, folder, environment)
        timed((sys.executable, "-c", ACCOUNTED, "push"), folder, environment)
        ours, theirs = map(float, Path("cpu").read_text().split())
    print(
        f"First push of {size:,} pairs: {ours:.1f} s of {ours + theirs:.1f} s of CPU are ours ({ours / (ours + theirs):.0%})"
    )


def print_memory(size, words):
    with project(size, words) as (folder, environment):
        megabytes = Path("results.json").stat().st_size / 1e6
        print(
            f"`run` on {size:,} pairs in {megabytes:.0f} MB: {timed(RUN, folder, environment).megabytes:.0f} MB of memory"
        )


if __name__ == "__main__":
    print_table(WORK, [column(size) for size in SIZES])
    for size in SIZES:
        print_own_share(size)
    print_memory(38_000, 720)
    print_memory(7_500, 4000)
