"""What the store keeps, how large it grows, and `prune` and `runs`."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bothways
from bothways.judges.base import Reply
from bothways.model import ORDERS
from bothways.pairs.pair import Pair, Skipped
from bothways.store.database import open_file, open_store
from bothways.store.pairs import Packed
from tests.support import command
from tests.support.judge_server import judge_server, longer
from tests.support.pairs import figures_of, rows, write_rows

STORE = Path(".bothways/store.db")
TEXTS = st.sampled_from(["", "same"]) | st.text()
JSON = st.none() | st.integers() | st.dictionaries(st.text(), st.integers() | st.text(), max_size=2)
PAIRS = st.builds(
    Pair,
    **dict.fromkeys(("key", "id", "case", "task", "baseline", "candidate"), TEXTS),
    **dict.fromkeys(("category", "reference", "context", "baseline_context", "url"), st.none() | TEXTS),
    identical=st.booleans(),
    masked=st.integers(0, 3),
    candidate_ref=JSON,
    extra=st.none() | st.dictionaries(st.text(), JSON, max_size=2),
)


@given(st.lists(st.lists(PAIRS, max_size=4), min_size=2, max_size=3))
def test_pairs_come_back_as_they_went_in_even_after_another_run_is_dropped(pairs_by_run):
    skipped = [
        Skipped(reason="why", side="candidate", id="1", case="c", task="t", category="x", ref={"a": 1})
    ]
    with open_file(Path(":memory:")) as store:
        runs = [store.runs.start() for _ in pairs_by_run]
        for run, pairs in zip(runs, pairs_by_run, strict=True):
            packed = Packed()
            packed.add_skipped(*skipped)
            for position, pair in enumerate(pairs):
                packed.add_pair(position, pair)
            store.pairs.add(run, packed)
        store.runs.discard(runs[0])
        for run, pairs in zip(runs[1:], pairs_by_run[1:], strict=True):
            assert [shown.pair for shown in store.pairs.stream(run)] == pairs
            assert list(store.pairs.skipped(run)) == skipped


@given(st.lists(st.integers(0, 5), max_size=6) | st.builds(range, st.integers(0, 5), st.integers(0, 6)))
def test_chosen_pairs_come_back_in_the_order_asked_for_with_their_own_replies(positions):
    with open_file(Path(":memory:")) as store:
        run, packed = store.runs.start(), Packed()
        for at in range(6):
            packed.add_pair(at, Pair(key="", id="", case="", task=f"task {at}", baseline="", candidate=""))
        store.pairs.add(run, packed)
        store.verdicts.record(
            run, {at: (Reply(text=f"one {at}"), Reply(text=f"two {at}")) for at in range(6)}
        )
        found = [
            (shown.pair.task, *(shown.replies[order].text for order in ORDERS))
            for shown in store.pairs.stream(run, positions=positions)
        ]
    assert found == [(f"task {at}", f"one {at}", f"two {at}") for at in positions]


def noise(seed, size=4000):
    return random.Random(seed).randbytes(size // 2).hex()


def night(number, size=4000):
    return [
        {"input": f"q{n}", "baseline": noise(n), "candidate": noise(f"{number} {n}", size)}
        for n in range(100)
    ]


def test_a_baseline_is_stored_once():
    bothways.compare(night(0, size=10), judge=longer)
    first = STORE.stat().st_size
    bothways.compare(night(1, size=10), judge=longer)
    assert STORE.stat().st_size - first < first / 4


def test_a_dry_run_leaves_no_text_behind():
    command.bothways("runs")
    empty = STORE.stat().st_size
    command.bothways("run", write_rows(night(0)), "--judge", "openai:any", "--dry-run")
    assert STORE.stat().st_size == empty


@pytest.fixture
def nights():
    with judge_server():
        yield [bothways.compare(night(number), judge="openai:any") for number in range(4)]


def stored_runs():
    return [run["run"] for run in json.loads(command.bothways("runs", "--json").output)]


def test_prune_first_shows_what_it_would_free(nights):
    before = STORE.stat().st_size
    shown = command.bothways("prune", "--keep", 1).output
    assert "Runs to drop: 3. Verdicts to drop: 600." in shown
    assert (len(stored_runs()), STORE.stat().st_size) == (4, before)
    command.bothways("prune", "--keep", 1, "--yes")
    promised = float(shown.partition("at least ")[2].split()[0])
    assert 0.5 < promised <= round((before - STORE.stat().st_size) / 1e6, 1)


def test_what_stays_is_whole_and_still_saves_its_calls(nights):
    command.bothways("prune", "--keep", 1, "--yes")
    assert stored_runs() == [nights[-1].run]
    command.bothways("report")
    assert figures_of(command.saved_report()) == figures_of(nights[-1])
    assert noise(0) in Path("out/pairs.jsonl").read_text()
    assert [bothways.compare(night(n), judge="openai:any").judge_calls for n in (3, 0)] == [0, 200]


def test_labels_keep_their_run(nights):
    with open_store(STORE.parent) as store:
        labelled = store.pairs.judged(store.runs.find(nights[0].run))[0]
        store.labels.save({labelled.key: "candidate"}, "inconsistent")
    assert "1 of them for labels" in command.bothways("prune", "--keep", 1, "--yes").output
    assert stored_runs() == [nights[-1].run, nights[0].run]
    with open_store(STORE.parent) as store:
        assert store.pairs.judged(store.runs.find(nights[0].run))[0].review_label == "candidate"


def test_by_default_runs_of_a_month_go_and_the_latest_stays(nights):
    assert "nothing to drop" in command.bothways("prune", "--yes").output
    with closing(sqlite3.connect(STORE)) as db, db:
        db.execute("UPDATE runs SET created = '2001-01-01T00:00:00+00:00' WHERE number != 2")
    command.bothways("prune", "--yes")
    assert stored_runs() == [nights[3].run, nights[1].run]


def test_runs_as_json():
    assert stored_runs() == []
    report = bothways.compare(rows(candidate=60), judge="recorded")
    command.bothways("run", "missing.csv", "--judge", "recorded")
    failed, passed = json.loads(command.bothways("runs", "--json").output)
    assert (failed["state"], failed["decision"]) == ("incomplete", None)
    assert (passed["run"], passed["decision"], passed["win_rate"]) == (report.run, "pass", 1)
