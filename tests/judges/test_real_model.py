"""Whole runs against a real model that is too small to judge.

Serve it as GGUF, and run these tests:

    llama-server -m SmolLM2-135M-Instruct.gguf -c 2048 --port 8080 &
    OPENAI_BASE_URL=http://127.0.0.1:8080/v1 pytest --live -s tests/judges/test_real_model.py
"""

import json
import os
from pathlib import Path

import pytest

from tests.support.command import bothways, saved_report

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

pytestmark = pytest.mark.live


@pytest.fixture(autouse=True)
def sums():
    if not os.environ.get("OPENAI_BASE_URL"):
        pytest.skip(f"needs OPENAI_BASE_URL, pointing at a server of {MODEL}")
    rows = [
        {"input": f"What is {n} + 7?", "baseline": f"It is {n + 9}.", "candidate": f"It is {n + 7}."}
        for n in range(50)
    ]
    Path("pairs.json").write_text(json.dumps(rows))


def test_a_tiny_model_is_reported_as_unreliable():
    Path("bothways.toml").write_text("judge_params = { max_tokens = 64, temperature = 0 }")
    command = ("run", "pairs.json", "--judge", f"openai:{MODEL}", "--concurrency", 1)

    result, report = bothways(*command), saved_report()
    print(result.output)
    assert (result.exit_code, report["gate"]["decision"]) == (1, "judge_unreliable")
    assert (report["pairs"], report["presentations"], sum(report["outcomes"].values())) == (50, 100, 50)
    assert report["judge_calls"] >= 100

    assert bothways(*command).exit_code == 1
    assert (saved_report()["judge_calls"], saved_report()["outcomes"]) == (0, report["outcomes"])


def test_a_panel_of_tiny_models_does_not_pass_on_criteria():
    """llama.cpp serves its one model under any name, so the second member differs only in how it samples."""
    Path("bothways.toml").write_text(
        f'judge = ["openai:{MODEL}", "openai:sampled"]\n'
        'criteria = ["correctness", "tone"]\nconcurrency = 1\nmin_cases = 20\n'
        'judge_params = { max_tokens = 128, temperature = 0, "openai:sampled" = { temperature = 0.5, seed = 1 } }'
    )
    Path("pairs.json").write_text(json.dumps(json.loads(Path("pairs.json").read_text())[:20]))
    result, report = bothways("run", "pairs.json"), saved_report()
    print(result.output)
    assert (result.exit_code, report["gate"]["decision"]) == (1, "judge_unreliable")
    assert list(report["criteria"]) == ["correctness", "tone"]
    assert all(each["pairs"] == 20 > each["outcomes"]["invalid"] for each in report["criteria"].values())
    assert report["judge_calls"] >= 80

    assert bothways("run", "pairs.json").exit_code == 1
    assert saved_report()["judge_calls"] == 0
