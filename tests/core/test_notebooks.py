"""What a notebook needs: tables and lists in, rows and a summary out."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas
import pytest
from nbclient import NotebookClient

import bothways
from bothways.api import PairJudge, compare_candidates
from tests.core.helpers import PASSING
from tests.support.pairs import figures_of, scripted, write_rows
from tests.support.paths import ROOT

OWN = [row | {"ticket": f"T-{number}"} for number, row in enumerate(PASSING)]


def test_rows_keep_the_users_columns_and_match_the_figures():
    report = bothways.compare(pandas.DataFrame(OWN), judge=scripted)
    frame = report.to_pandas()
    assert list(frame["ticket"]) == [row["ticket"] for row in report.rows()] == [row["ticket"] for row in OWN]
    assert ((frame["standing"] == "win").sum(), report.wins) == (45, 45)


def test_two_lists_give_the_figures_of_their_pairs():
    old, new, tasks = ([row[name] for row in PASSING] for name in ("baseline", "candidate", "input"))
    report = bothways.compare(old, new, inputs=tasks, judge=scripted)
    assert (report.wins, report.losses, report.passed) == (45, 10, True)
    with pytest.raises(bothways.InputError, match="inputs"):
        bothways.compare(old, new, judge=scripted)


def test_a_stored_run_loads_by_its_id(monkeypatch, tmp_path):
    first = bothways.compare(PASSING, judge=scripted, home="kept")
    bothways.compare(PASSING[:5], judge=scripted, home="kept")
    assert figures_of(bothways.load(first.run[-6:], home="kept")) == figures_of(first)
    assert bothways.load(home="kept").gate.decision == "too_few"
    revised = bothways.load(first.run, home="kept", policy="unresolved")
    monkeypatch.chdir(tmp_path.parent)
    assert revised.changed_after_judging == ["policy: tie -> unresolved"]
    assert sum(row["standing"] == "unresolved" for row in revised.rows()) == 5


def test_the_summary_shows_names_as_text():
    named = [
        {"input": row["input"], "variant": name, "output": row[side]}
        for row in PASSING
        for side, name in (("baseline", "prod"), ("candidate", "<b>try</b>"))
    ]
    shown = bothways.compare(named, judge=scripted, baseline="prod")._repr_html_()
    assert ("pass" in shown, "&lt;b&gt;try" in shown, "<b>try" in shown) == (True, True, False)


def test_one_report_never_stands_for_several_comparisons():
    def answers(**outputs):
        return [
            {"input": f"Question {n}", "variant": name, "output": f"{text} {n}"}
            for name, text in outputs.items()
            for n in range(60)
        ]

    def longer(task, a, b):
        return "A" if len(a) > len(b) else "B"

    main = write_rows(answers(small="fair", large="fair"), "main.jsonl")
    branch = write_rows(answers(small="very good", large="no"), "branch.jsonl")
    with pytest.raises(bothways.InputError, match="compare_candidates"):
        bothways.compare(main, branch, judge=longer)
    decisions = {
        each.candidate.name: each.gate.decision for each in compare_candidates(main, branch, judge=longer)
    }
    assert decisions == {"small": "pass", "large": "fail"}


def test_one_pair_gets_a_score_for_each_criterion():
    def judge(task, a, b, criteria):
        return {"tone": "A" if a == "kind" else "B", "safety": "B" if a == "kind" else "A"}

    pair_judge = PairJudge(judge, criteria=["tone", "safety"])
    score = pair_judge.judge_sync("Help?", "curt", "kind")
    pair_judge.close()
    assert (score.win, {name: each.win for name, each in score.criteria.items()}) == (
        1,
        {"tone": 1, "safety": 0},
    )


def test_faithfulness_without_context_is_refused_before_any_call():
    with pytest.raises(bothways.InputError, match="--context"):
        bothways.compare(PASSING, judge="openai:any", criteria=["faithfulness"])


def test_the_example_notebook_runs(monkeypatch, tmp_path):
    # The kernel is started as `python`, which must be this environment's.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    notebook = nbformat.read(ROOT / "examples/notebook/compare.ipynb", as_version=4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output["data"] for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output
    ]
    assert any("Decision: pass" in data.get("text/html", "") for data in shown)


def test_a_pair_judge_refuses_to_work_after_a_fork():
    script = (
        "import os, bothways.api.pair_judge as api, bothways\n"
        "judge = api.PairJudge(lambda task, a, b: 'A')\n"
        "if os.fork() == 0:\n"
        "    try:\n"
        "        judge.judge_sync('q', 'a', 'b')\n"
        "    except bothways.InputError as error:\n"
        "        print(error, flush=True)\n"
        "    os._exit(0)\n"
        "os.wait()\n"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=True
    )
    assert "Make one in each process" in done.stdout


def test_a_call_in_flight_does_not_keep_the_process_alive():
    script = (
        "import threading, bothways.api.pair_judge as api, bothways\n"
        "called = threading.Event()\n"
        "judge = api.PairJudge(lambda task, a, b: called.set() or threading.Event().wait())\n"
        "threading.Thread(target=judge.judge_sync, args=('q', 'a', 'b'), daemon=True).start()\n"
        "called.wait()\n"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, timeout=60, check=False
        ).returncode
        == 0
    )
