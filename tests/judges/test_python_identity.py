"""A function shares stored verdicts with itself, and with nothing that could judge otherwise."""

import functools
import itertools
import linecache
import os
import re
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import openai
import pytest
import tenacity

import bothways
from tests.judges.asking import ask, loaded
from tests.support.paths import ROOT

CALLS = 0
FAVOURITE = "A"


def identity(judge):
    judge = loaded(judge)
    assert judge.cacheable
    return judge.identity.fingerprint


def closure(value):
    return lambda task, a, b: value


def with_default(value):
    return lambda task, a, b, pick=value: pick


def pick(task, a, b, value):
    return value


class Instance:
    def __init__(self, value):
        self.value, self.calls, self.lock = value, 0, threading.Lock()

    def __call__(self, task, a, b):
        with self.lock:
            self.calls += 1
        return self.value


class Slotted:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value

    def judge(self, task, a, b):
        return self.value


def subclass(value):
    return type("Judge", (), {"value": value, "__call__": lambda self, task, a, b: self.value})()


def with_attribute(value):
    def judge(task, a, b):
        return judge.value

    judge.value = value
    return judge


def in_a_notebook(value):
    names = {"__name__": "__main__"}
    exec(f"def helper(): return {value!r}\ndef judge(task, a, b): return helper()", names)
    return names["judge"]


def appending_and_reading(value):
    seen = [value]
    return lambda task, a, b: seen.append(a) or seen[0]


FACTORIES = [
    closure,
    with_default,
    Instance,
    subclass,
    with_attribute,
    in_a_notebook,
    appending_and_reading,
    lambda value: Slotted(value).judge,
    lambda value: functools.partial(pick, value=value),
    lambda value: functools.cache(closure(value)),
    lambda value: tenacity.retry(closure(value)),
    lambda value: closure(closure(value)),
    lambda value: closure({"deep": [{value}]}),
    lambda value: closure(SimpleNamespace(value=value)),
    lambda value: closure(re.compile(value)),
    lambda value: closure(np.array([value])),
    lambda value: closure({1: value}.get),
    lambda value: closure(openai.OpenAI(api_key="k", base_url=f"http://127.0.0.1:9/{value}")),
]


@pytest.mark.parametrize("factory", FACTORIES)
def test_two_judges_from_one_factory_differ_by_their_values(factory):
    assert identity(factory("A")) == identity(factory("A")) != identity(factory("B"))


def test_mocks_never_share_verdicts():
    one, other = loaded(Mock(return_value="A")), loaded(Mock(return_value="B"))
    assert not one.cacheable or one.identity != other.identity


def test_lambdas_on_one_line_differ():
    assert identity(lambda task, a, b: "A") != identity(lambda task, a, b: "B")


def test_globals_variables_and_files_that_are_read_count(monkeypatch):
    def judge(task, a, b):
        return FAVOURITE + os.environ["JUDGE_MODEL"] + Path("rubric.txt").read_text() + os.environ["MY_KEY"]

    seen = [identity(judge)]
    for change in (
        lambda: monkeypatch.setitem(globals(), "FAVOURITE", "B"),
        lambda: monkeypatch.setenv("JUDGE_MODEL", "one"),
        lambda: monkeypatch.setenv("JUDGE_MODEL", "two"),
        lambda: Path("rubric.txt").write_text("one"),
        lambda: Path("rubric.txt").write_text("two"),
        lambda: monkeypatch.setenv("MY_KEY", "first-secret"),
    ):
        change()
        seen.append(identity(judge))
    assert len(set(seen)) == len(seen)
    monkeypatch.setenv("MY_KEY", "second-secret")
    assert identity(judge) == seen[-1]


READS = [
    "(HERE / 'prompts' / 'rubric.txt').read_text()",
    "(Path(__file__).resolve().parent / 'prompts/rubric.txt').read_bytes()",
    "open(os.path.join(os.path.dirname(__file__), 'prompts', f'{NAME}.txt')).read()",
    "open(file=os.environ['RUBRIC'], mode='r').read()",
    "io.open(local, encoding='utf-8').read()",
    "local.open().read()",
    "configparser.ConfigParser().read(local)",
]


def project(folder, read):
    """A judge that keeps a log and a count in files, and reads its rubric on every call."""
    (folder / "prompts").mkdir(parents=True)
    (folder / "prompts/rubric.txt").write_text("[one]")
    (folder / "count").write_text("0")
    (folder / "j.py").write_text(
        "import configparser, io, os\nfrom pathlib import Path\n"
        "HERE, NAME = Path(__file__).parent, 'rubric'\n"
        "def judge(task, a, b):\n"
        "    local = HERE / 'prompts' / 'rubric.txt'\n"
        "    print(task, file=open(HERE / 'calls.log', 'a'), flush=True)\n"
        "    (HERE / 'count').write_text(str(int(HERE.joinpath('count').read_text()) + 1))\n"
        f"    return {read} and 'A'\n"
    )
    return f"python:{folder}/j.py:judge"


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("read", READS)
def test_a_file_that_is_read_counts_and_one_that_is_written_does_not(read, monkeypatch):
    monkeypatch.setenv("RUBRIC", "one/prompts/rubric.txt")
    judge = project(Path("one"), read)
    before = identity(judge)
    assert ask(judge).verdict == "A"
    assert identity(judge) == before
    Path("one/prompts/rubric.txt").write_text("[two]")
    assert identity(judge) != before


def test_a_judge_is_the_same_in_every_checkout():
    assert identity(project(Path("one"), READS[0])) == identity(project(Path("deep/two"), READS[0]))


@pytest.mark.parametrize("read", ["open(task).read()", "(HERE / input()).read_text()", "a.open().read()"])
def test_a_judge_that_reads_an_unknown_file_is_never_cached_and_the_report_says_so(read):
    judge = project(Path("one"), f"(task or {read})")
    rows = [{"input": "q", "baseline": "x", "candidate": "y"}]
    reports = [bothways.compare(rows, judge=judge, concurrency=1) for _ in range(2)]
    assert [report.judge_calls for report in reports] == [2, 2]
    assert "read its files when that file loads" in reports[0].notes[0]


def counting_the_long_way():
    state, counter, box = {"n": 0}, itertools.count(), SimpleNamespace(calls=0)

    def judge(task, a, b):
        state["n"] = state["n"] + 1
        state[task] = state.get(task, 0) + 1
        box.calls = box.calls + 1
        next(counter)
        return "A"

    return judge


def counting():
    calls, tally, count, box = [], Counter(), 0, SimpleNamespace(calls=0)

    def judge(task, a, b):
        global CALLS
        nonlocal count
        CALLS += 1
        count += 1
        box.calls += 1
        tally[task] += 1
        calls.append((a, b))
        with Path("calls.log").open("a") as log:
            log.write("call\n")
        return "A"

    return judge


def counting_lambda():
    calls = []
    return lambda task, a, b: calls.append(task) or "A"


def counting_on_itself():
    def judge(task, a, b):
        judge.calls += 1
        return "A"

    judge.calls = 0
    return judge


def calling_a_model():
    client = openai.OpenAI()

    def judge(task, a, b):
        messages = [{"role": "user", "content": a}]
        return client.chat.completions.create(model="m", messages=messages).choices[0].message.content

    return judge


@pytest.mark.parametrize(
    "factory",
    [
        counting,
        counting_the_long_way,
        counting_lambda,
        counting_on_itself,
        calling_a_model,
        lambda: Instance("A"),
    ],
)
def test_being_called_changes_no_identity(factory, server):
    server.decide = lambda *texts: "A"
    judge = factory()
    before = identity(judge)
    assert ask(judge).verdict == "A"
    assert identity(judge) == before


def test_a_count_that_decides_is_part_of_the_identity():
    class Tiring(Instance):
        def __call__(self, task, a, b):
            self.calls += 1
            return tired(self)

    def tired(judge):
        return "TIE" if judge.calls > 1 else "A"

    judge = Tiring("A")
    before = identity(judge)
    ask(judge)
    assert identity(judge) != before


def test_a_cell_run_again_under_another_name_is_the_same_judge(monkeypatch):
    source = "def judge(task, a, b):\n    calls.append(a)\n    return 'A'\n"

    def run(cell, calls):
        monkeypatch.setitem(linecache.cache, cell, (len(source), None, source.splitlines(True), cell))
        names = {"__name__": "__main__", "calls": calls}
        exec(compile(source, cell, "exec"), names)
        return names["judge"]

    assert identity(run("/gone/1.py", [])) == identity(run("/gone/2.py", ["x"]))


def test_what_cannot_be_looked_into_is_never_cached():
    nested = functools.reduce(lambda inner, _: [inner], range(5000), [])
    for value in ((verdict for verdict in "AB"), sqlite3.connect(":memory:"), nested):
        assert not loaded(closure(value)).cacheable


def test_a_file_is_the_same_judge_in_every_process_until_it_or_a_helper_changes():
    Path("helper.py").write_text("WORDS = {'x', 'y', 'z'}\ndef pick(): return 'A' if WORDS else 'B'")
    Path("late.py").write_text("ONE = 1")
    Path("j.py").write_text(
        "import sqlite3, helper\nnotes = sqlite3.connect(':memory:')\n"
        "def judge(task, a, b):\n    import late\n    return notes and a in {'p', 'q'} or helper.pick()\n"
    )

    def in_a_process():
        program = "from tests.judges.asking import loaded; print(loaded('python:j.py:judge').identity.prompt)"
        environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONHASHSEED": "random"}
        return subprocess.check_output([sys.executable, "-Bc", program], env=environment)

    seen = [in_a_process()]
    assert in_a_process() == seen[0]
    for file in ("j.py", "helper.py", "late.py"):
        Path(file).write_text(Path(file).read_text() + "\nMORE = 1")
        seen.append(in_a_process())
    assert len(set(seen)) == 4
