"""Whole runs against a provider that rejects, filters, empties or cuts its calls."""

import pytest

from tests.support.command import bothways, saved_report
from tests.support.judge_server import AnthropicWire, OpenAIWire, as_json
from tests.support.pairs import rows, scripted, write_rows


def run(*more, judge="openai:m", pairs=None):
    return bothways("run", write_rows(pairs or rows(candidate=60)), "--judge", judge, "--retries", 0, *more)


def but_for_one(answer):
    return lambda task, a, b: answer() if task.startswith("Question 7 ") else scripted(task, a, b)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda: as_json({"error": {"code": "cyber_policy"}}, 400), "cyber_policy"),
        (lambda: as_json({"error": {"message": "Blocked by the firewall"}}, 403), "firewall"),
        (
            lambda: {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]},
            "PROHIBITED_CONTENT",
        ),
    ],
)
def test_one_refused_pair_is_invalid_with_its_cause_in_every_run(server, answer, cause):
    server.decide = but_for_one(answer)
    for _ in range(2):
        assert run().exit_code == 0
        assert saved_report()["outcomes"]["invalid"] == 1
        assert cause in str(saved_report())


@pytest.mark.parametrize(
    ("judge", "outage", "status"),
    [
        ("openai:m", OpenAIWire.answer("m", None) | {"usage": None}, 3),
        ("openai:m", OpenAIWire.answer("m", ""), 1),
        ("anthropic:m", AnthropicWire.answer("m", "{") | {"stop_reason": "schema_enforcement_failed"}, 1),
    ],
)
def test_nothing_of_an_outage_is_kept(server, judge, outage, status):
    server.decide = lambda *texts: outage
    assert run(judge=judge).exit_code == status
    server.decide = scripted
    assert run(judge=judge).exit_code == 0
    assert saved_report()["judge_calls"] == 120


def test_refusals_of_every_call_are_named(server):
    details = {"type": "refusal", "category": "reasoning_extraction"}
    server.decide = lambda *texts: (
        AnthropicWire.answer("m", "") | {"stop_reason": "refusal", "stop_details": details}
    )
    output = " ".join(run(judge="anthropic:m").output.split())
    assert "reasoning_extraction" in output
    assert "harpen" not in output


def test_tasks_that_the_server_cuts_do_not_pass(server):
    server.decide = lambda *texts: OpenAIWire.answer("m", "[[A]]" if texts[1][0] == "n" else "[[B]]", 2051)
    result = run(pairs=[row | {"input": row["input"] + " word" * 5000} for row in rows(candidate=60)])
    assert (result.exit_code, saved_report()["outcomes"]["invalid"]) == (1, 60)
    assert "context" in result.output


def test_cache_writes_count_toward_max_cost(server):
    def written(task, a, b):
        body = OpenAIWire.answer("m", f"[[{scripted(task, a, b)}]]", tokens_in=10_000)
        body["usage"]["prompt_tokens_details"]["cache_write_tokens"] = 10_000
        return body

    server.decide = written
    pairs = [row | {"input": "word " * 8000 + row["input"]} for row in rows(candidate=60)]
    assert run("--max-cost", 0.1, judge="openai:gpt-6-luna", pairs=pairs).exit_code == 3
    assert 0.09 < len(server.requests) * 10_000 * 0.125e-6 <= 0.1


def test_a_batch_over_the_queues_limit_ends_in_a_decision(server):
    server.decide, server.batches.queue_limit = scripted, 20_000
    statuses = []
    while 0 not in statuses and len(statuses) < 8:
        statuses.append(run("--batch").exit_code)
        server.batches.finish()
    assert statuses[-1] == 0
    assert (len(server.shown), server.requests) == (120, [])


def test_a_pair_that_a_batch_rejects_holds_up_no_run(server):
    respond = server.respond
    server.decide = scripted
    server.respond = lambda wire, body: (
        (400, {"error": {"message": "Content Exists Risk"}})
        if "Question 7 " in str(body)
        else respond(wire, body)
    )
    assert run("--batch").exit_code == 3
    server.batches.finish()
    assert run("--batch").exit_code == 0
    assert saved_report()["outcomes"]["invalid"] == 1
