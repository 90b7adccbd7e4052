import json

import pytest

from tests.support.paths import ROOT

pytest_plugins = ["pytester"]

SUITE = """
import asyncio
import pytest

def pairs(count=60):
    return [{"id": f"p{n}", "input": f"Question {n}", "baseline": "old", "candidate": "new"} for n in range(count)]

def prefers(word):
    return lambda task, a, b: "A" if a == word else "B"
"""


@pytest.fixture
def run(pytester):
    def run_tests(tests, *arguments):
        pytester.makepyfile(test_suite=SUITE + tests)
        return pytester.runpytest_subprocess(*arguments)

    return run_tests


def reports(pytester):
    return [json.loads(path.read_text()) for path in (pytester.path / "out").rglob("bias_report.json")]


def test_a_failure_shows_the_failed_checks_and_the_worst_pairs(run):
    result = run("""
def test_worse(bothways):
    missing = {"id": "lost", "input": "Unanswered", "baseline": "old", "candidate": None}
    bothways.assert_passed(bothways.compare([missing, *pairs()], judge=prefers("old")))

def test_leaning(bothways):
    judge = lambda task, a, b: prefers("old")(task, a, b) if task == "Question 0" else "A"
    bothways.assert_passed(bothways.compare(pairs(), judge=judge))

def test_better(bothways):
    bothways.assert_passed(asyncio.run(bothways.acompare(pairs(), judge=prefers("new"))))
""")
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(
        [
            *("E*Decision: fail.*", "E*FAIL release: The win rate is at most*", "E*Pair p0: baseline"),
            *("E*Task: Question 0", "E*Baseline: old", "E*Candidate: new", "E*Baseline first: A.*"),
            "E*Report: *test_worse*report.html",
            *("E*Decision: judge_unreliable.*", "E*FAIL flip_rate:*", "E*Pair p1: flip_first"),
            *("*bothways reports*", "fail: *test_worse*", "pass: *test_better*"),
        ]
    )


def test_workers_keep_their_reports_apart(run, pytester):
    tests = """
@pytest.mark.parametrize("count", [51, 52, 53, 54], ids=["a/b", "a.b", "a b", "../.."])
def test_many(bothways, count):
    bothways.assert_passed(bothways.compare(pairs(count), judge=prefers("new")))
    bothways.assert_passed(bothways.compare(pairs(count + 10), judge=prefers("new")))
"""
    result = run(tests, "-n", "2")
    result.assert_outcomes(passed=4)
    assert sorted(report["cases"] for report in reports(pytester)) == [51, 52, 53, 54, 61, 62, 63, 64]
    assert sum(line.startswith("pass: ") for line in result.outlines) == 8


def test_a_test_that_breaks_early_leaves_no_older_report(run, pytester):
    run("def test_gate(bothways): bothways.compare(pairs(), judge=prefers('new'))")
    assert len(reports(pytester)) == 1
    run("def test_gate(bothways): raise OSError").assert_outcomes(failed=1)
    assert not reports(pytester)


def test_other_runs_load_nothing_but_the_plugin(run):
    tests = """
import sys

def test_plain():
    ours = {name for name in sys.modules if name.startswith("bothways")}
    assert ours == {"bothways", "bothways.errors", "bothways.pytest_plugin"}
    assert "pydantic" not in sys.modules
"""
    result = run(tests, "--disable-plugin-autoload", "-p", "bothways")
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*bothways reports*")


def test_the_example_passes(pytester):
    example = ROOT / "examples" / "pytest"
    pytester.runpytest_subprocess(example, "-p", "no:cacheprovider").assert_outcomes(passed=2)
