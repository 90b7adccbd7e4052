"""Seconds for each command and interface, as a whole process, at 100 and at 10,000 pairs."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig import BOTHWAYS, judge_process, timed, write_pairs

SIZES = (100, 10_000)
FILES = {
    "judge.py": 'def longer(task, a, b):\n    return "A" if len(a) > len(b) else "B"\n',
    "script.py": 'import bothways\nbothways.compare("pairs.jsonl", judge="openai:gpt-4o", concurrency=64, cache=False)\n',
    "function.py": (
        "import json, bothways, judge\n"
        'bothways.compare(map(json.loads, open("pairs.jsonl")), judge=judge.longer, cache=False)\n'
    ),
    "test_release.py": (
        "def test_release(bothways):\n"
        '    bothways.compare("pairs.jsonl", judge="openai:gpt-4o", concurrency=64, cache=False)\n'
    ),
}
RUN = (BOTHWAYS, "run", "pairs.jsonl", "--judge")
CALLED = (*RUN, "openai:gpt-4o", "--concurrency", 64)
WORK = {
    "`run --dry-run`": (*CALLED, "--dry-run"),
    "`run`, `openai:` judge": CALLED,
    "`run`, every verdict stored": CALLED,
    "`run --shard 1/1`, stored": (*CALLED, "--shard", "1/1", "--out", "shards"),
    "`merge`": (BOTHWAYS, "merge", "shards"),
    "`run --early-stop`, flipping judge": (*CALLED, "--early-stop", "--no-cache"),
    "`run`, synchronous Python judge": (*RUN, "python:judge.py:longer"),
    "`drift`, the same judge": (BOTHWAYS, "drift", "--judge", "python:judge.py:longer"),
    "`compare()`, `openai:` judge": (sys.executable, "script.py"),
    "`compare()`, dicts and a function": (sys.executable, "function.py"),
    "pytest fixture, `openai:` judge": (sys.executable, "-m", "pytest", "-x", "test_release.py"),
    "`run --judge recorded`": (*RUN, "recorded"),
    "`report`": (BOTHWAYS, "report"),
    "`gate`": (BOTHWAYS, "gate"),
    "`review --export`": (BOTHWAYS, "review", "--export", "sheet.xlsx"),
    "`calibrate`": (BOTHWAYS, "calibrate"),
    "`compare`": (BOTHWAYS, "compare", "latest", "out"),
    "`runs`": (BOTHWAYS, "runs"),
    "`init`": (BOTHWAYS, "init"),
}


def column(size, environment):
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_pairs(folder / "pairs.jsonl", size, seed=1)
        for file, text in FILES.items():
            (folder / file).write_text(text)
        return [timed(command, folder, environment).seconds for command in WORK.values()]


def print_table(names, columns):
    print(f"| Seconds | {' | '.join(f'{size:,} pairs' for size in SIZES)} |\n| --- | --- | --- |")
    for work, *seconds in zip(names, *columns, strict=True):
        print(f"| {work} | {' | '.join(f'{each:.1f}' for each in seconds)} |")


def main():
    with judge_process() as environment:
        print_table(WORK, [column(size, environment) for size in SIZES])


if __name__ == "__main__":
    main()
