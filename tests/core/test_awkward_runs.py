"""Failed calls among the outputs, clashing names, and the state that one run leaves for the next."""

import json

import pytest

import bothways
from tests.core.helpers import PASSING, run
from tests.support import command
from tests.support.command import saved_report
from tests.support.judge_server import as_json, judge_server
from tests.support.pairs import rows, scripted

COMPLETION = {"model": "gpt-4o", "choices": [{"message": {"role": "assistant", "content": "Yes"}}]}
MESSAGE = {
    "type": "message",
    "role": "assistant",
    "model": "claude-x",
    "content": [{"type": "text", "text": "Yes"}],
}


def against(baseline, candidate):
    return [{"input": f"Question {n}", "baseline": baseline, "candidate": candidate} for n in range(60)]


@pytest.mark.parametrize(
    "failure",
    [
        {"object": "response", "status": "failed", "error": {"code": "server_error"}, "output": []},
        {"error": {"message": "Rate limit reached", "type": "rate_limit_error"}},
        {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
        {"error": {"code": 429, "message": "Quota", "status": "RESOURCE_EXHAUSTED"}},
        {"error": "API error 500", "tokenUsage": {"total": 0}},
    ],
)
@pytest.mark.parametrize("form", [dict, json.dumps])
def test_an_apis_error_is_a_failed_output(failure, form):
    with pytest.raises(bothways.InputError, match="60 baseline_error"):
        bothways.compare(against(form(failure), "Wrong"), judge=scripted)
    assert bothways.compare(against("Right", form(failure)), judge=scripted).unanswered == 60


def test_an_apps_own_error_is_an_answer():
    assert (
        bothways.compare(against({"error": "Not found"}, {"error": "Not found"}), judge=scripted).identical
        == 60
    )


@pytest.mark.parametrize(
    "wrapped",
    [
        [COMPLETION],
        {"custom_id": "1", "response": {"status_code": 200, "body": COMPLETION}},
        {"custom_id": "1", "result": {"type": "succeeded", "message": MESSAGE}},
    ],
)
def test_a_wrapped_response_gives_its_answer(wrapped):
    assert bothways.compare(against(wrapped, COMPLETION), judge=scripted).identical == 60


def test_a_run_follows_one_in_which_every_output_failed():
    with judge_server():
        assert run("--judge", "openai:any", made=against("Yes", None)).exit_code == 1
    assert run().exit_code == 0


def test_a_column_of_the_users_keeps_its_values_under_one_of_our_names():
    report = bothways.compare(
        [row | {"outcome": "refund", "side": "left"} for row in PASSING], judge=scripted
    )
    row = next(report.rows())
    assert (row["outcome"], row["own_outcome"], row["own_side"]) == ("candidate", "refund", "left")


def test_a_refused_command_does_not_push_the_last_real_run_out_of_the_store():
    run()
    real = saved_report()["run"]
    assert run("--set", "max_pairs=5").exit_code == 2
    assert command.bothways("prune", "--keep", 1, "--yes").exit_code == 0
    assert (command.bothways("gate", real).exit_code, command.bothways("gate").exit_code) == (0, 3)


def test_a_404_for_one_pair_makes_only_that_pair_invalid():
    def judge(task, a, b):
        refusal = as_json({"error": {"message": "No endpoints found"}}, 404)
        return refusal if task.startswith("Question 7 ") else scripted(task, a, b)

    with judge_server(judge):
        report = bothways.compare(PASSING, judge="openai:any")
    assert (report.outcomes["invalid"], report.passed) == (1, True)


def test_recorded_verdicts_are_not_advised_to_repeat():
    run(made=rows(candidate=20, baseline=20, flip_first=20))
    gate = saved_report()["gate"]
    assert (gate["decision"], "--repeats" in gate["next_step"]) == ("judge_unreliable", False)


def test_a_link_needs_its_platform():
    result = command.bothways("run", "https://127.0.0.1:9/project/x", "--judge", "openai:any")
    assert (result.exit_code, "langfuse:https://" in result.output) == (2, True)


def test_pruning_spares_the_verdicts_of_an_unfinished_run():
    with judge_server(scripted) as server:
        run("--judge", "openai:any", "--max-calls", 40, made=rows(candidate=60))
        run()
        assert command.bothways("prune", "--keep", 1, "--yes").exit_code == 0
        run("--judge", "openai:any", "--set", "controls=false", made=rows(candidate=60))
        assert len(server.requests) == 120


def test_pruning_spares_a_run_whose_sheet_is_out():
    run()
    reviewed = saved_report()["run"]
    assert command.bothways("review", "--sample", 5, "--export", "sheet.csv").exit_code == 0
    run()
    assert command.bothways("prune", "--keep", 1, "--yes").exit_code == 0
    assert command.bothways("gate", reviewed).exit_code == 0
