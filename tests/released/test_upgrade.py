"""The migration of a format 1 store that HTTP judges filled."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import bothways
from tests.released.http_judges import BATCHED, ROWS, TOKEN, at_fixed_addresses
from tests.support import command

STORE = Path(".bothways/store.db")
KILLED_AT = """
import os, signal, sqlite3, sys
from bothways.store.schema import migrate
db = sqlite3.connect(sys.argv[1])
db.set_trace_callback(lambda sql: sql.strip().startswith(sys.argv[2]) and os.kill(os.getpid(), signal.SIGKILL))
db.execute("PRAGMA cache_size = 1")
migrate(db, "store")
"""


@pytest.fixture(autouse=True)
def old_store(isolated):
    STORE.parent.mkdir()
    shutil.copy(Path(__file__).with_name("0.1.0") / "http-judges.db", STORE)


def holds_token():
    return any(TOKEN.encode() in file.read_bytes() for file in STORE.parent.glob("store.db*"))


def assert_no_call_is_needed():
    for judge, token in (("anthropic:any", ""), ("openai:any", TOKEN)):
        with at_fixed_addresses(token=token) as server:
            assert (bothways.compare(ROWS, judge=judge).wins, server.requests) == (len(ROWS), [])


def test_a_repeated_run_makes_no_call():
    assert_no_call_is_needed()


def test_a_credential_in_an_address_leaves_no_trace():
    assert holds_token()
    assert command.bothways("report").exit_code == 1
    assert not holds_token()
    assert not any(TOKEN in file.read_text(encoding="utf-8") for file in Path("out").iterdir())


def test_a_pending_batch_is_collected():
    with at_fixed_addresses() as server:
        # The stand-in starts empty, so it is sent the same batch from another store.
        with pytest.raises(bothways.ServiceError):
            bothways.compare(ROWS, **BATCHED, home="elsewhere")
        server.batches.finish()
        assert bothways.compare(ROWS, **BATCHED).wins == len(ROWS)
        assert (len(server.batches.created), server.requests) == (1, [])


@pytest.mark.parametrize("statement", ["DROP TABLE old_labels", "COMMIT", "VACUUM", "PRAGMA wal_checkpoint"])
def test_a_kill_loses_nothing(statement):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT, STORE, statement], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert_no_call_is_needed()
    assert not holds_token()


def test_the_replies_of_an_old_run_are_read_by_todays_parser():
    with closing(sqlite3.connect(STORE)) as db, db:
        db.execute("UPDATE verdicts SET verdict = 'A'")
    command.bothways("report")
    assert command.saved_report()["outcomes"]["candidate"] == len(ROWS)
    assert_no_call_is_needed()
