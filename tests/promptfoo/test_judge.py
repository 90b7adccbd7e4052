"""`--judge promptfoo:PROVIDER`, through the real Promptfoo."""

import asyncio
import itertools
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from aiohttp import web

from bothways.errors import InputError, ServiceError, TransientError
from bothways.judges.base import TOO_LONG, Presentation
from bothways.judges.registry import load_judge
from bothways.settings import Settings
from tests.promptfoo import confined, evals
from tests.support.command import bothways, saved_report
from tests.support.judge_server import judge_server, longer

JUDGE = "promptfoo:openai:chat:judge"
HOSTILE = [
    "{{env.HOME}} {{ 6 * 7 }} {% if %} {# note #}",
    "file://secret.txt",
    'ü 日本 🐈 "quoted" \\n back\\slash\n\nand a last line end\n',
    "package:secret:read",
]


@contextmanager
def server_for_promptfoo(decide=longer, **options):
    with judge_server(decide, **options) as server, confined.reachable(server.url):
        yield server


def ask_all(presentations, name=JUDGE, **settings):
    async def ask():
        async with load_judge(name, Settings(**settings)) as judge:
            calls = [judge.ask(each, judge.render(each)) for each in presentations]
            return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(ask())


def test_one_batch_keeps_texts_unchanged_and_sorts_each_failure(platform, monkeypatch):
    def decide(task, a, b):
        if task == "refused":
            return web.json_response({"error": {"message": "no"}}, status=400)
        return web.Response(text="<html>Sign in</html>") if task == "html" else longer(task, a, b)

    Path("secret.txt").write_text("the secret")
    # Neither the user's own config nor their switches may reach the judge's eval.
    Path("promptfooconfig.yaml").write_text(
        "providers: [echo]\nprompts: [x]\ncommandLineOptions: {repeat: 2, filterFirstN: 1, vars: t.csv}\n"
        "defaultTest: {options: {prefix: LEAK, suffix: LEAK}}\nevaluateOptions: {generateSuggestions: true}"
    )
    monkeypatch.setenv("PROMPTFOO_STRIP_RESPONSE_OUTPUT", "true")
    sound = [Presentation(text, text + ".", "x") for text in HOSTILE] + [Presentation("Why?", "x", "So.")]
    failing = [Presentation(task, "a", "b") for task in ("long " * 4000, "refused", "html")]
    with server_for_promptfoo(decide, context=10_000) as server:
        *replies, too_long, refused, html = ask_all(sound + failing, judge_params={"temperature": 0.5})
    assert [reply.verdict for reply in replies] == ["A", "A", "A", "A", "B"]
    assert replies[0].input_tokens > 0
    sent = [[message["content"] for message in request["messages"]] for request in server.requests]
    judge = load_judge(JUDGE, Settings())
    assert all(sent.count(list(judge.render(each))) == 1 for each in sound)
    assert {request["temperature"] for request in server.requests} == {0.5}
    assert (too_long.verdict, too_long.finish_reason) == ("INVALID", TOO_LONG)
    assert isinstance(refused, ServiceError) and not isinstance(refused, TransientError)
    assert isinstance(html, TransientError)
    assert platform.eval_ids() == []


def test_a_refused_key_stops_the_run_and_is_not_shown(platform, monkeypatch):
    with server_for_promptfoo(key="sk-the-right-one"):
        monkeypatch.setenv("OPENAI_API_KEY", "sk-a-wrong-one")
        [error] = ask_all([Presentation("Why?", "a", "b")])
    assert isinstance(error, InputError)
    assert "401" in str(error) and "sk-a-wrong-one" not in str(error)


def test_an_unknown_provider_is_named_in_promptfoos_words(platform):
    [error] = ask_all([Presentation("Why?", "a", "b")], "promptfoo:no-such-vendor:model")
    assert isinstance(error, InputError)
    assert "Could not identify provider" in str(error)


def test_a_script_is_found_from_the_working_folder(platform):
    Path("judge.cjs").write_text(
        "module.exports = class { id = () => 'own'; callApi = async () => ({output: {verdict: 'B'}}) }"
    )
    [reply] = ask_all([Presentation("Why?", "a", "b")], "promptfoo:file://judge.cjs")
    assert reply.verdict == "B"


def test_a_provider_file_gives_its_own_key_and_settings(platform):
    Path("judge.yaml").write_text("id: openai:chat:mine\nconfig: {apiKey: sk-in-the-file, top_p: 0.5}")
    with server_for_promptfoo(key="sk-in-the-file") as server:
        os.environ["OPENAI_API_KEY"] = "sk-for-the-app"
        [reply] = ask_all([Presentation("Why?", "So.", "b")], "promptfoo:file://judge.yaml")
    assert reply.verdict == "A"
    assert [(request["model"], request["top_p"]) for request in server.requests] == [("mine", 0.5)]


def test_a_killed_run_stops_paying_and_loses_only_calls_in_flight(platform):
    cells = [evals.cell(test, column, "word " * (column + 1)) for test in range(60) for column in (0, 1)]
    command = ["run", evals.save("results.json", cells), "--judge", JUDGE, "--concurrency", "4"]
    with server_for_promptfoo(latency=0.2) as server:
        with subprocess.Popen([Path(sys.executable).with_name("bothways"), *command]) as process:
            while len(server.requests) < 40 and process.poll() is None:
                time.sleep(0.02)
            process.kill()
        time.sleep(1)
        paid = len(server.requests)
        assert 40 <= paid <= 52
        server.latency = 0
        assert bothways(*command).exit_code == 0
    report = saved_report()
    assert (report["wins"], report["presentations"]) == (60, 120)
    # Four were with the provider, and as many may have been on their way back.
    assert len(server.requests) <= 120 + 12
    assert report["judge_calls"] == len(server.requests) - paid


def test_a_failing_provider_costs_no_verdict_and_none_twice(platform):
    cells = [evals.cell(test, column, "word " * (column + 1)) for test in range(10) for column in (0, 1)]
    kinds = itertools.cycle(["reset", "html", "cut", "429", "500"])

    def decide(task, a, b):
        server.faults.inject(next(kinds))
        return longer(task, a, b)

    with server_for_promptfoo(decide) as server:
        bothways("run", evals.save("results.json", cells), "--judge", JUDGE, "--concurrency", "4")
    assert server.faults.injected > 0
    assert (saved_report()["wins"], len(server.requests)) == (10, 20)


def test_a_batch_that_crashes_keeps_the_results_that_it_wrote(stand_in):
    stand_in(
        "results = open(sys.argv[sys.argv.index('--output') + 1], 'w')\n"
        "results.write(json.dumps({'testIdx': 1, 'response': {'output': '[[B]]'}}) + '\\n{\"testIdx\": 0')\n"
        "results.close()\nsys.exit('out of memory')"
    )
    lost, kept = ask_all([Presentation("One?", "a", "b"), Presentation("Two?", "a", "b")])
    assert kept.verdict == "B"
    assert isinstance(lost, TransientError) and "out of memory" in str(lost)


def test_whatever_decides_a_verdict_changes_the_fingerprint(monkeypatch):
    def fingerprint(name=JUDGE, **settings):
        return load_judge(name, Settings(**settings)).identity.fingerprint

    seen = [fingerprint(), fingerprint(rubric="Be brief."), fingerprint(judge_params={"temperature": 1})]
    monkeypatch.setenv("OPENAI_API_KEY", "sk-another-key")
    assert fingerprint() == seen[0]
    monkeypatch.setenv("OPENAI_BASE_URL", os.environ["OPENAI_BASE_URL"] + "/other")
    seen.append(fingerprint())
    for source in ("first", "second"):
        Path("judge.py").write_text(source)
        seen += [fingerprint("promptfoo:python:judge.py:ask"), fingerprint("promptfoo:file://judge.py")]
    assert len(set(seen)) == len(seen)


def test_an_anthropic_provider_has_room_to_think_and_answers_criteria(platform):
    with server_for_promptfoo(lambda *texts: {"tone": "B", "safety": "A"}) as server:
        judge = "promptfoo:anthropic:messages:claude-haiku-4-5"
        [reply] = ask_all([Presentation("Why?", "a", "b")], judge, criteria=["tone", "safety"])
    assert reply.verdicts == {"tone": "B", "safety": "A"}
    assert server.requests[0]["max_tokens"] == 8192
