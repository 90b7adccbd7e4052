"""When the verdicts of a Python function or a script may be reused."""

from functools import partial
from pathlib import Path

import pytest

from bothways.judges.base import Reply
from tests.judges.asking import SHOWN, loaded

CELL = "PICK = 'A'\ndef pick(): return PICK\ndef judge(task, a, b): return pick()\n"


class Panelist:
    def judge(self, task, a, b):
        return "A"


def notebook(source=CELL, names=None):
    names = {} if names is None else names
    exec(compile(source, "<cell>", "exec"), names)
    return names


def test_one_function_keeps_its_scope_within_a_process():
    names, panelist = notebook(), Panelist()
    for named in (lambda: names["judge"], lambda: panelist.judge):
        first, second = loaded(named()), loaded(named())
        assert not first.cacheable
        assert first.reuse_scope == second.reuse_scope != ""
        assert second.may_continue(first.reuse_scope)


@pytest.mark.parametrize("edit", [CELL, "PICK = 'B'", "def pick(): return 'B'"])
def test_a_redefined_function_neither_reuses_nor_continues(edit):
    names = notebook()
    before = loaded(names["judge"])
    after = loaded(notebook(edit, names)["judge"])
    assert after.reuse_scope != before.reuse_scope
    assert not after.may_continue(before.reuse_scope)


def test_other_objects_of_the_same_code_have_other_scopes():
    judges = [Panelist().judge, Panelist().judge, *(partial(Panelist.judge, None) for _ in range(2))]
    assert len({loaded(judge).reuse_scope for judge in judges}) == 4


@pytest.mark.parametrize(
    "judge",
    ["python:j.py:judge", "promptfoo:file://j.py", "promptfoo:exec:python j.py", "promptfoo:file://j.yaml"],
)
def test_a_file_needs_a_version_and_is_continued_without_one(judge):
    Path("j.py").write_text(CELL)
    Path("j.yaml").write_text("id: file://j.py")
    first, second = loaded(judge), loaded(judge)
    assert not first.cacheable
    assert first.reuse_scope != second.reuse_scope
    assert second.may_continue(first.reuse_scope)
    one, again, two = (loaded(judge, judge_version=version) for version in ("1", "1", "2"))
    assert (one.cacheable, one.reuse_scope) == (True, "")
    assert one.identity.fingerprint == again.identity.fingerprint != two.identity.fingerprint
    Path("j.yaml" if judge.endswith("yaml") else "j.py").write_text(CELL + "# file://j.py")
    assert loaded(judge, judge_version="1").identity.fingerprint != one.identity.fingerprint


def test_a_provider_with_no_script_needs_no_version():
    Path("j.yaml").write_text("id: openai:chat:mine\nconfig: {top_p: 0.5}")
    for judge in ("openai:m", "promptfoo:openai:chat:m", "promptfoo:file://j.yaml"):
        assert loaded(judge).cacheable
        assert loaded(judge).identity == loaded(judge, judge_version="1").identity


def test_a_version_does_not_hide_an_edited_cell_or_another_lambda():
    judges = [
        notebook()["judge"],
        notebook("def judge(task, a, b): return 'B'")["judge"],
        lambda task, a, b: "A",
        lambda task, a, b: "B",
    ]
    fingerprints = [loaded(judge, judge_version="1").identity.fingerprint for judge in judges]
    assert len(set(fingerprints)) == 4
    assert loaded(notebook()["judge"], judge_version="1").identity.fingerprint == fingerprints[0]


@pytest.mark.parametrize(
    ("finish", "verdict"),
    [("stop", "B"), ("length", "INVALID"), ("refusal", "INVALID"), ("too_long", "INVALID")],
)
def test_a_stored_reply_is_read_again_by_how_it_ended(finish, verdict):
    stored = Reply(verdict="A", text="It is right.\n[[B]]", finish_reason=finish)
    assert loaded("openai:m").with_verdicts(stored, SHOWN).verdict == verdict
