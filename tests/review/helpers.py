"""A run whose outcomes are known, and a reviewer who sees only the texts."""

import csv
import json
from pathlib import Path

from bothways.pipeline import stored_run
from tests.support.command import bothways

VERDICTS = {
    "candidate": ("B", "A"),
    "baseline": ("A", "B"),
    "flip": ("A", "A"),
    "unstable": ("TIE", "A"),
    "invalid": ("INVALID", "A"),
}
ANSWER = "better (A/B/tie)"


def pairs(**counts):
    """So many pairs of each kind. The task names the kind; the candidate's output starts with "New"."""
    return [
        {
            "id": f"row-{kind}-{n}",
            "input": f"{kind} {n}?",
            "baseline": f"Old answer to {kind} {n}.",
            "candidate": f"New answer to {kind} {n}.",
            "verdict_baseline_first": VERDICTS[kind][0],
            "verdict_candidate_first": VERDICTS[kind][1],
        }
        for kind, count in counts.items()
        for n in range(count)
    ]


def run(rows, *options):
    Path("pairs.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    result = bothways("run", "pairs.jsonl", "--judge", "recorded", *options)
    assert result.exit_code in (0, 1), result.output


def review(*options, status=0):
    result = bothways("review", *options)
    assert result.exit_code == status, result.output
    return result.output


def labels():
    """The latest run's labels from review, by task."""
    with stored_run("latest", {}) as (view, _):
        return {view.texts(pair).task: pair.review_label for pair in view.pairs if pair.review_label}


def votes():
    """Each reviewer's label, by task."""
    with stored_run("latest", {}) as (view, _):
        return {view.texts(pair).task: dict(pair.votes) for pair in view.pairs if pair.votes}


def always_a(task, a, b, criteria):
    return dict.fromkeys(criteria, "A")


def origins():
    with stored_run("latest", {}) as (view, _):
        labelled = [pair for pair in view.pairs if pair.votes]
        return {view.texts(pair).task: "sample" if pair.drawn else "inconsistent" for pair in labelled}


def slot_of(start, a):
    """The slot whose output starts so, given the output in slot A."""
    return "A" if a.startswith(start) else "B"


def exported(*options):
    review("--export", "blank.csv", *options)
    csv.field_size_limit(10**7)
    with Path("blank.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    Path("blank.csv").unlink()
    return rows


def answered(rows, start="New"):
    return [row | {ANSWER: slot_of(start, row["output A"])} for row in rows]


def saved(rows, encoding="utf-8", title="", **dialect):
    with Path("filled.csv").open("w", encoding=encoding, newline="") as file:
        file.write(title)
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return "filled.csv"


def imported(rows, *options, status=0):
    return review(*options, "--import", saved(rows), status=status)
