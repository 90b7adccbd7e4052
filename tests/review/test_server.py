"""The page's server, asked without a browser's own rules in the way."""

import signal
import socket
import sqlite3
from contextlib import closing

import httpx
import pytest

from tests.review.helpers import labels, pairs, review, run


@pytest.fixture
def served(serve):
    run(pairs(flip=2))
    return serve()


def put(served, changes=(), path="/pairs/0", body='{"answer": "TIE"}'):
    headers = {"Origin": served.origin, "X-Token": served.token} | dict(changes)
    sent = {name: value for name, value in headers.items() if value is not None}
    return httpx.put(served.origin + path, content=body, headers=sent, trust_env=False)


def test_each_guard_refuses_by_itself(served):
    port = served.origin.rpartition(":")[2]
    for changes in [
        {"Origin": None},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"X-Token": None},
        {"X-Token": served.token[:-1]},
        {"X-Token": b"\xff"},
        # DNS rebinding: the origin matches the host.
        {"Host": f"site.test:{port}", "Origin": f"http://site.test:{port}"},
        {"Host": f"localhost.site.test:{port}", "Origin": f"http://localhost.site.test:{port}"},
    ]:
        assert put(served, changes).status_code == 403, changes
    assert httpx.get(f"{served.origin}/pairs/0", trust_env=False).status_code == 403
    assert labels() == {}
    # As through a tunnel.
    assert put(served, {"Host": "localhost:8000", "Origin": "http://localhost:8000"}).status_code == 200
    assert list(labels().values()) == ["tie"]


def test_a_malformed_label_is_refused(served):
    for body in ("", "[]", "{}", '{"answer": "candidate"}', b"\xff"):
        assert put(served, body=body).status_code == 400
    for path in ("/pairs/2", "/pairs/-1"):
        assert put(served, path=path).status_code == 404
    assert labels() == {}


def test_a_label_that_the_store_did_not_take_is_not_shown_as_saved(served):
    with closing(sqlite3.connect(".bothways/store.db")) as store:
        store.execute("ALTER TABLE labels RENAME TO away")
        assert "The store failed" in put(served).text
        store.execute("ALTER TABLE away RENAME TO labels")
    assert put(served, path="/pairs/1").json()["left"] == 1


def test_ctrl_c_ends_a_review_with_the_next_step(served):
    assert served.origin.startswith("http://127.0.0.1:")
    put(served)
    served.process.send_signal(signal.SIGINT)
    assert (
        "1 of 2 pairs are labelled.\nNext: `bothways report --policy review" in served.process.stdout.read()
    )
    assert served.process.wait() == 0


def test_a_port_in_use_is_an_input_error():
    run(pairs(flip=1))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in review("--port", taken.getsockname()[1], status=2)
