"""bothways judging both orders, against Promptfoo's select-best judging one.

    python -m benchmarks.promptfoo_select_best [--tests 200] [--latency 0.2] [--concurrency 64]

Needs `python tests/promptfoo/install.py`. Every row has the same outputs and the same loopback judge.
"Judging" runs from the judge's first request to its last answer. "Added" is what the user waits beyond a
plain eval: the whole bothways command, or the eval with select-best less the eval without it.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.promptfoo import confined, harness
from tests.support.judge_server import judge_server, longer

MODEL = "openai:chat:judge"
INSIDE = "PROMPTFOO_BENCHMARK_CONFINED"


def evaluate(name, options, assertions):
    config = {
        "providers": ["echo"],
        "prompts": ["The answer is {{n}}.", "After some thought, the answer is {{n}}."],
        "defaultTest": {"assert": assertions, "options": {"provider": MODEL}},
        "tests": [{"vars": {"n": n}} for n in range(options.tests)],
    }
    Path(f"{name}.config.json").write_text(json.dumps(config))
    flags = ["--no-cache", "--no-table", "-j", str(options.concurrency), "-o", f"{name}.json"]
    return ["promptfoo", "eval", "-c", f"{name}.config.json", *flags]


def compare(judge, options):
    flags = ["--judge", judge, "--concurrency", str(options.concurrency), "--no-cache"]
    return ["bothways", "run", "promptfoo:plain.json", *flags]


def measure(command, options, requests):
    """Seconds of judging, seconds in all, and the most requests in flight."""
    answered = []

    def decide(task, a, b):
        answered.append(time.perf_counter())
        return longer(task, a, b) if a else "1"

    with judge_server(decide, latency=options.latency) as server:
        started = time.perf_counter()
        result = subprocess.run(command, capture_output=True, text=True)
        seconds = time.perf_counter() - started
    if len(answered) != requests:
        sys.exit(f"{command} made {len(answered)} requests, not {requests}:\n{result.stdout}{result.stderr}")
    return answered and answered[-1] - answered[0] + options.latency, seconds, server.peak


def table(options):
    # The first eval also creates Promptfoo's database.
    for _ in range(2):
        _, plain, _ = measure(evaluate("plain", options, []), options, 0)
    select_best = evaluate("best", options, [{"type": "select-best", "value": "The better answer"}])
    judging, whole, peak = measure(select_best, options, options.tests)
    rows = {"`select-best`": (1, judging, whole - plain, peak)}
    for judge in ("openai:judge", f"promptfoo:{MODEL}"):
        rows[f"`bothways run --judge {judge}`"] = (
            2,
            *measure(compare(judge, options), options, 2 * options.tests),
        )
    print("| Tool | Orders | Requests | Most in flight | Judging | Faster | Added | Faster |")
    print("| --- |" + " ---: |" * 7)
    for name, (orders, own_judging, added, peak) in rows.items():
        times = f"{own_judging:.1f} s | {judging / own_judging:.1f}x | {added:.1f} s | {(whole - plain) / added:.1f}x"
        print(f"| {name} | {orders} | {orders * options.tests} | {peak} | {times} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=200)
    parser.add_argument("--latency", type=float, default=0.2)
    parser.add_argument("--concurrency", type=int, default=64)
    options = parser.parse_args()
    if INSIDE not in os.environ:
        # The judge shares the namespace, so that no relay slows either side.
        again = [*confined.prefix(), sys.executable, "-m", __spec__.name, *sys.argv[1:]]
        sys.exit(subprocess.run(again, env=os.environ | {INSIDE: "1"}).returncode)
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ.update(harness.environment(Path(folder), prefix=[]))
        table(options)


if __name__ == "__main__":
    main()
