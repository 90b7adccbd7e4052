"""After any fault, the next run ends with the figures of an undisturbed one."""

import json
import os
import random
import resource
import signal
import time
from pathlib import Path

import pytest

from bothways import compare
from bothways.platforms.contract import SAMPLES, assert_scores_match, prefers_longer
from tests.braintrust.harness import braintrust_platform
from tests.support.command import bothways, saved_report, spawn
from tests.support.faults import KINDS
from tests.support.judge_server import judge_server
from tests.support.pairs import figures_of, rows, scripted, write_rows

CONCURRENCY = 8
SOURCE_AND_JUDGE = ("run", "pairs.jsonl", "--judge", "openai:any")
RUN = (*SOURCE_AND_JUDGE, "--concurrency", CONCURRENCY)


def prepared(server, **counts):
    """The figures of an undisturbed run on a store of its own, and the calls it made."""
    write_rows(rows(**counts))
    assert bothways(*RUN, "--set", "home=undisturbed", "--out", "undisturbed").exit_code == 0
    calls = len(server.requests)
    server.requests.clear()
    return figures_of(saved_report("undisturbed")), calls


@pytest.fixture
def server():
    with judge_server(scripted) as server:
        yield server


def wait_for(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.001)


def assert_no_file_is_half_written():
    for path in Path("out").glob("[!.]*"):
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".html":
            assert text.rstrip().endswith("</html>")
        else:
            assert (
                len(
                    [json.loads(line) for line in text.splitlines()]
                    if path.suffix == ".jsonl"
                    else json.loads(text)
                )
                > 40
            )


@pytest.mark.parametrize("kind", KINDS)
def test_a_judge_that_fails_a_third_of_requests(server, kind):
    figures, calls = prepared(server, candidate=45, baseline=5, flip_first=2)
    server.faults.inject(kind)
    disturbed = bothways(
        *SOURCE_AND_JUDGE, "--concurrency", 64, "--retries", 1, "--timeout", 2 if kind == "hang" else 60
    )
    # A 429 is tried again for as long as other calls get through.
    assert disturbed.exit_code in ((0, 3) if kind == "429" else (3,))
    assert Path("out/bias_report.json").exists() == (disturbed.exit_code == 0)
    assert "Traceback" not in disturbed.output
    server.faults.heal()
    assert bothways(*RUN).exit_code == 0
    assert (figures_of(saved_report()), len(server.requests)) == (figures, calls)


def test_retries_alone_get_past_a_third_of_requests_failing(server):
    figures, _ = prepared(server, candidate=50)
    server.faults.inject("503")
    assert bothways(*SOURCE_AND_JUDGE, "--concurrency", 100, "--retries", 12).exit_code == 0
    assert figures_of(saved_report()) == figures


def test_killed_or_interrupted_while_judging(server):
    figures, calls = prepared(server, candidate=250, baseline=50)
    server.latency = 0.02
    rng, ends = random.Random(0), [signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
    for end in ends:
        point = len(server.requests) + rng.randint(1, 60)
        with spawn(*RUN) as process:
            wait_for(lambda point=point: len(server.requests) >= point, process)
            process.send_signal(end)
            output = process.communicate()[0]
        assert process.returncode == (130 if end == signal.SIGINT else -end)
        assert "Traceback" not in output
        assert bothways("gate").exit_code == 3
    assert bothways(*RUN).exit_code == 0
    assert figures_of(saved_report()) == figures
    assert len(server.requests) <= calls + len(ends) * CONCURRENCY


@pytest.mark.parametrize("draft", ["pairs.jsonl", "report.html"])
def test_killed_while_reporting(draft):
    arguments = ("run", write_rows(rows(candidate=3000)), "--judge", "recorded")
    with spawn(*arguments) as process:
        wait_for(lambda: list(Path("out").glob(f".{draft}.*")), process)
        process.kill()
    assert_no_file_is_half_written()
    for abandoned in Path("out").glob(".*"):
        os.utime(abandoned, (0, 0))
    assert bothways(*arguments).exit_code == 0
    assert saved_report()["wins"] == 3000
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "bias_report.json",
        "pairs.jsonl",
        "report.html",
    ]


@pytest.mark.parametrize("kilobytes", [8, 120, 600])
def test_a_full_disk(server, kilobytes):
    """A cap on file size stands in for it: the writes fail when opening, pulling and judging."""
    figures, calls = prepared(server, candidate=250, baseline=50)
    cap = (kilobytes * 1024,) * 2
    with spawn(*RUN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, cap)) as process:
        output = process.communicate()[0]
    assert process.returncode == 3
    assert "Traceback" not in output
    assert bothways(*RUN).exit_code == 0
    assert figures_of(saved_report()) == figures
    assert len(server.requests) <= calls + CONCURRENCY


def test_a_disk_that_fills_while_reporting():
    bothways("run", write_rows(rows(candidate=300)), "--judge", "recorded")
    with spawn(
        "report", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))
    ) as process:
        output = process.communicate()[0]
    assert (process.returncode, list(Path("out").iterdir())) == (3, [])
    assert "Cannot write" in output
    assert bothways("report").exit_code == 0


def test_two_processes_on_one_new_store(server):
    figures, calls = prepared(server, candidate=250, baseline=50)
    with spawn(*RUN, "--out", "one") as one, spawn(*RUN, "--out", "two") as two:
        outputs = one.communicate()[0], two.communicate()[0]
    assert (one.returncode, two.returncode) == (0, 0), outputs
    assert figures_of(saved_report("one")) == figures_of(saved_report("two")) == figures
    assert len(server.requests) == calls


@pytest.mark.parametrize("writes", [1, 2])
def test_killed_while_pushing_to_braintrust(monkeypatch, writes):
    with braintrust_platform(monkeypatch) as platform:
        report = compare(*platform.load(SAMPLES), judge=prefers_longer)
        calls = platform.server.calls
        calls.clear()
        with spawn("push") as process:
            wait_for(lambda: sum(call.is_write for call in calls) >= writes, process)
            process.kill()
        assert bothways("push").exit_code == 0
        assert_scores_match(platform, report)


def test_a_damaged_store_is_named_and_left_alone():
    Path(".bothways").mkdir()
    Path(".bothways/store.db").write_text("not a database, " * 100)
    result = bothways("run", write_rows(rows(tie=1)), "--judge", "recorded")
    assert result.exit_code == 2
    assert "store.db" in result.output
    assert Path(".bothways/store.db").read_text().startswith("not a database")
