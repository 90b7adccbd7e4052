"""Runs that are large enough for a second process to store their pairs and write their CSV."""

import csv
import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.command import bothways, saved_report, spawn
from tests.support.pairs import rows, write_rows
from tests.whole.test_faults import wait_for

RUN = ("run", "pairs.jsonl", "--judge", "recorded", "--format", "csv")
WINS, LOSSES = 8000, 2500


@pytest.fixture(scope="module")
def large():
    made = rows(candidate=WINS, baseline=LOSSES)
    return [row | {"candidate": f"{row['candidate']} {f'é{at} ' * 900}end"} for at, row in enumerate(made)]


def second_processes(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def stored_pairs():
    with closing(sqlite3.connect(Path(os.environ.get("BOTHWAYS_HOME", ".bothways"), "store.db"))) as db:
        return db.execute("SELECT count(*) FROM pairs").fetchone()[0]


@pytest.mark.parametrize("noted", [0, -1], ids=["a column from the start", "a column in the last row"])
def test_every_pair_reaches_every_file(large, noted):
    made = list(large)
    made[noted] = made[noted] | {"note": "mine"}
    write_rows(made)
    assert bothways(*RUN).exit_code == 0
    assert (saved_report()["wins"], saved_report()["losses"]) == (WINS, LOSSES)
    lines = map(json.loads, Path("out/pairs.jsonl").read_bytes().splitlines())
    with Path("out/report.csv").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    shown = ("input", "baseline", "candidate", "verdict_baseline_first", "verdict_candidate_first", "note")
    for given, *written in zip(made, lines, table, strict=True):
        assert all(row.get(name, "") == given.get(name, "") for row in written for name in shown)


def test_a_bad_last_row_leaves_no_pair(large):
    write_rows([*large, large[0] | {"label": "maybe"}])
    result = bothways(*RUN)
    assert (result.exit_code, stored_pairs()) == (2, 0)
    assert "maybe" in result.output


def test_a_second_process_that_is_killed_gives_no_decision(large):
    write_rows(large)
    with spawn(*RUN) as process:
        wait_for(lambda: second_processes(process), process)
        os.kill(int(second_processes(process)[0]), signal.SIGKILL)
        output = process.communicate()[0]
    assert process.returncode == 3
    assert "second process" in output
    assert "Traceback" not in output
    assert bothways("gate").exit_code == 3


def test_an_interrupt_ends_both_processes_quietly(large):
    write_rows(large)
    with spawn(*RUN, start_new_session=True) as process:
        wait_for(lambda: second_processes(process), process)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate()[0]
    assert process.returncode == 130
    assert "Traceback" not in output


def test_a_disk_that_fills_under_the_second_process(large):
    """The first chunks compress to far less than the cap on a file's size, and the last rows to more."""
    noise = [
        row | {"id": f"noise {at}", "baseline": os.urandom(50_000).hex()}
        for at, row in enumerate(large[:500])
    ]
    write_rows([*large, *noise])
    with spawn(
        *RUN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (15 * 10**6,) * 2)
    ) as process:
        output = process.communicate()[0]
    assert process.returncode == 3
    assert "The store" in output
    assert "Traceback" not in output
    assert stored_pairs() >= 9000


def test_a_script_runs_once_and_its_judge_may_change_the_folder(large):
    write_rows(large)
    Path("elsewhere").mkdir()
    Path("judge.py").write_text(
        "import os\nos.chdir('elsewhere')\nasync def judge(task, a, b):\n    return 'A'\n"
    )
    script = (
        "import os, bothways\nprint('started')\n"
        "print(bothways.compare(os.path.abspath('pairs.jsonl'), judge='python:judge.py:judge', home='kept').pairs)"
    )
    Path("script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout.split() == ["started", str(WINS + LOSSES)], done.stderr
