"""The real SDKs seed the stand-in, each in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest

import bothways
from bothways import InputError
from bothways.platforms.contract import prefers_longer
from bothways_langfuse import Baseline
from tests.langfuse.harness import langfuse_platform
from tests.langfuse.helpers import pulled, requests_to, samples
from tests.langfuse.install import SDK4, installed
from tests.langfuse.server import V3, V4, V4_NEWER
from tests.support.paths import ROOT


def run(*arguments, sdk=5):
    if sdk == 4 and not installed():
        pytest.skip("needs SDK 4: run tests/langfuse/install.py")
    environment = os.environ | ({"PYTHONPATH": str(SDK4)} if sdk == 4 else {})
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(("sdk", "version"), [(4, V3), (4, V4), (5, V4), (5, V4_NEWER)])
def test_hooks_gate_and_push_agree(monkeypatch, sdk, version):
    with langfuse_platform(monkeypatch, version) as platform:
        seen = json.loads(run(Path(__file__).with_name("sdk_script.py"), sdk=sdk))
        trajectory = pulled("new", trajectory=True)[0].value
    assert seen["sdk"].startswith(f"{sdk}.")
    gate = seen["gate"]
    assert (gate["wins"], gate["identical"], gate["unanswered"], gate["gate"]["decision"]) == (
        53,
        6,
        1,
        "pass",
    )
    assert set(gate["categories"]) == {"c0", "c1"}
    assert gate["pairs_digest"] == seen["compared"]["pairs_digest"] == seen["pushed"]["pairs_digest"]
    assert seen["calls"] == 2 * 53
    # The SDK calls no evaluator for the task that raised.
    assert fmean([0, *(row["bothways_win"] for row in seen["rows"])]) == pytest.approx(gate["win_rate"])
    assert (seen["run"]["bothways_win_rate"], seen["run"]["bothways_decision"]) == (gate["win_rate"], "pass")
    assert [each[:4] for each in (*seen["worse"], seen["raised"])] == ["fail"] * 3
    assert seen["archived"] == [{"candidate_not_asked": 1}] * 2
    assert (seen["local"]["cases"], seen["local"]["wins"]) == (2, 3)
    assert trajectory[0]["tool_calls"][0]["function"]["name"] == "lookup"

    # Whether the SDK stored the hooks' scores or lost them, each is now there once.
    stored = platform.server.scores.all()
    traces = {row["traceId"] for row in platform.server.spans if row["experimentName"] == "new"}
    wins = [
        score["value"] for score in stored if score["name"] == "bothways_win" and score["traceId"] in traces
    ]
    assert (len(wins), fmean(wins)) == (60, pytest.approx(gate["win_rate"]))
    assert sum(score.get("datasetRunId") == seen["id"] for score in stored) == 6
    assert requests_to(platform, "scores/", "DELETE") == 0
    raised = {row["traceId"] for row in platform.server.spans if row["experimentName"] == "raised"}
    assert [score["value"] for score in stored if score.get("traceId") in raised] == [0] * 60


@pytest.mark.parametrize("sdk", [4, 5])
def test_the_example_runs(v4, sdk):
    printed = run(ROOT / "examples/langfuse/compare_experiments.py", sdk=sdk)
    assert "pass" in printed
    assert any(score["name"] == "bothways_win_rate" for score in v4.server.scores.all())


def test_an_unknown_baseline_fails_before_the_experiment_runs(v4):
    with pytest.raises(InputError, match="no such experiment"):
        Baseline("missing", judge=prefers_longer)


def test_pull_and_push_need_no_sdk(v4):
    program = (
        "import sys; sys.modules['langfuse'] = None; import bothways; "
        "print(bothways.compare(*sys.argv[1:], judge=lambda task, a, b: 'A', push=True).pairs)"
    )
    assert run("-c", program, *v4.load(samples(3))).split()[-1] == "3"
    assert v4.scores("bothways")["flip"] == [1, 1, 1]


def test_langchain_and_langgraph_traces_pair_and_are_judged_blind(platform, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGSMITH_ENDPOINT", os.environ["LANGFUSE_BASE_URL"])
    run(Path(__file__).with_name("langchain_script.py"))

    def shown(app, **settings):
        seen = set()
        sources = [f"langfuse:traces?tag={app}-{name}" for name in ("zephyr", "aquilon")]
        report = bothways.compare(
            *sources, judge=lambda task, a, b: seen.add(a) or prefers_longer(task, a, b), **settings
        )
        assert (report.wins, report.identical, report.skipped) == (2, 1, {}), seen
        return seen

    answers = {"Answer 1.", "Answer 2.", "Answer 1, at length.", "Answer 2, at length."}
    assert shown("chain") == answers
    assert {text.rpartition("\n")[2] for text in shown("graph")} == answers
    for text in shown("graph") | shown("graph", trajectory=True):
        assert not any(word in text for word in ("zephyr", "aquilon", "response_metadata"))
    assert all(text.count("is late") == 1 for text in shown("graph", trajectory=True))


CRASHED_TRIALS = """
from langfuse import Langfuse
from bothways.platforms.contract import prefers_longer
from bothways_langfuse import compare_results

def one_trial_in_three(*, item, **_):
    if item["metadata"]["trial"]:
        raise RuntimeError("crashed")
    return "A much fuller answer."

data = [{"input": f"Question {n}?", "metadata": {"trial": t}} for n in range(4) for t in range(3)]
old = Langfuse().run_experiment(name="main", data=data, task=lambda **_: "A fair answer.")
new = Langfuse().run_experiment(name="pr", data=data, task=one_trial_in_three)
print(compare_results(old, new, judge=prefers_longer).unanswered)
"""


def test_trials_that_crashed_count_without_a_push(monkeypatch):
    with langfuse_platform(monkeypatch, V4_NEWER):
        assert run("-c", CRASHED_TRIALS).split()[-1] == "8"


RERUN_WITH_CRITERIA = """
import sys, time
from contextlib import suppress
from langfuse import Langfuse
from bothways import GateError
from bothways.platforms.contract import prefers_longer
from bothways_langfuse import Baseline

def judge(task, a, b, criteria):
    return dict.fromkeys(criteria, prefers_longer(task, a, b))

client = Langfuse()
dataset = client.get_dataset(sys.argv[1])
dataset.run_experiment(name="main", run_name="main", task=lambda **_: "A fair answer.")
baseline = Baseline("main", judge=judge, criteria={"depth": "Deeper?", "tone": "Kinder?"})
hooks = {"evaluators": [baseline.evaluator], "run_evaluators": [baseline.run_evaluator]}
for answer in ("A much fuller answer.", "No."):
    time.sleep(0.5)
    result = dataset.run_experiment(name="pr", run_name="pr", task=lambda **_: answer, **hooks)
    client.flush()
    with suppress(GateError):
        baseline.gate(result, push=True)
"""


def test_a_rerun_with_the_hooks_and_two_criteria_can_be_pushed(monkeypatch):
    with langfuse_platform(monkeypatch, V4_NEWER) as platform:
        run(
            "-c",
            RERUN_WITH_CRITERIA,
            platform.dataset([{"input": f"Q{n}?"} for n in range(3)])[0]["datasetName"],
        )
    scores = platform.server.scores.all()
    assert {score["value"] for score in scores if score["name"] == "bothways_depth_win_rate"} == {0}
