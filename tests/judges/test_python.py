import asyncio
import enum
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from bothways.errors import InputError, ServiceError, TransientError
from tests.judges.asking import SHOWN, ask, ask_each, loaded
from tests.support.paths import ROOT


async def awaited(task, a, b):
    await asyncio.sleep(0)
    return "B"


class Called:
    async def __call__(self, task, a, b):
        return "B"


@pytest.mark.parametrize(
    "judge", [awaited, Called(), lambda task, a, b: awaited(task, a, b), lambda t, **texts: "B"]
)
def test_any_callable_is_a_judge(judge):
    assert ask(judge).verdict == "B"


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        ("Shorter. [[B]]", "B"),
        ({"winner": "a", "why": "Right."}, "A"),
        (enum.Enum("Pick", ["TIE"]).TIE, "TIE"),
        (None, "INVALID"),
        (1, "INVALID"),
        (object(), "INVALID"),
        ("half a character \ud800", "INVALID"),
    ],
)
def test_a_result_is_read_like_any_reply(result, verdict):
    reply = ask(lambda task, a, b: result)
    assert reply.verdict == verdict
    assert reply.text.encode()


def test_the_reference_goes_only_to_a_function_that_names_it():
    shown = SHOWN._replace(reference="TIE")
    assert ask(lambda task, a, b, reference: reference, shown).verdict == "TIE"
    assert ask(lambda task, **texts: " ".join(texts), shown).text == "a b"


@pytest.mark.parametrize(
    ("error", "retried"),
    [(KeyError("[[A]]"), False), (SystemExit(0), False), (ConnectionResetError(), True)],
)
def test_an_exception_is_a_failed_call(error, retried):
    def judge(task, a, b):
        raise error

    with pytest.raises(ServiceError, match=rf"{type(error).__name__}.*test_python.py, line") as raised:
        ask(judge)
    assert isinstance(raised.value, TransientError) == retried


def test_blocking_functions_run_together():
    everyone = threading.Barrier(50, timeout=30)
    assert len({r.text for r in ask_each(lambda t, a, b: everyone.wait(), [SHOWN] * 50, together=True)}) == 50


def test_a_hang_times_out_and_does_not_hold_up_the_exit():
    program = "import time, tests.judges.asking as t; t.ask(lambda task, a, b: time.sleep(600), timeout=0.1)"
    ran = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, timeout=60
    )
    assert "TransientError: python:<lambda> gave no answer in 0.1 s" in ran.stderr


def test_a_file_may_import_its_neighbours_and_define_dataclasses(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("my judges").mkdir()
    Path("my judges/neighbour_of_judge.py").write_text("PICK = 'B'")
    Path("my judges/j.py").write_text(
        "from __future__ import annotations\nimport dataclasses, neighbour_of_judge\n"
        "@dataclasses.dataclass\nclass Pick:\n    slot: str\n"
        "def judge(task, a, b): return Pick(neighbour_of_judge.PICK).slot\n"
        "if __name__ == '__main__': raise SystemExit"
    )
    assert ask("python:my judges/j.py:judge").verdict == "B"


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (None, "j.py does not exist"),
        ("def jugde(task, a, b): ...", "Nearest: 'jugde'"),
        ("def judge(:", "SyntaxError"),
        ("\nimport absent_module", "absent_module.*line 2"),
        ("def judge(task, first, second): ...", "cannot be called as"),
        ("judge = 3", "cannot be called as"),
    ],
)
def test_a_bad_file_is_refused_before_any_call(source, said):
    if source:
        Path("j.py").write_text(source)
    with pytest.raises(InputError, match=said):
        loaded("python:j.py:judge")


def test_a_rubric_that_a_function_would_never_see_is_refused():
    with pytest.raises(InputError, match="rubric has no effect"):
        loaded(awaited, rubric="Be brief.")


def test_a_function_gets_and_returns_criteria():
    def judge(task, a, b, criteria):
        assert criteria["brief"] == "Which is shorter?"
        assert "safer" in criteria["safety"]
        return {"brief": enum.Enum("Pick", ["B"]).B, "safety": {"reasons": "Harmless.", "verdict": "TIE"}}

    criteria = {"brief": "Which is shorter?", "safety": "", "tone": ""}
    assert ask(judge, criteria=criteria).verdicts == {"brief": "B", "safety": "TIE", "tone": "INVALID"}
    assert loaded(judge, criteria=criteria).identity != loaded(judge, criteria=["tone"]).identity


@pytest.mark.parametrize(
    ("judge", "criteria", "said"),
    [
        (awaited, ["tone"], "parameter `criteria`"),
        (lambda task, a, b, criteria: {}, [], "--criterion"),
        (lambda task, a, b, criteria: {}, ["faithfulness"], "parameter `context`"),
    ],
)
def test_a_function_that_does_not_fit_the_criteria_is_refused(judge, criteria, said):
    with pytest.raises(InputError, match=said):
        loaded(judge, criteria=criteria)


def test_a_function_gets_the_contexts_that_it_names():
    assert ask(lambda task, a, b, context: context, SHOWN._replace(context="B")).verdict == "B"
    assert ask(lambda task, a, b, context="TIE", criteria="mine": context).verdict == "TIE"
    assert ask(lambda context, a, b: context, SHOWN._replace(context="B")).text == SHOWN.task
    separate = SHOWN._replace(a_context="x", b_context="y")
    assert ask(lambda task, a, b, a_context, b_context: a_context + b_context, separate).text == "xy"
    with pytest.raises(InputError, match="a_context"):
        ask(lambda task, a, b, context: "A", separate)
