"""Past a limit, bothways refuses within a cap on memory and processor time."""

import json
import os
import resource
from pathlib import Path

import pytest

from bothways.limits import MAX_NESTING, MAX_REPLY_BYTES, MAX_TEXT_CHARACTERS
from tests.support.command import spawn
from tests.support.judge_server import judge_server
from tests.support.pairs import rows, write_rows

MEGABYTES, SECONDS = 600, 20


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEGABYTES * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS,) * 2)

    with spawn("run", *arguments, preexec_fn=cap, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}) as process:
        output = process.communicate()[0]
    assert "Traceback" not in output
    return process.returncode, output


def row_with(candidate):
    return f'{{"input": "q", "baseline": "a", "candidate": {candidate}}}\n'


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: row_with(json.dumps("x" * (MAX_TEXT_CHARACTERS + 1))), "over the limit"),
        (lambda: row_with(json.dumps("x" * 100_000_000)), "characters"),
        (lambda: row_with("[" * (MAX_NESTING + 2) + "]" * (MAX_NESTING + 2)), "nest"),
        (lambda: row_with("[" * 1_000_000 + "]" * 1_000_000), "nest"),
    ],
    ids=["long output", "100 MB row", "deep output", "a million levels"],
)
def test_input_past_a_limit(content, words):
    Path("pairs.jsonl").write_text(content())
    status, output = capped("pairs.jsonl", "--judge", "openai:any")
    Path("pairs.jsonl").unlink()
    assert status == 2
    assert "pairs.jsonl" in output
    assert words in output


def test_more_pairs_than_the_setting_allows():
    status, output = capped(write_rows(rows(tie=2001)), "--judge", "openai:any", "--set", "max_pairs=2000")
    assert status == 2
    assert "over 2,000 pairs" in output


def test_a_reply_past_the_limit_is_no_verdict():
    with judge_server(lambda task, a, b: "x" * MAX_REPLY_BYTES + "[[A]]") as server:
        status, output = capped(write_rows(rows(tie=1)), "--judge", "openai:any")
    assert (status, len(server.requests)) == (3, 2)
    assert f"{MAX_REPLY_BYTES:,} bytes" in output


def test_the_largest_output_allowed_is_judged_whole():
    text = "x" * MAX_TEXT_CHARACTERS
    with judge_server() as server:
        status, _ = capped(
            write_rows([{"input": "q", "baseline": "a", "candidate": text}]), "--judge", "openai:any"
        )
    assert status == 1
    assert ("q", "a", text) in server.shown
