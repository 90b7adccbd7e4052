"""Saves what this version stores, for later versions to open: `python -m tests.released.make VERSION`."""

import sys
from contextlib import chdir
from pathlib import Path
from shutil import move
from tempfile import TemporaryDirectory

import bothways
from bothways.judges.base import Judge, JudgeIdentity, Messages, Reply
from bothways.settings import Settings
from bothways.store.database import open_store
from tests.support import command
from tests.support.pairs import rows, scripted

ROWS = [
    row | {"category": f"topic {n % 2}", "label": "baseline" if "(baseline" in row["input"] else "candidate"}
    for n, row in enumerate(rows(candidate=40, baseline=20, flip_first=2, unstable=1, invalid=1, identical=2))
] + [{"input": "Unanswered", "baseline": "old", "candidate": None}]


class FixedJudge(Judge):
    """Its identity depends on no port, file or Python version."""

    identity = JudgeIdentity(provider="stand-in", model="fixed")

    def render(self, presentation):
        return Messages("", "\n".join(presentation[:3]))

    async def ask(self, presentation, messages):
        text = scripted(*presentation[:3])
        verdict = text if text in ("A", "B", "TIE") else "INVALID"
        return Reply(verdict=verdict, text=text, served_model="fixed-1", input_tokens=20, output_tokens=1)


def compare(**settings):
    return bothways.compare(ROWS, judge=FixedJudge("fixed", Settings()), **settings)


def main(version):
    folder = Path(__file__).resolve().with_name(version)
    folder.mkdir()
    with TemporaryDirectory() as scratch, chdir(scratch):
        compare()
        assert command.bothways("calibrate").exit_code == 0
        with open_store(Path(".bothways")) as store:
            flipped = next(
                pair for pair in store.pairs.judged(store.runs.find()) if pair.outcome == "flip_first"
            )
            store.labels.save({flipped.key: "candidate"}, "inconsistent")
        compare(policy="review", repeats=2, out="out")
        for file in (
            ".bothways/store.db",
            "out/bias_report.json",
            "out/pairs.jsonl",
            "bothways.calibration.json",
        ):
            move(file, folder)


if __name__ == "__main__":
    main(sys.argv[1])
