"""Early stops, sampled swaps, batches and shards."""

import asyncio
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import bothways
from tests.support import command
from tests.support.judge_server import judge_server
from tests.support.pairs import figures_of, rows, scripted, write_rows


@pytest.mark.parametrize(
    ("counts", "decision"),
    [
        ({"flip_first": 300, "candidate": 300}, "judge_unreliable"),
        ({"candidate": 450, "baseline": 100, "flip_first": 10, "identical": 40}, "pass"),
        ({"candidate": 100, "baseline": 490, "flip_first": 10}, "fail"),
    ],
)
def test_an_early_stop_reaches_the_full_decision_with_a_third_of_the_calls(counts, decision):
    early = bothways.compare(rows(**counts), judge=scripted, early_stop=True)
    full = bothways.compare(rows(**counts), judge=scripted)
    assert early.gate.decision == full.gate.decision == decision
    assert 3 * early.judge_calls < early.judge_calls + full.judge_calls == full.presentations
    assert (early.early_stop.cases_judged, early.early_stop.cases_total) == (early.cases, 600)
    assert early.win_rate_interval[0] < full.win_rate < early.win_rate_interval[1]
    assert {check.result for check in early.gate.checks} <= {
        "pass",
        "skipped",
        "pass" if early.passed else "fail",
    }


def test_evidence_counts_in_the_sampled_order_not_as_it_arrives():
    made = rows(flip_first=120, candidate=280)

    async def flips_first(task, a, b):
        await asyncio.sleep(0 if "flip" in task else 0.01)
        return scripted(task, a, b)

    judged = bothways.compare(random.Random(0).sample(made, 400), judge=flips_first, early_stop=True, seed=3)
    assert figures_of(judged) == figures_of(bothways.compare(made, judge=scripted, early_stop=True, seed=3))


def test_where_the_judge_does_not_matter_nothing_stops_early():
    report = bothways.compare(rows(identical=996, flip_first=4), judge=scripted, early_stop=True)
    assert (report.passed, report.cases, report.early_stop) == (True, 1000, None)


def test_a_repeated_early_stop_makes_no_call():
    async def slow(task, a, b):
        await asyncio.sleep(0.02 if "baseline" in task else 0)
        return scripted(task, a, b)

    first, second = (
        bothways.compare(rows(candidate=500, baseline=100), judge=slow, early_stop=True) for _ in range(2)
    )
    assert (second.judge_calls, second.cases) == (0, first.cases)


def test_a_close_call_is_judged_to_the_end():
    report = bothways.compare(rows(candidate=50, baseline=50), judge=scripted, early_stop=True)
    assert (report.early_stop, report.pairs, report.gate.decision) == (None, 100, "inconclusive")


def test_an_early_stop_counts_unanswered_cases():
    made = rows(candidate=300) + [{"input": f"q{n}", "baseline": "a", "candidate": None} for n in range(400)]
    assert bothways.compare(made, judge=scripted, early_stop=True).gate.decision == "inconclusive"


def test_an_early_pass_does_not_carry_over_to_stricter_rules():
    assert bothways.compare(
        rows(candidate=560, flip_first=20, flip_second=20), judge=scripted, early_stop=True
    ).passed
    assert command.bothways("gate").exit_code == 0
    assert command.bothways("gate", "--set", "max_flip_rate=0.07").exit_code == 1


def test_an_early_stop_skips_no_failed_case():
    def judge(task, a, b):
        if "flip" in task:
            raise RuntimeError("down")
        return scripted(task, a, b)

    with pytest.raises(bothways.ServiceError):
        bothways.compare(rows(candidate=300, flip_first=100), judge=judge, early_stop=True)


@pytest.fixture
def trusted():
    """A judge with a recent run of few flips."""
    with judge_server(scripted) as server:
        bothways.compare(
            [row | {"input": f"Earlier {row['input']}"} for row in rows(candidate=50)], judge="openai:a"
        )
        yield server


def test_a_sampled_swap_keeps_single_order_verdicts_apart(trusted):
    report = bothways.compare(rows(candidate=240, baseline=60), judge="openai:a", swap_sample=100)
    assert (report.passed, report.pairs, report.wins + report.losses, report.judge_calls) == (
        True,
        100,
        100,
        400,
    )
    assert report.single_order.candidate + report.wins == 240
    assert 60 < sum(a.startswith("new") for _, a, _ in trusted.shown[-200:]) < 140


@pytest.mark.parametrize(
    ("judge", "counts", "why"),
    [
        ("openai:changed", {"candidate": 200}, "no run"),
        ("openai:a", {"candidate": 120, "flip_first": 80}, "did not pass"),
        ("openai:a", {"candidate": 100, "baseline": 100}, "did not settle"),
    ],
)
def test_a_sampled_swap_falls_back_to_the_full_one(trusted, judge, counts, why):
    report = bothways.compare(rows(**counts), judge=judge, swap_sample=60)
    assert (report.pairs, report.single_order, report.judge_calls) == (200, None, 400)
    assert why in " ".join(report.notes)


def test_recent_flips_forbid_a_sampled_swap(trusted):
    bothways.compare(rows(flip_first=6, flip_second=6, candidate=88), judge="openai:a")
    report = bothways.compare(rows(candidate=200), judge="openai:a", swap_sample=60)
    assert "recently flipped" in " ".join(report.notes)


def shard(part, made, *arguments):
    source = write_rows(random.Random(part).sample(made, len(made)))
    options = ("--shard", f"{part}/3", "--out", f"parts/{part}", "--set", f"home=machine{part}")
    return command.bothways("run", source, "--judge", "openai:any", *options, *arguments)


def test_merged_shards_equal_the_whole_run():
    made = rows(candidate=50, baseline=20, flip_first=5, invalid=2, identical=3)
    made += [
        {"input": "q", "baseline": "a", "candidate": None},
        made[0] | {"id": "again", "candidate": "new again"},
    ]
    with judge_server(scripted) as server:
        assert [shard(part, made).exit_code for part in (1, 2, 3)] == [0, 0, 0]
        assert (len(server.requests), list(Path().rglob("bias_report.json"))) == (156, [])
        merged = command.bothways("merge", "parts")
        whole = bothways.compare(made, judge="openai:any", cache=False)
        assert bothways.compare(made, judge="openai:any").judge_calls == 0
    assert (merged.exit_code, whole.passed) == (0, True)
    assert figures_of(command.saved_report()) == figures_of(whole)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (lambda made: None, "each of 1 to 3"),
        (lambda made: shard(3, made[1:]), "its pairs"),
        (lambda made: shard(3, [*made, {"input": "q", "baseline": "a", "candidate": None}]), "unanswered"),
        (lambda made: shard(3, made, "--policy", "review"), "its rules"),
    ],
)
def test_shards_that_do_not_make_a_whole_are_refused(last, message):
    made = rows(candidate=60)
    with judge_server(scripted):
        shard(1, made), shard(2, made), last(made)
    result = command.bothways("merge", "parts")
    assert result.exit_code == 2
    assert message in result.output
    assert command.bothways("gate", "--set", "home=machine1").exit_code == 2


@pytest.mark.parametrize("fault", [("--retries", 0), ("--set", "misspelt=1"), ("--no-such-flag",)])
def test_yesterdays_shards_do_not_stand_in_for_one_that_failed(fault):
    with judge_server(scripted) as server:
        assert [shard(part, rows(candidate=60)).exit_code for part in (1, 2, 3)] == [0, 0, 0]
        server.faults.inject("503", share=1)
        assert shard(2, rows(baseline=60), *fault).exit_code in (2, 3)
    result = command.bothways("merge", "parts")
    assert result.exit_code == 2
    assert "shard-2-of-3.db did not finish" in result.output


def test_merged_shards_of_a_judge_that_always_ties_do_not_pass():
    with judge_server(lambda task, a, b: "TIE"):
        assert [shard(part, rows(tie=90)).exit_code for part in (1, 2, 3)] == [0, 0, 0]
    assert command.bothways("merge", "parts").exit_code == 1
    assert command.saved_report()["controls"]["found"] == 0


@pytest.mark.parametrize("schedule", [{"early_stop": True}, {"swap_sample": 100}], ids=str)
def test_fewer_calls_do_not_let_a_lost_category_through(trusted, schedule):
    made = rows(candidate=600, baseline=28)
    made = [row | {"category": "refunds" if "(baseline" in row["input"] else "other"} for row in made]
    assert bothways.compare(made, judge="recorded").gate.decision == "fail"
    assert not bothways.compare(made, judge="openai:a", **schedule).passed


@pytest.fixture(params=["openai:any", "anthropic:any"])
def batched(request):
    """The stand-in, and a function that runs the same --batch command once more."""
    write_rows(rows(candidate=50, baseline=10))
    with judge_server(scripted) as server:
        yield (
            server,
            lambda *more: command.bothways("run", "pairs.jsonl", "--judge", request.param, "--batch", *more),
        )


def sizes(server):
    return [len(batch.requests) for batch in server.batches.created]


def test_a_batch_is_submitted_once_and_collected_later(batched):
    server, run = batched
    assert [run().exit_code, run().exit_code] == [3, 3]
    server.batches.finish()
    assert run().exit_code == 0
    report = command.saved_report()
    assert (report["wins"], report["losses"], report["judge_calls"], report["usage"]["reused"]) == (
        50,
        10,
        120,
        0,
    )
    assert (run().exit_code, sizes(server)) == (0, [120])


def test_only_failed_and_expired_requests_are_submitted_again(batched):
    server, run = batched
    run()
    server.batches.finish(failed=3, expired=4)
    assert run().exit_code == 3
    server.batches.finish()
    assert (run().exit_code, sizes(server), command.saved_report()["wins"]) == (0, [120, 7], 50)


def test_a_lost_answer_to_the_submit_does_not_submit_twice(batched):
    server, run = batched
    server.batches.lose_answers = 1
    assert [run().exit_code, run().exit_code] == [3, 3]
    server.batches.finish()
    assert (run().exit_code, sizes(server)) == (0, [120])


def test_a_batch_that_failed_whole_says_why_and_can_be_sent_again(batched):
    server, run = batched
    run()
    server.batches.finish(rejected="too many tokens queued")
    assert "too many tokens queued" in run().output
    run()
    assert sizes(server) == [120, 120]


def test_a_batch_keeps_to_max_calls(batched):
    server, run = batched
    assert (run("--max-calls", 30).exit_code, sizes(server)) == (3, [30])


def test_a_pair_that_a_batch_could_not_take_is_not_batched_again(batched):
    server, run = batched
    write_rows([*rows(candidate=60), {"input": "q", "baseline": "x" * 30_000, "candidate": "y"}])
    server.context = 20_000
    run()
    server.batches.finish()
    assert ([run().exit_code, run().exit_code], sizes(server)) == ([0, 0], [122])
    # A provider forgets old batches.
    with closing(sqlite3.connect(".bothways/store.db")) as db, db:
        db.execute("UPDATE batches SET id = 'forgotten' WHERE id IS NOT NULL")
    assert run().exit_code == 0
