"""Which rows stand for an experiment: reruns, archived items, and experiments that have not finished."""

from statistics import fmean

import pytest

import bothways
from bothways.platforms.contract import prefers_longer
from tests.langfuse.harness import pause
from tests.langfuse.helpers import pulled, requests_to

FAIR, GOOD, BAD = "A fair answer.", "A much fuller answer.", "No."


def questions(platform, count):
    return platform.dataset([{"input": f"Question {n}?"} for n in range(count)])


def run(platform, name, items, answer):
    pause(2)
    return platform.experiment(name, items, [answer] * len(items))


def compare(**settings):
    return bothways.compare("langfuse:main", "langfuse:pr-17", judge=prefers_longer, **settings)


def test_a_rerun_is_judged_and_the_older_rows_are_counted(platform):
    items = questions(platform, 60)
    for name, answer in (("main", FAIR), ("pr-17", GOOD), ("pr-17", BAD)):
        run(platform, name, items, answer)
    report = compare()
    assert (report.wins, report.losses, report.gate.decision) == (0, 60, "fail")
    assert report.skipped == ({"candidate_superseded": 60} if platform.v4 else {})


def test_reruns_are_trials_on_request(v4):
    items = questions(v4, 1) * 3
    v4.experiment("main", items, ["a", "bbb", "cc"])
    v4.experiment("pr-17", items, ["dd", "ee", "fff"])
    report = compare(reruns="trials")
    assert (report.cases, report.pairs, report.wins, report.losses) == (1, 3, 2, 1)


def test_older_rows_do_not_carry_a_rerun_that_broke_off(v4):
    items = questions(v4, 60)
    run(v4, "main", items, FAIR)
    run(v4, "pr-17", items, GOOD)
    run(v4, "pr-17", items[:6], BAD)
    report = compare()
    assert (report.wins, report.losses, report.gate.decision) == (54, 6, "inconclusive")


def test_nor_do_they_carry_a_retry_of_a_rerun_that_broke_off(v4):
    items = questions(v4, 60)
    run(v4, "main", items, FAIR)
    run(v4, "pr-17", items, GOOD)
    for answer in (None, BAD):
        run(v4, "pr-17", items[:6], answer)
    assert compare().gate.decision == "inconclusive"


def test_a_rerun_of_the_failed_items_completes_the_run(v4):
    items = questions(v4, 60)
    run(v4, "main", items, FAIR)
    v4.experiment("pr-17", items, [None] * 6 + [GOOD] * 54)
    run(v4, "pr-17", items[:6], GOOD)
    assert (compare().wins, compare().passed) == (60, True)


def test_a_push_after_a_rerun_needs_no_deletion_and_the_average_is_the_win_rate(v4):
    items, v4.candidate = questions(v4, 12), "pr-17"
    run(v4, "main", items, FAIR)
    for answers in ([GOOD] * 12, [BAD] * 9 + [GOOD] * 3, [None] * 6 + [GOOD] * 6):
        pause(2)
        v4.experiment("pr-17", items, answers)
        report = compare(push=True)
        assert fmean(v4.scores("bothways")["win"]) == pytest.approx(report.win_rate)
    assert (report.win_rate, v4.server.scores.deletions) == (0.5, [])


def test_two_unfinished_experiments_do_not_pass_unless_that_part_is_asked_for(platform):
    items = questions(platform, 70)
    run(platform, "main", items[:60], FAIR)
    run(platform, "pr-17", items[:60], GOOD)
    report = compare()
    assert (report.win_rate, report.gate.decision) == (1, "inconclusive")
    assert report.skipped == {"baseline_pending": 10, "candidate_pending": 10}
    assert compare(partial=True).passed


def test_an_archived_item_and_a_later_one_were_never_asked(platform):
    items = questions(platform, 62)
    run(platform, "main", items, FAIR)
    for item in items[60:]:
        platform.archive(item)
    run(platform, "pr-17", items[:60], GOOD)
    platform.call("POST", "dataset-items", {"datasetName": items[0]["datasetName"], "input": "Later?"})
    report = compare()
    assert (report.passed, report.unanswered, report.skipped) == (True, 0, {"candidate_not_asked": 2})


def test_a_client_whose_clock_runs_behind_does_not_empty_the_suite(v4):
    v4.server.project.clock = lambda: "2099-01-01T00:00:00.000Z"
    items = questions(v4, 4)
    run(v4, "main", items, FAIR)
    run(v4, "pr-17", items[:3], GOOD)
    assert compare().skipped == {"candidate_pending": 1}


def test_an_item_that_another_dataset_lacks_is_unanswered(v4):
    run(v4, "main", questions(v4, 4), FAIR)
    run(v4, "pr-17", questions(v4, 3), GOOD)
    assert compare().unanswered == 1


@pytest.mark.parametrize("on_dataset", [True, False])
def test_rows_that_still_arrive_are_waited_for(platform, on_dataset):
    server = platform.server
    spans = platform.start("pr-17", questions(platform, 9), [GOOD] * 9)
    platform.send(spans)
    held = [server.spans.pop(0) for _ in range(12)]
    for row in [*server.spans, *held] if not on_dataset else ():
        row["datasetId"] = None

    def trickle(method, path, reply):
        if path in ("experiment-items", "observations"):
            server.spans[:0], held[-6:] = held[-6:], []
        return reply

    server.after = trickle
    assert [output.value for output in pulled("pr-17")] == [GOOD] * 9


def test_a_finished_experiment_is_read_once(v4):
    run(v4, "pr-17", questions(v4, 3), GOOD)
    v4.server.requests.clear()
    pulled("pr-17")
    assert (requests_to(v4, "experiment-items"), requests_to(v4, "dataset-items")) == (1, 1)
