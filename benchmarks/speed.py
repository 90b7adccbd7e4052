"""bothways against its speed targets and its fastest peer, side by side. Every figure is a whole process."""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peer_environment import peer_python
from benchmarks.rig import BOTHWAYS, ROOT, compile_checkout, judge_process, median, timed, write_pairs

PAIRS = 5000
ROUNDS = 5
NIGHTS = 30
LATENCY = 0.2
ALLOWED_PER_MINUTE = 3000
ALL_FORMATS = ("--format", "markdown", "--format", "junit", "--format", "csv")


def row(work, measured, target):
    print(f"| {work} | {measured} | {target} |", flush=True)


def run(folder, pairs, *arguments, environment=None):
    """One run on an empty store: its cost and its report."""
    shutil.rmtree(folder / ".bothways", ignore_errors=True)
    cost = timed([BOTHWAYS, "run", pairs, *arguments], folder, environment)
    return cost, json.loads((folder / "out/bias_report.json").read_text())


def judged(folder, pairs, environment, concurrency, *arguments):
    return run(
        folder,
        pairs,
        "--judge",
        "openai:gpt-4o",
        "--concurrency",
        concurrency,
        *arguments,
        environment=environment,
    )


def against_peer(folder, pairs):
    peer_command = [peer_python(folder / "peer"), "-I", ROOT / "benchmarks/peer_battle.py", pairs, 64]
    with judge_process() as environment:
        rounds = [
            (
                timed(peer_command, folder, environment),
                judged(folder, pairs, environment, 64)[0],
                judged(folder, pairs, environment, 64, "--set", "structured=false")[0],
            )
            for _ in range(ROUNDS)
        ]
    peer, *ours = map(median, zip(*rounds, strict=True))
    for replies, cost in zip(("JSON", "prose"), ours, strict=True):
        row(
            f"{PAIRS:,} pairs, no latency, concurrency 64, replies in {replies}",
            f"{cost.seconds:.1f} s against {peer.seconds:.1f} s for Battle: {peer.seconds / cost.seconds:.1f}x"
            f" ({peer.cpu / cost.cpu:.1f}x by CPU time)",
            "3x; aim 4x",
        )


def with_latency(folder, pairs):
    with judge_process(LATENCY) as environment:
        for concurrency in (256, 64):
            cost, report = judged(folder, pairs, environment, concurrency)
            ideal = report["judge_calls"] * LATENCY / concurrency
            row(
                f"{PAIRS:,} pairs at {LATENCY * 1e3:.0f} ms, concurrency {concurrency}",
                f"{ideal / report['usage']['seconds']:.0%} while judging; {ideal / cost.seconds:.0%} over the whole process",
                "85% of concurrency / latency",
            )


def rate_limited(folder):
    pairs = write_pairs(folder / "limited.jsonl", 750)
    for name, arguments in (("unknown to it", ()), ("stated", ("--requests-per-minute", ALLOWED_PER_MINUTE))):
        with judge_process(LATENCY, ALLOWED_PER_MINUTE) as environment:
            _, report = judged(folder, pairs, environment, 64, *arguments)
        usage = report["usage"]
        row(
            f"A limit of {ALLOWED_PER_MINUTE:,} a minute, {name}",
            f"{usage['calls'] / usage['seconds'] * 60 / ALLOWED_PER_MINUTE:.0%} of the rate; "
            f"{usage['failed_attempts']} refusals; {750 - report['pairs']} pairs lost",
            "90%, none lost",
        )


def recorded(folder):
    pairs = write_pairs(folder / "recorded.jsonl", 100_000)
    cost, _ = run(folder, pairs, "--judge", "recorded", *ALL_FORMATS)
    row(
        "100,000 recorded pairs, all reports",
        f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB",
        "Half the time of 0.1.0; 300 MB",
    )


def store_size(folder):
    shutil.rmtree(folder / ".bothways", ignore_errors=True)
    with judge_process() as environment:
        for night in range(NIGHTS):
            pairs = write_pairs(folder / "night.jsonl", 1000, night=night)
            timed(
                [BOTHWAYS, "run", pairs, "--judge", "openai:gpt-4o", "--concurrency", 64], folder, environment
            )
    size = sum(file.stat().st_size for file in folder.glob(".bothways/store.db*"))
    row(f"The store after {NIGHTS} runs of 1,000 pairs against one baseline", f"{size / 1e6:.1f} MB", "39 MB")


def main(wanted):
    compile_checkout()
    print("| Work | Measured | Target |\n| --- | --- | --- |")
    with TemporaryDirectory() as name:
        folder = Path(name)
        pairs = write_pairs(folder / "pairs.jsonl", PAIRS)
        parts = {
            "peer": lambda: against_peer(folder, pairs),
            "latency": lambda: with_latency(folder, pairs),
            "rate": lambda: rate_limited(folder),
            "recorded": lambda: recorded(folder),
            "store": lambda: store_size(folder),
            "help": lambda: row(
                "`bothways --help`",
                f"{median([timed([BOTHWAYS, '--help'], folder) for _ in range(9)]).seconds:.2f} s",
                "0.3 s",
            ),
        }
        for part in wanted or parts:
            parts[part]()


if __name__ == "__main__":
    main(sys.argv[1:])
