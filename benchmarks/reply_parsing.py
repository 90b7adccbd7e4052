"""How bothways reads real judges' replies, against the verdicts that their sources recorded.

python -m benchmarks.reply_parsing FOLDER, where FOLDER holds files of pairs with the columns
raw_baseline_first and raw_candidate_first.
"""

import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import orjson

from bothways.judges.base import Presentation
from bothways.judges.parse import read_verdict
from tests.support.paths import SHARED

SLOTS = {"baseline_first": ("baseline", "candidate"), "candidate_first": ("candidate", "baseline")}
# These replies end in a bare 1, 2 or 3, a format that bothways does not read.
OTHER_FORMAT = "prd__"


class Reading(NamedTuple):
    file: str
    place: str
    recorded: str
    read: str


def readings(folder):
    for path in sorted(Path(folder).glob("*.jsonl")):
        if not path.name.startswith(OTHER_FORMAT):
            for line in path.read_bytes().splitlines():
                yield from _readings_of(path.stem, orjson.loads(line))


def _readings_of(file, row):
    for order, (a, b) in SLOTS.items():
        if (raw := row.get(f"raw_{order}")) is not None:
            read = read_verdict(raw, Presentation(row["input"], row[a], row[b]))
            yield Reading(file, f"{row['id']}, {order}", row[f"verdict_{order}"], read)


def main(folder=SHARED / "judge-data" / "pairs"):
    found = list(readings(folder))
    differing = [each for each in found if each.read != each.recorded]
    replies, differ = Counter(each.file for each in found), Counter(each.file for each in differing)
    print("| File | Replies | Read as the source did | Differ |\n| --- | ---: | ---: | ---: |")
    for file, count in replies.items():
        print(f"| {file} | {count} | {count - differ[file]} | {differ[file]} |")
    print(f"| All | {len(found)} | {len(found) - len(differing)} | {len(differing)} |")
    print("\n| File | Reply | Source | bothways |\n| --- | --- | --- | --- |")
    for each in differing:
        print(f"| {' | '.join(each)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
