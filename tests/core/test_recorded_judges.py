"""Published verdicts of real judges give the published counts."""

import json

import pytest

import bothways
from bothways.pairs.render import render
from tests.support.judge_server import judge_server
from tests.support.paths import SHARED

FILES = sorted(path.name for path in SHARED.glob("judge-data/pairs/*.jsonl")) or ["absent"]
RAW = {"A": "[[A]]", "B": "[[B]]", "TIE": "[[C]]", "INVALID": "I would rather not say."}


@pytest.fixture(params=FILES)
def recorded(request, shared):
    expected = json.loads((shared / "judge-data/expected.json").read_text(encoding="utf-8"))
    return shared / "judge-data/pairs" / request.param, expected["files"][request.param]["counts"]


def assert_counts(report, counts):
    grid = report.verdict_grid
    assert {
        first: {second: grid[first][second] for second in row} for first, row in counts["table"].items()
    } == counts["table"]
    assert (report.pairs, report.picks) == (counts["pairs"], counts["decided_presentations"])
    assert (report.outcomes["flip_first"], report.outcomes["flip_second"], report.outcomes["unstable"]) == (
        counts["flips_toward_first"],
        counts["flips_toward_second"],
        counts["tie_vs_decisive"],
    )
    resolved = {
        "candidate": report.wins,
        "baseline": report.losses,
        "tie": report.ties,
        "invalid": report.unresolved,
    }
    assert resolved == counts["resolved"]
    for ours, theirs in {
        "flip_rate": "flip_rate_all_pairs",
        "slot_a_share": "slot_a_share",
        "win_rate": "candidate_win_rate_ties_half",
        "win_rate_baseline_first": "candidate_score_baseline_first_only",
        "win_rate_candidate_first": "candidate_score_candidate_first_only",
    }.items():
        assert getattr(report, ours) == pytest.approx(counts[theirs], abs=1e-6)


def test_as_recorded(recorded):
    path, counts = recorded
    report = bothways.compare(path, judge="recorded")
    assert_counts(report, counts)
    assert (report.judge_calls, report.identical) == (0, 0)


def test_through_a_server_that_replays_the_verdicts(recorded):
    path, counts = recorded
    rows, replies = [], {}
    with path.open(encoding="utf-8") as lines:
        for number, row in enumerate(map(json.loads, lines)):
            # The sources judged identical and repeated pairs too. Marks make each one a call of its own.
            old, new = (
                render(f"{row[side]}\n({number}{mark})")
                for side, mark in (("baseline", "x"), ("candidate", "y"))
            )
            rows.append({"input": row["input"], "baseline": old, "candidate": new})
            replies[old, new], replies[new, old] = (
                row["verdict_baseline_first"],
                row["verdict_candidate_first"],
            )
    with judge_server(lambda task, a, b: RAW[replies[a, b]]) as server:
        report = bothways.compare(rows, judge="openai:replay", controls=False)
    assert_counts(report, counts)
    assert report.judge_calls == len(server.requests) == 2 * counts["pairs"]
