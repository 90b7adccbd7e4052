"""Credentials in any part of an address are kept nowhere, and the judge stays the same without them."""

import json
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.judges.base import JudgeIdentity
from bothways.judges.stored import scrub_stored
from bothways.redact import public_url, redact
from tests.judges.asking import loaded

PLACES = [
    "https://me:{}@host.test/v1",
    "https://{}@host.test/v1",
    "https://me:a/{}#b@host.test:8443/v1",
    "https://host.test/{}/v1",
    "https://host.test/v1/gateway/{}",
    "https://host.test/v1?k={}",
    "https://host.test/v1?{}",
    "https://host.test/v1#{}",
]


@given(st.sampled_from(PLACES), st.from_regex(r"[A-Za-z0-9_=+-]{8,40}", fullmatch=True))
def test_a_public_url_holds_no_credential(place, secret):
    public = public_url(place.format(secret))
    assert secret not in public
    assert public.startswith("https://host.test")
    assert public_url(public) == public


@pytest.mark.parametrize(
    "url",
    [
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "https://mine.openai.azure.com/openai/v1",
        "http://[::1]:3000/langfuse",
        "http://localhost:8080/v1/meta",
    ],
)
def test_an_ordinary_address_stays_as_it_is(url):
    assert public_url(url) == url


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", ["OPENAI_BASE_URL", "LANGFUSE_HOST", "https_proxy"])
def test_a_message_loses_the_credentials_of_each_address(monkeypatch, name, place):
    monkeypatch.setenv(name, url := place.format("s3cret-t0ken"))
    assert "s3cret" not in redact(f"Cannot reach {url}.")


def test_other_addresses_in_a_message_still_lead_somewhere():
    message = "See https://docs.test/documentation/error-codes?section=limits, or mail me@docs.test"
    assert redact(message) == message
    assert "hunter" not in redact("https://a.test/?X-Amz-Signature=hunter and http://me:hunter@b.test")


def released_identity(endpoint, prompt):
    """The fields and the fingerprint that format 1 of the store holds."""
    fields = {"provider": "openai", "model": "m", "endpoint": endpoint, "settings": {}, "prompt": prompt}
    return fields, sha256(json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()).hexdigest()[:16]


@pytest.mark.parametrize("path", ["s3cret", "deployments/s3cret-t0ken"])
def test_a_short_token_or_one_in_a_deployments_place_is_not_kept(monkeypatch, path):
    monkeypatch.setenv("OPENAI_BASE_URL", url := f"http://127.0.0.1:9/{path}/v1")
    identity = loaded("openai:m").identity
    fields, fingerprint = released_identity(url, identity.prompt)
    assert "s3cret" not in scrub_stored(json.dumps({"judge": fields})) + identity.model_dump_json()
    assert identity.fingerprint == fingerprint


def test_a_judge_keeps_its_fingerprint_without_the_token(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", url := "http://127.0.0.1:9/s3cret-t0ken/v1")
    identity = loaded("openai:m").identity
    fields, fingerprint = released_identity(url, identity.prompt)
    plan = scrub_stored(json.dumps({"judge": fields, "notes": ["The key s3cret-t0ken is old."], "seed": 1}))
    assert "s3cret" not in plan + identity.model_dump_json()
    assert scrub_stored(plan) == plan
    assert JudgeIdentity.model_validate(json.loads(plan)["judge"]).fingerprint == fingerprint
    assert JudgeIdentity.model_validate_json(identity.model_dump_json()).fingerprint == fingerprint


def test_an_address_among_the_parameters_or_in_a_provider_id_is_scrubbed():
    url = "http://127.0.0.1:9/s3cret-t0ken?key=s3cret"
    for judge in (loaded(f"promptfoo:{url}"), loaded("promptfoo:openai:m", judge_params={"apiBaseUrl": url})):
        assert "s3cret" not in judge.identity.model_dump_json()


@pytest.mark.parametrize(
    "text",
    [
        "https://host.test/s3cret-t0ken/v1/chat/completions answered 400: no route /s3cret-t0ken/v1",
        "https://host.test/s3cret-t0ken, inside a 200, answered 400: too long",
        "https://host.test/s3cret-t0ken/project/cl1/traces/0123456789abcdef?observation=0123456789",
        "https://host.test/s3cret-t0ken/app/Acme/p/support/experiments/nightly-run",
    ],
)
def test_a_stored_error_or_link_loses_its_token_and_nothing_else(text):
    assert scrub_stored(text).replace("[redacted]", "redacted") == text.replace("s3cret-t0ken", "redacted")


def test_stored_text_with_no_credential_is_unchanged():
    plan = json.dumps({"judge": released_identity("https://api.openai.com/v1", "p")[0]}, indent=2)
    for text in (plan, "A cites https://docs.test/reference/chat/completions rightly. [[A]]"):
        assert scrub_stored(text) == text
