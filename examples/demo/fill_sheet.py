"""Stands in for a person who fills a review sheet from the top: `python fill_sheet.py SHEET ROWS`."""

import csv
import sys
from pathlib import Path

from judges import checks_facts

ANSWER = "better (A/B/tie)"


def fill(sheet: Path, how_many: int) -> None:
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows[:how_many]:
        row[ANSWER] = checks_facts(row["task"], row["output A"], row["output B"])
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    fill(Path(sys.argv[1]), int(sys.argv[2]))
