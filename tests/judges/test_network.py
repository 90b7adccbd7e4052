"""Proxies and certificates, through a real tunnel."""

import os
from base64 import b64encode

import pytest

from bothways.errors import InputError
from bothways.network import proxy_for
from tests.judges.asking import ask
from tests.langfuse.harness import langfuse_platform
from tests.support.command import bothways
from tests.support.judge_server import KEY
from tests.support.proxy import tunnelled

LOGIN = "me:proxy-password"


@pytest.fixture(autouse=True)
def no_network_settings(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE", "SSL_CERT_FILE")):
            monkeypatch.delenv(name)


@pytest.fixture
def network(server, monkeypatch):
    with tunnelled(server.url, login=LOGIN) as network:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{network.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", network.url)
        monkeypatch.setenv("SSL_CERT_FILE", network.certificate)
        network.proxy = network.proxy.replace("://", f"://{LOGIN}@")
        yield network


@pytest.mark.parametrize(
    ("judge", "query"), [("openai", ""), ("anthropic", ""), ("openai", "?api-version=1")]
)
def test_the_proxy_sees_no_key_of_a_judge(network, monkeypatch, judge, query):
    monkeypatch.setenv("HTTPS_PROXY", network.proxy)
    monkeypatch.setenv("OPENAI_BASE_URL", os.environ["OPENAI_BASE_URL"] + query)
    assert ask(f"{judge}:m").verdict == "A"
    [request] = network.seen
    assert request.startswith("CONNECT")
    assert KEY not in request


def test_the_proxy_sees_no_key_of_langfuse(monkeypatch):
    with langfuse_platform(monkeypatch), tunnelled(os.environ["LANGFUSE_BASE_URL"]) as network:
        monkeypatch.setenv("LANGFUSE_BASE_URL", network.url)
        monkeypatch.setenv("HTTPS_PROXY", network.proxy)
        monkeypatch.setenv("SSL_CERT_FILE", network.certificate)
        result = bothways("run", "langfuse:absent-one", "langfuse:absent-two", "--judge", "openai:m")
    assert "absent-one" in result.output
    token = b64encode("{LANGFUSE_PUBLIC_KEY}:{LANGFUSE_SECRET_KEY}".format(**os.environ).encode()).decode()
    assert network.seen
    assert not any(token in request or "authorization" in request.lower() for request in network.seen)


@pytest.mark.parametrize("name", ["HTTPS_PROXY", "ALL_PROXY", "all_proxy"])
def test_a_proxy_needs_no_scheme(network, monkeypatch, name):
    monkeypatch.setenv(name, network.proxy.removeprefix("http://"))
    assert ask("openai:m").verdict == "A"
    assert len(network.seen) == 1


@pytest.mark.parametrize(
    ("no_proxy", "exempt"),
    [
        ("127.0.0.1:9", True),
        ("127.0.0.1:8", False),
        ("other, 127.0.0.1", True),
        ("127.0.0.0/8", True),
        ("10.0.0.0/8", False),
        ("other,*", True),
        ("", False),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, exempt):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for("https://127.0.0.1:9/v1") is None) == exempt


@pytest.mark.parametrize(
    "proxy", ["http://me:wrong-pw@{}", "me:wrong-pw@{}", "socks5://me:wrong-pw@{}", "http://me:wrong-pw/#@{}"]
)
def test_a_proxy_that_does_not_work_is_named_without_its_password(network, monkeypatch, proxy):
    monkeypatch.setenv("HTTPS_PROXY", proxy.format(network.proxy.rpartition("@")[2]))
    with pytest.raises(InputError, match="HTTPS_PROXY") as raised:
        ask("openai:m")
    assert "wrong-pw" not in str(raised.value)


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_certificate_is_trusted_once_it_is_named(network, monkeypatch, name):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(InputError, match="SSL_CERT_FILE"):
        ask("openai:m")
    monkeypatch.setenv(name, "absent.pem")
    with pytest.raises(InputError, match=name):
        ask("openai:m")
    monkeypatch.setenv(name, network.certificate)
    assert ask("openai:m").verdict == "A"
