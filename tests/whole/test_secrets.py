import subprocess
from pathlib import Path

import pytest
from aiohttp import web

from tests.support.command import bothways
from tests.support.judge_server import KEY, judge_server
from tests.support.pairs import rows, scripted, write_rows

JUDGES = ["openai:any", "anthropic:any"]


def run(judge, *arguments):
    formats = ("--format", "markdown", "--format", "junit", "--format", "csv")
    return bothways(
        "run", write_rows(rows(candidate=3)), "--judge", judge, "--retries", 0, *formats, *arguments
    )


def everything_written(*results):
    files = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    return files + "".join(result.output for result in results).encode()


@pytest.mark.parametrize("judge", JUDGES)
def test_no_key_is_stored_or_printed(judge):
    with judge_server(scripted) as server:
        results = [run(judge)]
        for status in (200, 400, 401, 500):
            server.decide = lambda task, a, b, status=status: web.Response(
                status=status, text=f"Bad key {KEY}."
            )
            results.append(run(judge, "--no-cache", "--out", status))
    assert [result.exit_code for result in results] == [1, 3, 2, 2, 3]
    assert "Bad key [redacted]" in results[3].output
    assert KEY.encode() not in everything_written(*results)


def test_credentials_in_the_base_url_are_not_stored(monkeypatch):
    with judge_server(scripted) as server:
        url = server.environment["OPENAI_BASE_URL"].replace("://", "://me:pass-word-1@")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}?key=query-secret-2")
        written = everything_written(run("openai:any"))
    assert b"Traceback" not in written
    assert b"pass-word-1" not in written
    assert b"query-secret-2" not in written


@pytest.mark.parametrize("judge", JUDGES)
def test_a_redirect_is_not_followed(judge):
    with judge_server() as elsewhere:
        target = f"{elsewhere.environment['OPENAI_BASE_URL']}/chat/completions"
        with judge_server(lambda task, a, b: web.Response(status=307, headers={"Location": target})):
            result = run(judge)
    assert result.exit_code in (2, 3)
    assert "redirect" in result.output
    assert not elsewhere.requests


def test_the_store_ignores_itself_in_git():
    subprocess.run(["git", "init", "--quiet"], check=True)
    run("recorded")
    assert Path(".bothways/store.db").exists()
    assert ".bothways" not in subprocess.check_output(["git", "status", "--porcelain", "-uall"], text=True)


def test_a_key_that_a_reply_echoes_is_not_stored():
    with judge_server(lambda task, a, b: f"You sent {KEY}"):
        result = run("openai:any")
    assert "You sent [redacted]" in result.output
    assert KEY.encode() not in everything_written(result)


def test_a_key_among_the_judge_parameters_is_refused_unseen():
    result = run("openai:any", "--set", "judge_params.extra_headers.X-Api-Key=hunter-two-2")
    assert result.exit_code == 2
    assert b"hunter-two-2" not in everything_written(result)


def test_a_token_in_the_base_urls_path_is_neither_stored_nor_printed(monkeypatch):
    with judge_server(scripted) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/path-t0ken-3/v1")
        results = [run("openai:any")]
        for status in (200, 404, 413, 500):
            server.decide = lambda *texts, status=status: web.Response(status=status, text="At /path-t0ken-3")
            results.append(run("openai:any", "--no-cache", "--out", status))
    assert [result.exit_code for result in results] == [1, 3, 2, 1, 3]
    assert b"path-t0ken-3" not in everything_written(*results)
