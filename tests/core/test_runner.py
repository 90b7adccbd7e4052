"""The cache, retries, limits and budgets, against a loopback judge."""

import asyncio
import itertools
import json
import sqlite3
import time
from pathlib import Path

import pytest
from aiohttp import web

import bothways
from bothways.errors import TransientError
from tests.support import command
from tests.support.judge_server import judge_server
from tests.support.pairs import figures_of, rows, scripted, write_rows

ROWS = rows(candidate=40, baseline=15, flip_first=3, identical=2)
CALLS = 116


@pytest.fixture
def server():
    with judge_server(scripted) as server:
        yield server


def compare(made=ROWS, judge="openai:any", **settings):
    return bothways.compare(made, judge=judge, **settings)


def test_a_repeated_run_makes_no_call(server):
    first, second = compare(), compare()
    assert (first.judge_calls, second.judge_calls, len(server.requests)) == (CALLS, 0, CALLS)
    assert figures_of(first) == figures_of(second)


@pytest.mark.parametrize(
    "change",
    [{"judge": "openai:other"}, {"rubric": "Be kind."}, {"judge_params": {"seed": 1}}, {"cache": False}],
    ids=str,
)
def test_whatever_could_change_a_verdict_is_judged_afresh(server, change):
    compare()
    assert compare(**change).judge_calls == CALLS


def test_another_endpoint_is_judged_afresh(server):
    compare()
    with judge_server(scripted):
        assert compare().judge_calls == CALLS


def test_fresh_verdicts_replace_cached_ones_but_not_an_earlier_runs(server):
    first = compare()
    server.decide = lambda task, a, b: "A"
    compare(cache=False)
    assert compare().flip_rate == 1
    command.bothways("report", first.run)
    assert figures_of(command.saved_report()) == figures_of(first)


@pytest.mark.parametrize("cache", [True, False])
def test_equal_trials_share_their_calls(server, cache):
    server.latency = 0.01
    report = compare(rows(candidate=1) * 5, cache=cache)
    assert (report.cases, report.pairs, report.judge_calls) == (1, 5, 2)


def test_repeats_are_calls_of_their_own(server):
    report = compare(repeats=3)
    assert (report.pairs, report.presentations, report.judge_calls) == (58, 3 * CALLS, 3 * CALLS)


def test_concurrency_is_bounded_and_used(server):
    server.latency = 0.05
    compare(rows(candidate=10), concurrency=5)
    assert server.peak == 5


def test_what_was_served_and_spent_is_recorded(server):
    report = compare(price=(2, 10), out="out")
    usage = report.usage
    assert usage.cost == pytest.approx((2 * usage.input_tokens + 10 * usage.output_tokens) / 1e6)
    assert usage.cost > 0
    assert sum(report.judge.served_models.values()) == CALLS


def test_a_retry_waits_as_long_as_it_is_told(server):
    times = []

    def busy_once(task, a, b):
        times.append(time.monotonic())
        return web.Response(status=429, headers={"Retry-After": "1"}) if len(times) == 1 else "TIE"

    server.decide = busy_once
    report = compare(rows(tie=1), concurrency=1)
    assert times[1] - times[0] >= 1
    assert (report.judge_calls, report.usage.failed_attempts) == (2, 1)


@pytest.mark.parametrize("wrong", [{"key": "another"}, {"models": ["another"]}])
def test_a_bad_key_or_model_stops_the_run_at_once(server, wrong):
    vars(server).update(wrong)
    with pytest.raises(bothways.InputError):
        compare(rows(candidate=500))
    assert len(server.requests) <= 32


def test_a_judge_that_is_down_is_not_asked_about_every_pair(server):
    server.faults.inject("500", share=1)
    with pytest.raises(bothways.ServiceError, match="incomplete"):
        compare(rows(candidate=500), retries=0)
    assert server.faults.injected <= 32


def test_a_pair_too_long_for_the_judge_is_named_and_the_run_goes_on(server):
    server.context = 20_000
    report = compare([*ROWS, {"id": "huge", "input": "q", "baseline": "x" * 30_000, "candidate": "y"}])
    assert (report.too_long, report.outcomes["invalid"], report.pairs) == (["huge"], 1, 59)


def test_max_calls_stops_cleanly_and_the_next_run_continues(server):
    with pytest.raises(bothways.ServiceError, match="max-calls"):
        compare(max_calls=50)
    assert len(server.requests) == 50
    assert compare(max_calls=CALLS - 50).judge_calls == CALLS - 50


def test_max_cost_is_not_passed(server):
    whole = compare(price=(1, 1), home="elsewhere").usage.cost
    with pytest.raises(bothways.ServiceError, match="max-cost"):
        compare(price=(1, 1), max_cost=whole / 2)
    rest = compare(price=(1, 1)).usage.cost
    assert 0.4 * whole < whole - rest <= 0.5 * whole


def test_max_cost_needs_a_price(server):
    with pytest.raises(bothways.InputError, match="price"):
        compare(max_cost=1)
    assert not server.requests


def test_no_pair_is_lost_to_a_rate_limit(server):
    server.requests_per_minute = 3000
    report = compare(concurrency=64, retries=1)
    assert server.limited
    assert report.pairs == 58


def test_a_stated_rate_keeps_clear_of_429(server):
    server.requests_per_minute = 4000
    compare(concurrency=128, requests_per_minute=4000)
    assert not server.limited


def test_a_stated_token_rate_spaces_the_calls(server):
    server.requests_per_minute = 2000
    usage = compare(rows(candidate=1)).usage
    compare(
        concurrency=128, tokens_per_minute=2000 * (usage.input_tokens + usage.output_tokens) / usage.calls
    )
    assert not server.limited


def test_a_dry_run_estimates_and_leaves_no_trace(server):
    arguments = ("run", write_rows(ROWS), "--judge", "openai:gpt-4o")
    result = command.bothways(*arguments, "--dry-run")
    assert (result.exit_code, server.requests, Path("out").exists()) == (0, [], False)
    assert f"{CALLS} judge calls" in result.output
    assert "costs about $" in result.output
    assert "no run" in command.bothways("runs").output
    command.bothways(*arguments)
    assert "At most 0 judge calls" in command.bothways(*arguments, "--dry-run").output
    assert Path("out/bias_report.json").exists()


def test_bad_input_in_the_last_row_costs_no_call(server):
    result = command.bothways(
        "run", write_rows([*ROWS, ROWS[0] | {"label": "maybe"}]), "--judge", "openai:any"
    )
    assert (result.exit_code, server.requests) == (2, [])
    assert "pairs.jsonl" in result.output
    assert "61" in result.output


def test_rules_are_saved_before_the_first_call(server):
    saved = []

    def peek(task, a, b):
        with sqlite3.connect(".bothways/store.db") as db:
            saved.append(json.loads(db.execute("SELECT plan FROM runs").fetchone()[0])["rules"]["policy"])
        db.close()
        return "TIE"

    server.decide = peek
    compare(rows(tie=1), policy="review")
    assert saved == ["review", "review"]


def on_topic(task, a, b):
    """Ties unless an output answers another question."""
    fits = [text.split()[-1] == task.split()[1] for text in (a, b)]
    return "TIE" if fits[0] == fits[1] else "A" if fits[0] else "B"


@pytest.mark.parametrize(
    ("judge", "found", "decision"), [(on_topic, 12, "pass"), (lambda task, a, b: "TIE", 0, "inconclusive")]
)
def test_controls_tell_honest_ties_from_a_judge_that_always_ties(judge, found, decision):
    report = compare(rows(tie=60), judge=judge)
    assert (report.controls.found, report.gate.decision) == (found, decision)
    assert (report.pairs, report.ties, report.picks, report.win_rate) == (60, 60, 0, 0.5)


def test_a_judge_that_picks_sides_gets_no_controls():
    assert compare(judge=scripted).controls is None


def test_a_failing_judge_function_is_no_verdict():
    count = itertools.count()

    def judge(task, a, b):
        if next(count) == 3:
            raise KeyError("oops")
        return "A"

    with pytest.raises(bothways.ServiceError, match="oops"):
        compare(judge=judge)


def test_an_interrupted_run_without_the_cache_continues_and_a_finished_one_does_not(server):
    compare()
    with pytest.raises(bothways.ServiceError):
        compare(cache=False, max_calls=100)
    assert [compare(cache=False).judge_calls for _ in range(2)] == [CALLS - 100, CALLS]


def test_a_few_picks_do_not_switch_the_controls_off():
    def judge(task, a, b):
        return scripted(task, a, b) if {a[:3], b[:3]} == {"old", "new"} else "TIE"

    report = compare(rows(tie=200, candidate=12), judge=judge)
    assert (report.controls.found, report.gate.decision) == (0, "inconclusive")


def rejection():
    return web.json_response({"error": {"message": "Content Exists Risk"}}, status=400)


@pytest.mark.parametrize(("rejected", "decision"), [(1, "pass"), (20, "judge_unreliable")])
def test_pairs_that_a_filter_rejects_are_invalid_even_if_they_come_first(server, rejected, decision):
    server.decide = lambda task, a, b: rejection() if "(tie" in task else "A" if "new" in a else "B"
    for _ in range(2):
        report = compare(rows(tie=rejected, candidate=59), concurrency=2)
        assert (report.outcomes["invalid"], report.wins, report.gate.decision) == (rejected, 59, decision)
        assert "Content Exists Risk" in report.invalid_reply
    server.decide = scripted
    assert compare(rows(tie=rejected, candidate=59)).judge_calls == 2 * rejected


@pytest.mark.parametrize("pairs", [1, 500])
def test_a_rejection_of_every_pair_is_bad_input(server, pairs):
    server.decide = lambda task, a, b: rejection()
    with pytest.raises(bothways.InputError, match="Content Exists Risk"):
        compare(rows(candidate=pairs), concurrency=4)
    assert len(server.requests) <= 64


def test_a_passing_rejection_costs_no_pair(server):
    count = itertools.count()
    server.decide = lambda task, a, b: rejection() if next(count) == 30 else scripted(task, a, b)
    assert compare().outcomes["invalid"] == 0


def test_timeouts_lower_the_concurrency():
    """The judge serves one call at a time, and a long queue times out."""
    waiting, queues = set(), []

    async def judge(task, a, b):
        waiting.add((task, a))
        queues.append(queue := len(waiting))
        await asyncio.sleep(0.001)
        waiting.remove((task, a))
        if queue > 2:
            raise TransientError("No answer in time.", timed_out=True)
        return "A"

    assert compare(rows(candidate=8), judge=judge).pairs == 8
    assert max(queues[:16]) == 16
    assert max(queues[16:]) <= 7


def test_equal_pairs_far_apart_share_their_calls(server):
    """Requests are looked up many at a time, before the verdicts of their equals have arrived."""
    distinct = rows(candidate=45)
    bothways.compare(distinct * 4, judge="openai:any", concurrency=50)
    assert len(server.requests) == 2 * len(distinct)
