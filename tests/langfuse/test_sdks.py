"""The real SDKs seed the stand-in, each in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest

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
    assert fmean(row["bothways_win"] for row in seen["rows"]) == pytest.approx(gate["win_rate"])
    assert (seen["run"]["bothways_win_rate"], seen["run"]["bothways_decision"]) == (gate["win_rate"], "pass")
    assert seen["worse"].startswith("fail")
    assert (seen["local"]["cases"], seen["local"]["wins"]) == (2, 3)
    assert trajectory[0]["tool_calls"][0]["function"]["name"] == "lookup"

    # Whether the SDK stored the hooks' scores or lost them, each is now there once.
    stored = platform.server.scores.all()
    wins = [score["value"] for score in stored if score["name"] == "bothways_win"]
    assert (len(wins), fmean(wins)) == (59, pytest.approx(gate["win_rate"]))
    assert sum(score.get("datasetRunId") == seen["id"] for score in stored) == 6
    assert requests_to(platform, "scores/", "DELETE") == 0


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
