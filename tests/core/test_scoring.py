"""What adapters share for scorers and for agents' spans."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

import bothways
from bothways.api import PairJudge
from bothways.pairs.outputs import Output, Variant
from bothways.pairs.render import render
from bothways.platforms.contract import ScorerContract
from bothways.platforms.scoring import LiveBaseline
from bothways.platforms.spans import ToolStep, transcript


def scored(baseline, runs, judge):
    """The scores and the report of the last of several runs that one scorer served."""
    pair_judge = PairJudge(judge, controls=False)
    live = LiveBaseline(baseline and Variant(name="old", outputs=lambda: baseline), pair_judge)
    for outputs in runs:
        scores = [asyncio.run(live.score(output)) for output in outputs]
    pair_judge.close()
    variants = live.variants(Variant(name="new", outputs=lambda: runs[-1][::-1]))
    return scores, bothways.compare(*variants, judge=judge, controls=False)


def longer(task, a, b):
    return "A" if len(a) > len(b) else "B"


@pytest.fixture
def score():
    def run(samples, judge):
        baseline = [Output(input=each.input, value=each.baseline, trial=n) for n, each in enumerate(samples)]
        return scored(
            baseline, [[Output(input=each.input, value=each.candidate) for each in samples]], judge
        )[1]

    return run


class TestLiveBaseline(ScorerContract):
    pass


@given(st.permutations([1, 3, 5, None]), st.integers(0, 2))
def test_the_report_has_the_scores_that_the_scorer_gave(lengths, earlier):
    baseline = [Output(input="q", value="o" * n, trial=n) for n in (2, 4, 6, 7)]
    outputs = [Output(input="q", value=n and "n" * n) for n in lengths]
    scores, report = scored(baseline, [[Output(input="q", value="earlier")] * earlier, outputs], longer)
    assert (report.judge_calls, report.unanswered) == (0, 1)
    assert sum(score.win for score in scores) / 4 == report.win_rate


def test_expected_values_stand_for_the_baseline_and_are_no_reference():
    def judge(task, a, b, reference):
        assert reference is None
        return longer(task, a, b)

    outputs = [Output(input="q", value="new", reference=expected) for expected in ("a", "longer", None)]
    scores, report = scored(None, [outputs], judge)
    assert ([score.win for score in scores], report.wins, report.losses) == ([1, 0, None], 1, 1)


CALLED = '[assistant]\nTool call: look\n{\n  "city": "Oslo"\n}\n\n[tool]\nRain\n\n[assistant]\nWet'
CONVERSATION = [
    HumanMessage("Weather?"),
    AIMessage("", tool_calls=[{"name": "look", "args": {"city": "Oslo"}, "id": "1"}]),
    ToolMessage("Rain", tool_call_id="1"),
    AIMessage("Wet"),
]


def test_a_transcript_is_the_same_from_tool_spans_and_from_prompts():
    steps, messages = (
        [ToolStep("look", {"city": "Oslo"}, "Rain")],
        [each.model_dump() for each in CONVERSATION],
    )
    assert render(transcript(steps, [], "Wet")) == CALLED
    assert render(transcript(steps, [], json.dumps({"messages": messages}))) == CALLED
    assert render(transcript([], [messages[:1], messages[:3]], messages[3])) == CALLED
    assert transcript([], [messages[:1]], "Wet") == "Wet"
    assert transcript(steps, [], None) is None


def test_a_response_object_ends_a_transcript_with_its_answer_alone():
    response = {"model": "gpt-4o", "choices": [{"message": {"role": "assistant", "content": "Wet"}}]}
    assert render(transcript([ToolStep("look", {"city": "Oslo"}, "Rain")], [], response)) == CALLED
