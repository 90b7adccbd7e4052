"""When a stored verdict is reused, and when it is judged or read again."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import bothways
from tests.support import command
from tests.support.judge_server import OpenAIWire, judge_server, written
from tests.support.pairs import rows, scripted, write_rows

ROWS = rows(candidate=30)
ONE_MORE = rows(candidate=31)


def served_by(versions, decide=scripted):
    """A judge for the stand-in. `versions` is a function of the task."""
    return lambda task, a, b: OpenAIWire.answer(versions(task), written(decide(task, a, b), as_object=True))


def reversed_judge(task, a, b):
    return scripted(task, b, a)


def compare(made=ROWS, judge="openai:any", **settings):
    return bothways.compare(made, judge=judge, **settings)


@pytest.fixture
def server():
    """It has judged `ROWS` as version 1."""
    with judge_server(served_by(lambda task: "v1")) as server:
        compare()
        yield server


@pytest.mark.parametrize("settings", [{}, {"early_stop": True}, {"concurrency": 1}], ids=str)
def test_verdicts_of_an_older_model_version_are_judged_again_once(server, settings):
    server.decide = served_by(lambda task: "v2", reversed_judge)
    report = compare(ONE_MORE, **settings)
    assert (report.wins, report.losses, report.judge.served_models) == (0, 31, {"v2": 62})
    assert (report.judge_calls, report.usage.reused) == (62, 0)
    assert "v1 were judged again" in " ".join(report.notes)
    assert compare(ONE_MORE, **settings).judge_calls == 0


def test_an_interruption_does_not_bring_the_older_verdicts_back(server):
    server.decide = served_by(lambda task: "v2", reversed_judge)
    with pytest.raises(bothways.ServiceError):
        compare(ONE_MORE, max_calls=2)
    report = compare(ONE_MORE)
    assert (report.losses, report.judge_calls) == (31, 60)


def test_a_provider_that_alternates_versions_causes_no_loop(server):
    server.decide = served_by(lambda task: "v2" if int(task.split()[1]) % 2 == 0 else "v1")
    calls = [compare(rows(candidate=size), concurrency=2).judge_calls for size in (31, 31, 32, 32, 33, 33)]
    assert calls[1::2] == [0, 0, 0]
    assert max(calls) <= 8


def test_a_batch_by_a_new_version_sends_the_older_verdicts_again(server):
    server.decide = served_by(lambda task: "v2", reversed_judge)
    for _ in range(2):
        with pytest.raises(bothways.ServiceError):
            compare(ONE_MORE, batch=True)
        server.batches.finish()
    assert compare(ONE_MORE, batch=True).losses == 31
    assert [len(batch.requests) for batch in server.batches.created] == [2, 60]


def misread_by_an_earlier_parser():
    with closing(sqlite3.connect(".bothways/store.db")) as db, db:
        db.execute("UPDATE verdicts SET verdict = 'A'")
        db.execute("UPDATE runs SET parser = 1")


def test_a_parser_fix_reaches_a_repeated_run(server):
    misread_by_an_earlier_parser()
    report = compare()
    assert (report.wins, report.judge_calls) == (30, 0)


def test_a_parser_fix_reaches_a_later_report(server):
    misread_by_an_earlier_parser()
    command.bothways("report")
    assert (command.saved_report()["wins"], len(server.requests)) == (30, 60)


def test_a_recorded_verdict_outranks_its_reply():
    compare([row | {"raw_baseline_first": "[[B]]"} for row in ROWS], judge="recorded")
    misread_by_an_earlier_parser()
    command.bothways("report")
    assert command.saved_report()["outcomes"]["flip_first"] == 30


@pytest.fixture
def run():
    """Runs a judge whose rubric is in another file, and gives the report's calls and wins."""
    Path("judge.py").write_text(
        "def judge(task, a, b):\n    return 'A' if a.startswith(open('prefers.txt').read()) else 'B'\n"
    )
    Path("prefers.txt").write_text("new")
    write_rows(ROWS)

    def run(*more):
        result = command.bothways("run", "pairs.jsonl", "--judge", "python:judge.py:judge", *more)
        return result.exit_code == 3 or tuple(map(command.saved_report().get, ("judge_calls", "wins")))

    return run


def test_a_judge_with_no_version_is_asked_afresh(run):
    assert run() == (60, 30)
    Path("prefers.txt").write_text("old")
    assert run() == (60, 0)


def test_a_judge_with_no_version_continues_an_interrupted_run_only(run):
    assert [run("--max-calls", 20), run("--max-calls", 20)] == [True, True]
    assert [run(), run()] == [(20, 30), (60, 30)]


def test_a_declared_version_keeps_the_verdicts_until_it_changes(run):
    assert [run("--judge-version", each)[0] for each in ("1", "1", "2")] == [60, 0, 60]


def test_one_function_is_not_asked_twice_in_one_process():
    assert [compare(judge=scripted).judge_calls for _ in range(2)] == [60, 0]
