"""A release gate as a test. It needs no key: pytest examples/pytest"""

from pathlib import Path

DEMO = Path(__file__).resolve().parents[1] / "demo"
SOURCE = f"promptfoo:{DEMO / 'results.json'}"
# Offline stand-ins. A real judge is named like "openai:MODEL".
JUDGES = f"python:{DEMO / 'judges.py'}"


def test_the_rewritten_bot_is_not_worse(bothways):
    report = bothways.compare(SOURCE, judge=f"{JUDGES}:checks_facts")
    bothways.assert_passed(report)


def test_a_judge_that_leans_on_position_is_caught(bothways):
    report = bothways.compare(SOURCE, judge=f"{JUDGES}:leans_on_position")
    assert report.gate.decision == "judge_unreliable"
