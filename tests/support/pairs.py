"""Pairs and judges for tests."""

import json
from pathlib import Path

from bothways.gate.decision import decide
from bothways.gate.evidence import Evidence
from bothways.gate.rules import Rules
from bothways.gate.scope import Scope
from bothways.pairs.pair import Skipped
from bothways.resolve.outcomes import JudgedPair

VERDICTS_OF = {
    "candidate": ("B", "A"),
    "baseline": ("A", "B"),
    "tie": ("TIE", "TIE"),
    "flip_first": ("A", "A"),
    "flip_second": ("B", "B"),
    "unstable": ("TIE", "B"),
    "invalid": ("INVALID", "A"),
}


def judged(case, outcome, **fields):
    if outcome == "identical":
        return JudgedPair(case=str(case), identical=True, **fields)
    first, second = VERDICTS_OF[outcome]
    return JudgedPair(case=str(case), baseline_first=first, candidate_first=second, **fields)


def suite(**counts):
    return [judged(case, outcome) for case, outcome in enumerate(outcomes(**counts))]


def evidence(pairs, unanswered=0, controls=None, candidates=1, skipped=(), seed=0, **rules):
    lost = [skipped_row(f"lost {n}", "candidate_error", unanswered=True) for n in range(unanswered)]
    return Evidence(
        scope=Scope(pairs, [*lost, *skipped], seed),
        rules=Rules(**rules),
        controls=controls,
        candidates=candidates,
    )


def gate(pairs, **options):
    return decide(evidence(pairs, **options))


def skipped_row(case, reason, **fields):
    return Skipped(reason=reason, side="candidate", id="", case=str(case), task="", **fields)


def outcomes(**counts):
    return [outcome for outcome, count in counts.items() for _ in range(count)]


def rows(**counts):
    """Rows of a file of pairs with these outcomes, both as recorded and under `scripted`."""
    made = []
    for number, outcome in enumerate(outcomes(**counts)):
        row = {"id": f"r{number}", "input": f"Question {number} ({outcome})", "baseline": f"old {number}"}
        if outcome == "identical":
            made.append(row | {"candidate": row["baseline"]})
        else:
            first, second = VERDICTS_OF[outcome]
            made.append(
                row
                | {
                    "candidate": f"new {number}",
                    "verdict_baseline_first": first,
                    "verdict_candidate_first": second,
                }
            )
    return made


def scripted(task, a, b):
    """Gives the outcome that the task of `rows` names."""
    verdict = VERDICTS_OF[task.partition("(")[2].rstrip(")")][a.startswith("new")]
    return "I cannot say." if verdict == "INVALID" else verdict


def write_rows(rows, name="pairs.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return name


def figures_of(report):
    """What must not depend on how or where a run was made."""
    data = report if isinstance(report, dict) else report.model_dump(mode="json")
    how = (
        "run",
        "created",
        "baseline",
        "candidate",
        "judge",
        "judge_fingerprint",
        "judge_calls",
        "usage",
        "notes",
        "refused_before",
    )
    return {key: value for key, value in data.items() if key not in how}
