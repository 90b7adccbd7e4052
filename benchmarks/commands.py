"""Seconds for each command and interface, as a whole process, at 100 and at 10,000 pairs."""

import json
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.quick_judge import CRITERIA
from benchmarks.rig import BOTHWAYS, compile_checkout, judge_process, prose, timed, write_pairs
from bothways.pairs.render import digest
from bothways.store.schema import MIGRATIONS, migrate

SIZES = (100, 10_000)
FILES = {
    "judge.py": 'def longer(task, a, b):\n    return "A" if len(a) > len(b) else "B"\n',
    "script.py": 'import bothways\nbothways.compare("pairs.jsonl", judge="openai:gpt-4o", concurrency=64, cache=False)\n',
    "function.py": (
        "import json, bothways, judge\n"
        'bothways.compare(map(json.loads, open("pairs.jsonl")), judge=judge.longer, cache=False)\n'
    ),
    "frame.py": (
        "import bothways, judge, pandas\n"
        'bothways.compare(pandas.read_json("pairs.jsonl", lines=True), judge=judge.longer).to_pandas()\n'
    ),
    "test_release.py": (
        "def test_release(bothways):\n"
        '    bothways.compare("pairs.jsonl", judge="openai:gpt-4o", concurrency=64, cache=False)\n'
    ),
}
RUN = (BOTHWAYS, "run", "pairs.jsonl", "--judge")
CALLED = (*RUN, "openai:gpt-4o", "--concurrency", 64)
OTHERS = ("--judge", "openai:gpt-4o-mini", "--judge", "openai:gpt-4.1")
WORK = {
    "`run --dry-run`": (*CALLED, "--dry-run"),
    "`run`, `openai:` judge": CALLED,
    "`run`, every verdict stored": CALLED,
    "`explain`": (BOTHWAYS, "explain", "--set", "concurrency=64"),
    "`run --shard 1/1`, stored": (*CALLED, "--shard", "1/1", "--out", "shards"),
    "`merge`": (BOTHWAYS, "merge", "shards"),
    "`run`, two more judges as a panel": (*CALLED, *OTHERS),
    "`run`, three criteria": (*CALLED, *(word for name in CRITERIA for word in ("--criterion", name))),
    "`audition` of three judges": (BOTHWAYS, "audition", "pairs.jsonl", "--judge", "openai:gpt-4o", *OTHERS),
    "`rank` of three variants": (BOTHWAYS, "rank", "variants.jsonl", *CALLED[3:]),
    "`run --early-stop`, flipping judge": (*CALLED, "--early-stop", "--no-cache"),
    "`run`, synchronous Python judge": (*RUN, "python:judge.py:longer"),
    "`drift`, the same judge": (BOTHWAYS, "drift", "--judge", "python:judge.py:longer"),
    "`compare()`, `openai:` judge": (sys.executable, "script.py"),
    "`compare()`, dicts and a function": (sys.executable, "function.py"),
    "`compare()`, a DataFrame in and out": (sys.executable, "frame.py"),
    "pytest fixture, `openai:` judge": (sys.executable, "-m", "pytest", "-x", "test_release.py"),
    "`run --judge recorded`": (*RUN, "recorded"),
    "`report`": (BOTHWAYS, "report"),
    "`gate`": (BOTHWAYS, "gate"),
    "`review --export`": (BOTHWAYS, "review", "--export", "sheet.xlsx"),
    "`calibrate`": (BOTHWAYS, "calibrate"),
    "`compare`": (BOTHWAYS, "compare", "latest", "out"),
    "`runs`": (BOTHWAYS, "runs"),
    "`prune` of all but one run": (BOTHWAYS, "prune", "--keep", 1, "--yes"),
    "`runs`, upgrading a format 1 store": (BOTHWAYS, "runs", "--set", "home=old"),
}


def write_variants(path, pairs):
    """Three variants, whose three match-ups have so many pairs together."""
    rng = random.Random(2)
    rows = (
        {"input": f"Question {number}", "variant": name, "output": prose(rng, 1000)}
        for number in range(pairs // 3)
        for name in ("first", "second", "third")
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def write_old_store(home, pairs):
    """One run's pairs and verdicts in format 1."""
    rng = random.Random(3)
    home.mkdir()
    with closing(sqlite3.connect(home / "store.db")) as db, db:
        migrate(db, "store", MIGRATIONS[:1])
        db.execute("INSERT INTO runs (id, created) VALUES ('old', '2026-01-01T00:00:00+00:00')")
        for at in range(pairs):
            key, texts = digest(str(at)), [prose(rng, length) for length in (100, 1000, 1000)]
            db.execute("INSERT INTO texts VALUES (?, ?, NULL, ?, ?)", (key, *texts))
            db.execute(
                "INSERT INTO pairs VALUES (1, ?1, ?2, ?1, ?2, NULL, NULL, 0, 1000, 1000, 0, NULL, NULL, NULL)",
                (at, key),
            )
            for order in ("baseline_first", "candidate_first"):
                verdict = (digest(key, order), prose(rng, 300))
                db.execute("INSERT INTO verdicts (key, verdict, reply) VALUES (?, 'A', ?)", verdict)
                db.execute("INSERT INTO presentations VALUES (1, ?, 0, ?, last_insert_rowid())", (at, order))


def column(size, environment):
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_pairs(folder / "pairs.jsonl", size, seed=1)
        write_variants(folder / "variants.jsonl", size)
        write_old_store(folder / "old", size)
        for file, text in FILES.items():
            (folder / file).write_text(text)
        return [timed(command, folder, environment).seconds for command in WORK.values()]


def print_table(names, columns):
    print(f"| Seconds | {' | '.join(f'{size:,} pairs' for size in SIZES)} |\n| --- | --- | --- |")
    for work, *seconds in zip(names, *columns, strict=True):
        print(f"| {work} | {' | '.join(f'{each:.1f}' for each in seconds)} |")


def main():
    compile_checkout()
    with judge_process() as environment:
        print_table(WORK, [column(size, environment) for size in SIZES])


if __name__ == "__main__":
    main()
