"""What the HTTP client does by itself, whichever service it speaks to."""

import asyncio
import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web

from bothways.errors import InputError, TransientError
from bothways.http import JsonClient, OversizedError
from tests.support.loopback import serving
from tests.support.proxy import tunnelled

MAX_BYTES = 100_000


@pytest.fixture
def service(monkeypatch):
    """Its address, and the method, path, client's port and body of each request."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    seen = []

    async def answer(request):
        port = request.transport.get_extra_info("peername")[1]
        seen.append((request.method, request.path_qs, port, await request.read()))
        if request.path == "/drop":
            request.transport.abort()
        if request.path == "/hang":
            await asyncio.sleep(60)
        body = b"[" + b" " * int(request.query.get("spaces", 0)) + b"]"
        return web.Response(body=gzip.compress(body), headers={"Content-Encoding": "gzip"})

    app = web.Application()
    app.router.add_route("*", "/{path}", answer)
    with serving(app) as url:
        yield url, seen


def through(url, work, timeout=10):
    async def connected():
        async with JsonClient(url, headers={}, secrets=[], timeout=timeout, max_bytes=MAX_BYTES) as client:
            return await work(client)

    return asyncio.run(connected())


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_one_connection_serves_each_request_with_nothing_of_the_last(service, monkeypatch, platform):
    url, seen = service

    async def work(client):
        with monkeypatch.context() as pretending:
            pretending.setattr(sys, "platform", platform)
            assert await client.request("POST", "a", json={"é": "\0"}) == []
            await client.request("GET", "b", params={"name": "x&y z", "page": 2})
            await client.request("DELETE", "c")
            await client.request("POST", "d", json=[1])

    through(url, work)
    assert [(method, path, body) for method, path, _, body in seen] == [
        ("POST", "/a", '{"é":"\\u0000"}'.encode()),
        ("GET", "/b?name=x%26y+z&page=2", b""),
        ("DELETE", "/c", b""),
        ("POST", "/d", b"[1]"),
    ]
    assert len({port for _, _, port, _ in seen}) == 1


def test_a_request_that_may_have_been_acted_on_is_not_sent_again(service):
    url, seen = service

    async def work(client):
        await asyncio.gather(*(client.request("GET", "open") for _ in range(3)))
        await client.request("POST", "drop", json={})

    with pytest.raises(TransientError, match="closed the connection"):
        through(url, work)
    assert [path for _, path, _, _ in seen].count("/drop") == 1


def test_connections_outlast_a_lull(service):
    url, seen = service

    async def work(client):
        for _ in range(3):
            await asyncio.gather(*(client.request("GET", "a") for _ in range(20)))

    through(url, work)
    assert len({port for _, _, port, _ in seen}) <= 20


def test_the_limit_counts_what_an_answer_unpacks_to(service):
    url, _ = service
    assert through(url, lambda client: client.request("GET", "a", params={"spaces": MAX_BYTES - 2})) == []
    with pytest.raises(OversizedError):
        through(url, lambda client: client.request("GET", "a", params={"spaces": MAX_BYTES}))


def test_a_cancelled_request_disturbs_no_later_one(service):
    async def work(client):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(client.request("GET", "hang"), 0.05)
        return await client.request("GET", "a")

    assert through(service[0], work, timeout=1e30) == []


@pytest.mark.parametrize("variable", ["SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"])
def test_a_folder_of_certificates(service, monkeypatch, variable):
    with tunnelled(service[0]) as network:
        Path("trusted").mkdir()
        monkeypatch.setenv(variable, str(Path("trusted").absolute()))
        with pytest.raises(InputError, match="not trusted"):
            through(network.url, lambda client: client.request("GET", "a"))
        shutil.copy(network.certificate, "trusted/mine.pem")
        subprocess.run(["openssl", "rehash", "trusted"], check=True)
        assert through(network.url, lambda client: client.request("GET", "a")) == []


def test_a_certificate_for_another_name_is_refused(service, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "localhost")
    with tunnelled(service[0]) as network, pytest.raises(InputError, match="not trusted"):
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", network.certificate)
        through(network.url.replace("127.0.0.1", "localhost"), lambda client: client.request("GET", "a"))
