"""What the timed benchmarks share: pairs, a judge in a process of its own, and a stopwatch for processes."""

import compileall
import json
import os
import random
import resource
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
BOTHWAYS = str(Path(sys.executable).with_name("bothways"))
# Real English that every Python ships. Invented text would compress too well in the store.
PROSE = " ".join(" ".join(topics.values()).split())


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def compile_checkout():
    """Installing a package compiles it, as it did for the peer. A checkout may not be compiled yet."""
    for package in ("core", "adapters"):
        compileall.compile_dir(ROOT / package, quiet=1)


def prose(rng, length):
    start = rng.randrange(len(PROSE) - length)
    return PROSE[start : start + length]


def write_pairs(path, count, seed=0, night=0):
    """Each output has 1 KB. Verdicts and labels are drawn at random, with one pair in ten flipping.

    Another `night` gives other candidate outputs for the same inputs and baseline.
    """
    rng, tonight = random.Random(seed), random.Random(f"{seed} {night}")
    verdicts = {"candidate": "BA", "baseline": "AB", "first": "AA", "second": "BB"}
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            outcome = rng.choices(list(verdicts), (65, 25, 5, 5))[0]
            row = {
                "id": str(number),
                "input": f"Question {number}: {prose(rng, 100)}?",
                "baseline": prose(rng, rng.randint(900, 1150)),
                "candidate": prose(tonight, tonight.randint(900, 1150)),
                "category": f"topic {number % 8}",
                "label": outcome if outcome in ("candidate", "baseline") else "tie",
                "verdict_baseline_first": verdicts[outcome][0],
                "verdict_candidate_first": verdicts[outcome][1],
            }
            file.write(json.dumps(row) + "\n")
    return path


@contextmanager
def judge_process(latency=0.0, requests_per_minute=0):
    """Yields the environment that points every client at it."""
    command = [sys.executable, "-m", "benchmarks.quick_judge", str(latency), str(requests_per_minute)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            services = dict.fromkeys(
                ("OPENAI_BASE_URL", "BRAINTRUST_AI_GATEWAY_URL", "BRAINTRUST_APP_URL"), url
            )
            yield services | {"OPENAI_API_KEY": "stand-in"}
        finally:
            process.kill()


def megabytes_with_children(pid, parents_command=None):
    with suppress(OSError):
        # Until a new child starts its own program, it shares its parent's memory and shows all of it.
        if (command := Path(f"/proc/{pid}/cmdline").read_bytes()) == parents_command:
            return 0
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        theirs = sum(megabytes_with_children(child, command) for child in children)
        return pages * resource.getpagesize() / 2**20 + theirs
    return 0


@contextmanager
def memory_watched(pid):
    """The system reports the peak of the largest process alone, and a run may have two."""
    samples, ended = [0], threading.Event()

    def watch():
        while not ended.wait(0.05):
            samples.append(megabytes_with_children(pid))

    threading.Thread(target=watch).start()
    try:
        yield samples
    finally:
        ended.set()


def timed(command, folder, environment=None):
    """The cost of one whole process, which must end with a decision (0 or 1)."""
    started = time.perf_counter()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=os.environ | (environment or {}), stdout=log, stderr=log
        )
        with memory_watched(process.pid) as samples:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    output = (folder / "log").read_text()
    if process.returncode not in (0, 1) or "Traceback" in output:
        sys.exit(f"{command} ended with {process.returncode}:\n{output}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, max(usage.ru_maxrss / 1024, *samples))


def median(costs):
    return sorted(costs)[len(costs) // 2]
