"""Suites whose right answers are written into their outputs, and judges that read them."""

import json
from pathlib import Path

from bothways.resolve.outcomes import JudgedPair

CALIBRATION = Path("bothways.calibration.json")
VERDICTS = {"candidate": "BA", "baseline": "AB", "flip_first": "AA", "flip_second": "BB"}


def judged(case, outcome, label=None, lengths=(100, 100), **fields):
    """`outcome` may also be the two verdicts."""
    first, second = VERDICTS.get(outcome, outcome)
    return JudgedPair(
        case=str(case),
        label=label,
        baseline_first=first,
        candidate_first=second,
        baseline_length=lengths[0],
        candidate_length=lengths[1],
        **fields,
    )


def rows(count=100, labelled=True):
    """The candidate is right in three cases of four."""
    made = []
    for number in range(count):
        better = "candidate" if number % 4 else "baseline"
        outputs = {
            side: f"{'right' if side == better else 'wrong'} {number}" for side in ("baseline", "candidate")
        }
        made.append(
            {"id": f"q{number}", "input": str(number), **outputs, "label": better if labelled else None}
        )
    return made


def knowing(task, a, b):
    return "A" if a.startswith("right") else "B"


def flipping(percent):
    """Says A unread in that many cases of a hundred, spread evenly."""
    return lambda task, a, b: "A" if int(task) * 37 % 100 < percent else knowing(task, a, b)


def with_verdicts(made, judge):
    return [
        row
        | {
            "verdict_baseline_first": judge(row["input"], row["baseline"], row["candidate"]),
            "verdict_candidate_first": judge(row["input"], row["candidate"], row["baseline"]),
        }
        for row in made
    ]


def saved(made, name="pairs.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in made), encoding="utf-8")
    return name


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def check(report, name):
    return next(each for each in report["gate"]["checks"] if each["name"] == name)
