"""bothways against its speed targets and its fastest peer, side by side. Every figure is a whole process."""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig import BOTHWAYS, ROOT, judge_process, median, timed, write_pairs

PAIRS = 5000
ROUNDS = 3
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
    few = write_pairs(folder / "few.jsonl", 100)
    peer_command = [sys.executable, ROOT / "benchmarks/peer_battle.py", pairs, 64]
    with judge_process() as environment:
        rounds = [
            (
                judged(folder, pairs, environment, 64)[0],
                timed(peer_command, folder, environment),
                judged(folder, few, environment, 64)[0],
            )
            for _ in range(ROUNDS)
        ]
    ours, peer, start = map(median, zip(*rounds, strict=True))
    row(
        f"{PAIRS:,} pairs, no latency, concurrency 64",
        f"{ours.seconds:.1f} s against {peer.seconds:.1f} s for Battle: {peer.seconds / ours.seconds:.1f}x",
        "2x; aim 4x",
    )
    further = (ours.cpu - start.cpu) / (2 * (PAIRS - 100))
    row(
        "Client CPU a call, with storage and reports",
        f"{further * 1e3:.2f} ms; {ours.cpu / PAIRS * 500:.2f} ms with start-up (Battle: {peer.cpu / PAIRS * 500:.2f} ms)",
        "0.6 ms",
    )


def with_latency(folder, pairs):
    with judge_process(LATENCY) as environment:
        for concurrency in (64, 256):
            cost, report = judged(folder, pairs, environment, concurrency)
            ideal = report["judge_calls"] * LATENCY / concurrency
            row(
                f"{PAIRS:,} pairs at {LATENCY * 1e3:.0f} ms, concurrency {concurrency}",
                f"{ideal / report['usage']['seconds']:.0%} while judging; {ideal / cost.seconds:.0%} over the whole process",
                "90% of concurrency / latency",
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
    small, large = (
        run(folder, write_pairs(folder / "recorded.jsonl", count), "--judge", "recorded", *ALL_FORMATS)[0]
        for count in (10_000, 100_000)
    )
    row(
        "100,000 recorded pairs, all reports",
        f"{large.seconds:.1f} s, {large.megabytes:.0f} MB",
        "20 s, 300 MB",
    )
    row("The same against 10,000", f"{large.seconds / small.seconds:.1f} times the time", "12 times")


def main(wanted):
    print("| Work | Measured | Target |\n| --- | --- | --- |")
    with TemporaryDirectory() as name:
        folder = Path(name)
        pairs = write_pairs(folder / "pairs.jsonl", PAIRS)
        parts = {
            "peer": lambda: against_peer(folder, pairs),
            "latency": lambda: with_latency(folder, pairs),
            "rate": lambda: rate_limited(folder),
            "recorded": lambda: recorded(folder),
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
