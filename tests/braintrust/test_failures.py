import gzip
import os
import traceback
from pathlib import Path

import pytest
from aiohttp import web

import bothways
from bothways.errors import TransientError
from bothways.limits import MAX_PAGE_BYTES
from bothways.platforms.contract import SAMPLES, assert_scores_match, prefers_longer
from tests.braintrust.helpers import experiment, pulled
from tests.braintrust.standin import KEY, OWNER, SIGNATURE
from tests.support.faults import KINDS
from tests.support.loopback import serving
from tests.support.proxy import tunnelled

ROW = {"input": "Q", "output": "A"}


def failure_of(source, kind=bothways.BothwaysError, **settings):
    """The error, checked for secrets in all that a traceback would print."""
    with pytest.raises(kind) as caught:
        pulled(source, **{"retries": 0} | settings)
    shown = "".join(traceback.format_exception(caught.value))
    assert not any(secret in shown for secret in (KEY, OWNER, SIGNATURE))
    return caught.value


def answering(standin, path, reply):
    standin.server.intercept = lambda call: reply() if call.path.endswith(path) else None


@pytest.mark.parametrize("kind", KINDS)
def test_with_a_third_of_requests_failing_the_result_is_that_of_an_undisturbed_run(standin, kind):
    sources = standin.load(SAMPLES)
    before = standin.users_data()
    standin.server.billed = 0
    standin.server.faults.inject(kind)
    report = bothways.compare(*sources, judge=prefers_longer, push=True, timeout=0.5, controls=False)
    standin.server.faults.heal()
    assert standin.server.faults.injected > 0
    assert (report.wins, report.losses, report.ties, standin.server.billed) == (6, 4, 2, 22)
    assert_scores_match(standin, report)
    assert standin.users_data() == before


@pytest.mark.parametrize("kind", KINDS)
def test_a_lasting_fault_is_a_service_error(standin, kind):
    standin.server.faults.inject(kind, share=1)
    failure_of(standin.source("any"), bothways.ServiceError, timeout=0.2)


def test_a_failure_on_a_later_page_yields_no_partial_result(standin):
    source = experiment(standin, "v", ROW, ROW, ROW)
    standin.server.page_cap = 1
    standin.server.intercept = lambda call: (
        web.Response(status=504) if call.is_read and call.body["query"]["cursor"] == "2" else None
    )
    assert "504" in str(failure_of(source, bothways.ServiceError))


@pytest.mark.parametrize(("headers", "wait"), [({}, 15), ({"Retry-After": "40"}, 40)])
def test_a_rate_limit_is_waited_out(standin, headers, wait):
    answering(standin, "/btql", lambda: web.Response(status=429, headers=headers))
    assert failure_of(experiment(standin, "v", ROW), TransientError).retry_after == wait


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/login", []),
        ("/login", {"org_info": [{}]}),
        ("/v1/project", {"objects": [{"id": 1}]}),
        ("/btql", {}),
        ("/btql", {"data": [{"input": "no id"}]}),
        ("/btql", {"data": [{"id": "r", "scores": [1]}]}),
        ("/btql", {"data": [], "cursor": "for ever"}),
    ],
)
def test_an_odd_answer_is_a_service_error(standin, path, body):
    source = experiment(standin, "v", ROW)
    answering(standin, path, lambda: body)
    failure_of(source, bothways.ServiceError)


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("BRAINTRUST_API_KEY", "", "Set BRAINTRUST_API_KEY"),
        ("BRAINTRUST_API_KEY", f"{KEY}-revoked", "refused the key"),
        ("BRAINTRUST_API_KEY", f"{KEY}\r\nx", "Check BRAINTRUST_API_KEY"),
        ("BRAINTRUST_API_KEY", f"\u201c{KEY}\u201d", "Check BRAINTRUST_API_KEY"),
        ("BRAINTRUST_ORG_NAME", "exmaple-org", "one of example-org"),
        ("BRAINTRUST_APP_URL", "no scheme", "BRAINTRUST_APP_URL"),
    ],
)
def test_a_bad_variable_is_named(standin, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    assert message in str(failure_of(standin.source("v"), bothways.InputError))


@pytest.mark.parametrize("status", [400, 403, 500])
def test_an_error_shows_its_cause_but_not_the_key_or_its_owner(standin, monkeypatch, status):
    monkeypatch.delenv("BRAINTRUST_API_KEY")
    Path(".env.braintrust").write_text(f"BRAINTRUST_API_KEY={KEY}\n")
    text = f"Plan limit reached for {OWNER} with {KEY} [user_email={OWNER}] [user_org=acme]"
    answering(standin, "/btql", lambda: web.Response(status=status, text=text))
    message = str(failure_of(experiment(standin, "v", ROW)))
    assert ("Plan limit reached" in message, "acme" in message) == (True, False)


def test_an_answer_past_the_size_limit_is_refused(standin):
    huge = gzip.compress(bytes(MAX_PAGE_BYTES + 1), compresslevel=1)
    answering(standin, "/btql", lambda: web.Response(body=huge, headers={"Content-Encoding": "gzip"}))
    assert "Lower page_size" in str(failure_of(experiment(standin, "v", ROW), bothways.ServiceError))


def test_a_large_page_is_fetched_from_storage_without_the_key(standin):
    source = experiment(standin, "v", ROW)
    standin.server.redirect_over_bytes = 100
    assert [output.value for output in pulled(source)] == ["A"]
    assert standin.server.storage_keys == [None]


@pytest.mark.parametrize("path", ["/login", "/btql"])
@pytest.mark.parametrize("status", [302, 307])
def test_the_key_follows_no_redirect_to_another_host(standin, path, status):
    source = experiment(standin, "v", ROW)
    elsewhere = {"Location": f"{standin.server.storage_url}/page?{SIGNATURE}"}
    answering(standin, path, lambda: web.Response(status=status, headers=elsewhere))
    assert "redirects to" in str(failure_of(source, bothways.ServiceError))
    assert standin.server.storage_keys == [None]


def test_no_request_goes_to_the_host_in_a_link(standin):
    experiment(standin, "v", ROW)
    assert len(pulled(f"{standin.server.storage_url}/app/example-org/p/{standin.project}/experiments/v")) == 1
    assert standin.server.storage_keys == []


def test_the_key_is_in_no_file(standin):
    bothways.compare(*standin.load(SAMPLES), judge=prefers_longer, push=True, out="out")
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert len(files) > 3
    assert not any(KEY.encode() in path.read_bytes() for path in files)


def test_a_token_in_an_address_reaches_no_link_report_store_or_error(standin, monkeypatch, tmp_path):
    sources, token = standin.load(SAMPLES), "gw7Hq2Lx9Zp4Tt8Vb3Nn6Mk1"
    gateway = web.Application()
    gateway.add_subapp(f"/{token}/app", standin.server.app_host())
    gateway.add_subapp(f"/{token}/data", standin.server.data_host())
    with serving(gateway) as url:
        monkeypatch.setenv("BRAINTRUST_APP_URL", f"{url}/{token}/app")
        standin.server.api_url = f"{url}/{token}/data"
        assert_scores_match(standin, bothways.compare(*sources, judge=prefers_longer, push=True, out="out"))
        answering(standin, "/btql", lambda: web.Response(status=500, text=f"no route /{token}/data/btql"))
        assert token not in str(failure_of(sources[0]))
    assert not any(token.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize("proxy_variable", ["HTTPS_PROXY", "ALL_PROXY"])
@pytest.mark.parametrize("ca_variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_proxy_with_no_scheme_is_used_and_sees_no_key(standin, monkeypatch, proxy_variable, ca_variable):
    source = experiment(standin, "v", ROW)
    for name in [name for name in os.environ if name.upper().endswith(("_PROXY", "_CA_BUNDLE"))]:
        monkeypatch.delenv(name)
    with tunnelled(standin.server.api_url) as network:
        monkeypatch.setenv("BRAINTRUST_API_URL", network.url)
        monkeypatch.setenv("NO_PROXY", standin.server.app_url.removeprefix("http://"))
        monkeypatch.setenv(proxy_variable, network.proxy.removeprefix("http://"))
        monkeypatch.setenv(ca_variable, network.certificate)
        assert len(pulled(source, retries=0)) == 1
    assert network.seen
    assert all(seen.startswith("CONNECT") and KEY not in seen for seen in network.seen)
