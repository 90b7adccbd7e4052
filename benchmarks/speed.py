"""bothways against its speed targets, its fastest peer and its first release. Every figure is a whole process."""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.environments import python_with, released_bothways
from benchmarks.rig import ROOT, compile_checkout, judge_process, median, timed, write_pairs

PAIRS = 5000
ROUNDS = 5
NIGHTS = 30
LATENCY = 0.2
ALLOWED_PER_MINUTE = 3000
ALL_FORMATS = ("--format", "markdown", "--format", "junit", "--format", "csv")
JUDGE = ("--judge", "openai:gpt-4o")


def row(work, measured, target):
    print(f"| {work} | {measured} | {target} |", flush=True)


def medians(*contestants):
    """They take turns, so that a slow spell of the machine falls on all alike."""
    rounds = [[each() for each in contestants] for _ in range(ROUNDS)]
    return map(median, zip(*rounds, strict=True))


class Bench:
    def __init__(self, folder):
        self.folder = folder
        self.pairs = write_pairs(folder / "pairs.jsonl", PAIRS)
        self.ours = (python_with(folder / "ours", "bothways"), "-I", "-m", "bothways")
        self.released = released_bothways(folder / "released")

    def run(self, program, *arguments, environment=None):
        """One run on an empty store."""
        for earlier in (".bothways", "out"):
            shutil.rmtree(self.folder / earlier, ignore_errors=True)
        return timed([*program, "run", *arguments], self.folder, environment)

    def judged(self, environment, concurrency, *arguments, pairs=None):
        arguments = (pairs or self.pairs, *JUDGE, "--concurrency", concurrency, *arguments)
        return self.run(self.ours, *arguments, environment=environment)

    def report(self):
        return json.loads((self.folder / "out/bias_report.json").read_text())

    def peer(self):
        python = python_with(self.folder / "peer", "autoevals", "openai[aiohttp]")
        battle = [python, "-I", ROOT / "benchmarks/peer_battle.py", self.pairs, 64]
        with judge_process() as environment:
            peer, *ours = medians(
                lambda: timed(battle, self.folder, environment),
                lambda: self.judged(environment, 64),
                lambda: self.judged(environment, 64, "--set", "structured=false"),
            )
        for replies, cost in zip(("JSON", "prose"), ours, strict=True):
            row(
                f"{PAIRS:,} pairs, no latency, concurrency 64, replies in {replies}",
                f"{cost.seconds:.2f} s against {peer.seconds:.2f} s for Battle: {peer.seconds / cost.seconds:.2f}x"
                f" ({peer.cpu / cost.cpu:.2f}x by CPU time)",
                "3x; aim 4x",
            )

    def latency(self):
        with judge_process(LATENCY) as environment:
            costs = {
                256: next(medians(lambda: self.judged(environment, 256))),
                64: self.judged(environment, 64),
            }
        for concurrency, cost in costs.items():
            ideal = self.report()["judge_calls"] * LATENCY / concurrency
            row(
                f"{PAIRS:,} pairs at {LATENCY * 1e3:.0f} ms, concurrency {concurrency}",
                f"{ideal / cost.seconds:.1%}",
                "85% of concurrency / latency",
            )

    def rate(self):
        pairs = write_pairs(self.folder / "limited.jsonl", 750)
        stated = ("--requests-per-minute", ALLOWED_PER_MINUTE)
        for name, arguments in (("unknown to it", ()), ("stated", stated)):
            with judge_process(LATENCY, ALLOWED_PER_MINUTE) as environment:
                self.judged(environment, 64, *arguments, pairs=pairs)
            usage = self.report()["usage"]
            row(
                f"A limit of {ALLOWED_PER_MINUTE:,} a minute, {name}",
                f"{usage['calls'] / usage['seconds'] * 60 / ALLOWED_PER_MINUTE:.0%} of the rate; "
                f"{usage['failed_attempts']} refusals; {750 - self.report()['pairs']} pairs lost",
                "90%, none lost",
            )

    def recorded(self):
        arguments = (
            write_pairs(self.folder / "recorded.jsonl", 100_000),
            "--judge",
            "recorded",
            *ALL_FORMATS,
        )
        ours, released = medians(
            lambda: self.run(self.ours, *arguments), lambda: self.run(self.released, *arguments)
        )
        row(
            "100,000 recorded pairs, all reports",
            f"{ours.seconds:.1f} s against {released.seconds:.1f} s for 0.1.0: {ours.seconds / released.seconds:.0%}"
            f" ({ours.cpu / released.cpu:.0%} by CPU time); {ours.megabytes:.0f} MB",
            "50%; 300 MB",
        )

    def store(self):
        ours, released = map(self._megabytes_after_nights, (self.ours, self.released))
        row(
            f"The store after {NIGHTS} runs of 1,000 pairs against one baseline",
            f"{ours:.1f} MB against {released:.1f} MB for 0.1.0: {ours / released:.1%}",
            "A third",
        )

    def help(self):
        (cost,) = medians(lambda: timed([*self.ours, "--help"], self.folder))
        row("`bothways --help`", f"{cost.seconds:.2f} s", "0.3 s")

    def _megabytes_after_nights(self, program):
        shutil.rmtree(self.folder / ".bothways", ignore_errors=True)
        with judge_process() as environment:
            for night in range(NIGHTS):
                pairs = write_pairs(self.folder / "night.jsonl", 1000, night=night)
                timed([*program, "run", pairs, *JUDGE, "--concurrency", 64], self.folder, environment)
        return sum(file.stat().st_size for file in self.folder.glob(".bothways/store.db*")) / 1e6


def main(wanted):
    compile_checkout()
    print("| Work | Measured | Target |\n| --- | --- | --- |")
    with TemporaryDirectory() as name:
        bench = Bench(Path(name))
        for part in wanted or ("peer", "latency", "rate", "recorded", "store", "help"):
            getattr(bench, part)()


if __name__ == "__main__":
    main(sys.argv[1:])
