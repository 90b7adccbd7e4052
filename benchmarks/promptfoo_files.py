"""Seconds for a pull from a Promptfoo results file and a push into the real Promptfoo, as whole processes.

Needs `python tests/promptfoo/install.py`. Each output has 1 KB.
"""

from contextlib import chdir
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


def column(size):
    with TemporaryDirectory() as name, chdir(name):
        folder = Path(name)
        cells = [
            evals.cell(test, side, "word " * (200 + (test + side) % 3))
            for test in range(size)
            for side in (0, 1)
        ]
        evals.save("results.json", cells)
        (folder / "judge.py").write_text(FILES["judge.py"])
        environment = harness.environment(folder, confined.prefix())
        return [timed(command, folder, environment).seconds for command in WORK.values()]


if __name__ == "__main__":
    print_table(WORK, [column(size) for size in SIZES])
