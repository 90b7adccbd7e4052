import os

import pytest
from aiohttp import web

import bothways
from bothways import InputError, ServiceError
from bothways.platforms.contract import assert_scores_match, prefers_longer
from tests.langfuse.harness import langfuse_platform
from tests.langfuse.helpers import pulled, requests_to, samples
from tests.langfuse.server import V4_NEWER
from tests.langfuse.server.app import AUTHORIZATION, SECRET_KEY
from tests.langfuse.server.common import Refusal
from tests.support.command import bothways as command
from tests.support.faults import KINDS
from tests.support.loopback import serving


def values(outputs):
    return [output.value for output in outputs]


@pytest.mark.parametrize("kind", KINDS)
def test_a_third_of_requests_failing_changes_no_figure(platform, kind):
    sources = platform.load(samples(6))
    calm = bothways.compare(*sources, judge=prefers_longer, home="calm")
    platform.server.faults.inject(kind)
    report = bothways.compare(
        *sources, judge=prefers_longer, push=True, timeout=0.3 if kind == "hang" else 30
    )
    assert platform.server.faults.injected
    platform.server.faults.heal()
    assert (report.pairs_digest, report.win_rate) == (calm.pairs_digest, calm.win_rate)
    assert_scores_match(platform, report)


def test_a_server_that_is_down_is_exit_3(v4, monkeypatch):
    sources = v4.load(samples(1))
    v4.server.faults.inject("503", share=1)
    monkeypatch.setenv("BOTHWAYS_RETRIES", "1")
    assert command("run", *sources, "--judge", "openai:m").exit_code == 3


def test_empty_pages_with_a_cursor_are_followed(monkeypatch):
    with langfuse_platform(monkeypatch, V4_NEWER) as platform:
        _, candidate = platform.load(samples(101))
        assert len(pulled(candidate)) == 101
        assert requests_to(platform, "experiment-items") == 4


def test_oversized_pages_are_asked_for_in_parts(platform):
    outputs = [f"{n:03} " + "x" * (20_000 if 40 < n < 60 else 10) for n in range(130)]
    source = platform.experiment("big", platform.dataset([{"input": f"Q{n}"} for n in range(130)]), outputs)
    platform.server.max_reply_bytes = 150_000
    platform.server.requests.clear()
    assert sorted(values(pulled(source))) == outputs
    assert len(platform.server.requests) < 45


def test_one_row_over_the_servers_limit_is_a_service_error(v4):
    source = v4.experiment("big", v4.dataset([{"input": "Q"}]), ["x" * 9000])
    v4.server.max_reply_bytes = 5000
    with pytest.raises(ServiceError, match="413"):
        pulled(source)


def test_pages_too_slow_for_the_timeout_are_asked_for_in_parts(v4):
    _, candidate = v4.load(samples(80))
    v4.server.seconds_per_row = 0.007
    assert len(pulled(candidate, timeout=0.5)) == 80


def test_a_rate_limit_is_waited_out_with_full_pages(v4):
    _, candidate = v4.load(samples(101))
    v4.server.requests.clear()
    v4.server.rate = (4, 0.9)
    assert len(pulled(candidate, retries=1)) == 101
    assert v4.server.rate_limited == 1
    assert requests_to(v4, "experiment-items") == 3


@pytest.mark.parametrize(
    "odd", [None, [], {"data": None}, {"data": [7], "meta": {}}, {"data": [{"id": 1}], "meta": {}}]
)
@pytest.mark.parametrize("where", ["projects", "experiments", "experiment-items", "v3/scores", "ingestion"])
def test_an_odd_reply_is_a_service_error(v4, where, odd):
    sources = v4.load(samples(1))
    v4.server.after = lambda method, path, reply: odd if path == where else reply
    with pytest.raises(ServiceError, match="unexpected reply"):
        bothways.compare(*sources, judge=prefers_longer, push=True)


def test_pages_that_never_end_are_a_service_error(v4):
    _, candidate = v4.load(samples(1))
    loop = {"data": [], "meta": {"cursor": "WzAsIGZhbHNlXQ=="}}
    v4.server.after = lambda method, path, reply: loop if path == "experiment-items" else reply
    with pytest.raises(ServiceError, match="never end"):
        pulled(candidate)


def test_missing_and_wrong_keys_are_input_errors(v4, monkeypatch):
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk-lf-wrong-secret")
    with pytest.raises(InputError, match=r"401.*one region"):
        pulled("e")
    monkeypatch.delenv("LANGFUSE_SECRET_KEY")
    with pytest.raises(InputError, match="LANGFUSE_SECRET_KEY is not set"):
        pulled("e")


def test_no_key_reaches_an_error_a_report_or_the_store(v4, tmp_path):
    sources = v4.load(samples(2))
    bothways.compare(*sources, judge=prefers_longer, push=True, out="out")
    header = AUTHORIZATION

    def echo(method, path, reply):
        raise Refusal(400, f"bad: {header} {SECRET_KEY}")

    v4.server.after = echo
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for text in (command("push").output, written.decode("latin-1")):
        assert SECRET_KEY not in text
        assert header.removeprefix("Basic ") not in text


def test_keys_follow_no_redirect(v4, monkeypatch):
    async def moved(request):
        raise web.HTTPTemporaryRedirect(f"{target}{request.path}")

    target, app = os.environ["LANGFUSE_BASE_URL"], web.Application()
    app.router.add_get("/{path:.*}", moved)
    with serving(app) as url, pytest.raises(InputError, match="redirect"):
        monkeypatch.setenv("LANGFUSE_BASE_URL", url)
        pulled("e")
    assert v4.server.requests == []


def test_a_token_in_the_base_url_reaches_no_link_report_store_or_error(v4, monkeypatch, tmp_path):
    sources, token = v4.load(samples(2)), "gw7Hq2Lx9Zp4Tt8Vb3Nn6Mk1"

    gateway = web.Application()
    gateway.add_subapp(f"/{token}", v4.server.app())
    with serving(gateway) as url:
        monkeypatch.setenv("LANGFUSE_BASE_URL", f"{url}/{token}")
        bothways.compare(*sources, judge=prefers_longer, out="out")
        pushed = command("push")
        v4.server.faults.inject("503", share=1)
        monkeypatch.setenv("BOTHWAYS_RETRIES", "0")
        failed = command("push")
    assert (pushed.exit_code, failed.exit_code) == (0, 3)
    assert "/experiments/results" in pushed.output
    assert token not in pushed.output + failed.output
    assert not any(token.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
