"""Which rows stand for an experiment: reruns, deleted dataset rows, and experiments that have not finished."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bothways
from bothways.platforms.contract import assert_scores_match, prefers_longer
from bothways.platforms.reruns import Attempt, run_starts
from tests.braintrust.helpers import always, experiment, pulled

FAIR, GOOD, BAD = "A fair answer.", "A much fuller answer.", "No."


def cases(count):
    return [{"input": f"Question {n}?"} for n in range(count)]


def run(platform, name, data, answer, **options):
    platform.evaluate(name, data, always(answer), scores=[], update=True, **options)


def compare(platform, **settings):
    sources = platform.source("main"), platform.source("candidate")
    return bothways.compare(*sources, judge=prefers_longer, **settings)


@pytest.mark.parametrize(("trials", "at_once"), [(1, None), (2, None), (2, 1)])
def test_a_rerun_into_the_same_experiment_is_judged_with_all_its_trials(platform, trials, at_once):
    for name, answer in (("main", FAIR), ("candidate", GOOD), ("candidate", BAD)):
        run(platform, name, cases(5), answer, trial_count=trials, max_concurrency=at_once)
    report = compare(platform, push=True)
    assert (report.wins, report.losses, report.skipped) == (
        0,
        5 * trials,
        {"candidate_superseded": 5 * trials},
    )
    assert_scores_match(platform, report)


def test_reruns_are_trials_on_request(platform):
    for name, answer in (("main", FAIR), ("main", FAIR), ("candidate", GOOD), ("candidate", BAD)):
        run(platform, name, cases(3), answer)
    report = compare(platform, reruns="trials")
    assert (report.cases, report.wins, report.losses) == (3, 3, 3)


def test_older_rows_do_not_stand_for_a_rerun_that_broke_off(platform):
    run(platform, "main", cases(5), FAIR)
    run(platform, "candidate", cases(5), GOOD)
    run(platform, "candidate", cases(2), BAD)
    assert compare(platform).skipped == {"candidate_superseded": 2, "candidate_pending": 3}


@given(st.lists(st.integers(1, 3), min_size=1, max_size=4), st.integers(2, 5), st.sampled_from([0.5, 20]))
def test_runs_are_told_apart_whether_their_rows_overlap_or_not(trials_of_each_run, size, seconds):
    attempts, starts, clock = [], [], 0
    for trials in trials_of_each_run:
        starts.append(len(attempts))
        rows = [case for case in range(size) for _ in range(trials)]
        attempts += [Attempt(case, clock + at, clock + at + seconds) for at, case in enumerate(rows)]
        clock = attempts[-1].end + 2
    assert run_starts(attempts) == starts


def test_two_unfinished_experiments_do_not_pass_unless_that_part_is_asked_for(standin):
    dataset = standin.dataset("cases", [{"id": f"c{n}", **case} for n, case in enumerate(cases(70))])
    for name, answer in (("main", FAIR), ("candidate", GOOD)):
        origins = ({"object_type": "dataset", "object_id": dataset.id, "id": f"c{n}"} for n in range(60))
        rows = [
            case | {"output": answer, "origin": origin}
            for case, origin in zip(cases(60), origins, strict=True)
        ]
        experiment(standin, name, *rows, dataset_id=dataset.id, dataset_version=dataset.version)
    report = compare(standin)
    assert (report.win_rate, report.gate.decision) == (1, "inconclusive")
    assert report.skipped == {"baseline_pending": 10, "candidate_pending": 10}
    assert compare(standin, partial=True).passed


def test_a_deleted_dataset_row_and_a_later_one_were_never_asked(platform):
    dataset = platform.dataset("cases", [{"id": f"c{n}", **case} for n, case in enumerate(cases(3))])
    run(platform, "main", dataset, FAIR)
    dataset.delete("c0")
    dataset.flush()
    run(platform, "candidate", platform.dataset("cases", []), GOOD)
    platform.dataset("cases", [{"input": "Later?"}])
    report = compare(platform)
    assert (report.wins, report.unanswered, report.skipped) == (2, 0, {"candidate_not_asked": 1})


def started(standin):
    """An experiment with one row that has ended, and two that have only begun."""
    rows = [{"id": f"r{n}", **case, "metrics": {"start": time.time()}} for n, case in enumerate(cases(3))]
    return experiment(standin, "candidate", rows[0] | {"output": GOOD}, *rows[1:])


def test_a_row_that_has_not_ended_is_pending_and_not_a_loss(standin):
    run(standin, "main", cases(3), FAIR)
    started(standin)
    report = compare(standin)
    assert (report.unanswered, report.skipped) == (0, {"candidate_pending": 2})


def test_rows_that_still_arrive_are_waited_for(standin):
    source, endings = started(standin), [None, "r1", "r2"]

    def end_one(call):
        if call.is_read and call.body["query"]["cursor"] is None and endings and (row := endings.pop(0)):
            ended = {"id": row, "_is_merge": True, "output": GOOD}
            standin.server.insert("experiment", standin.ids["candidate"], [ended])

    standin.server.intercept = end_one
    assert [output.value for output in pulled(source)] == [GOOD] * 3
