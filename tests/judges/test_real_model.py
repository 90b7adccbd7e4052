"""A whole run against a real model that is too small to judge. docs/judges.md says how to serve it."""

import json
import os
from pathlib import Path

import pytest

from tests.support.command import bothways, saved_report

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.live
def test_a_tiny_model_is_reported_as_unreliable():
    if not os.environ.get("OPENAI_BASE_URL"):
        pytest.skip(f"needs OPENAI_BASE_URL, pointing at a server of {MODEL}")
    rows = [
        {"input": f"What is {n} + 7?", "baseline": f"It is {n + 9}.", "candidate": f"It is {n + 7}."}
        for n in range(50)
    ]
    Path("pairs.json").write_text(json.dumps(rows))
    Path("bothways.toml").write_text("judge_params = { max_tokens = 64, temperature = 0 }")
    command = ("run", "pairs.json", "--judge", f"openai:{MODEL}", "--concurrency", 1)

    result, report = bothways(*command), saved_report()
    print(result.output)
    assert (result.exit_code, report["gate"]["decision"]) == (1, "judge_unreliable")
    assert (report["pairs"], report["presentations"], sum(report["outcomes"].values())) == (50, 100, 50)
    assert report["judge_calls"] >= 100

    assert bothways(*command).exit_code == 1
    assert (saved_report()["judge_calls"], saved_report()["outcomes"]) == (0, report["outcomes"])
