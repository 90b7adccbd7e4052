import json
import re
import tomllib
from pathlib import Path

import pytest

from tests.support.command import bothways, saved_report
from tests.support.judge_server import judge_server
from tests.support.pairs import write_rows

CHEAP, DEAR = "openai:gpt-6-luna", "anthropic:claude-sonnet-5-5"


def pairs(cases=60, *, labelled=lambda number: True):
    """The right output is the candidate's in two cases of three."""
    rows = []
    for n in range(cases):
        winner, loser = ("candidate", "baseline") if n % 3 else ("baseline", "candidate")
        label = {"label": winner} if labelled(n) else {}
        rows.append({"input": str(n), winner: f"right {n}", loser: f"wrong {n}"} | label)
    return write_rows(rows)


def verdict(model, task, a):
    right = "A" if a.startswith("right") else "B"
    if model.startswith("first"):
        return "A"
    if model == "ties":
        return "TIE"
    errs = model.startswith("weak") and int(task) % 5 == 0
    return {"A": "B", "B": "A"}[right] if errs else right


@pytest.fixture
def server():
    with judge_server(lambda task, a, b: verdict(running.model, task, a)) as running:
        yield running


def audition(source, *judges, more=()):
    result = bothways("audition", source, *(word for each in judges for word in ("--judge", each)), *more)
    path = Path("out/audition.json")
    return result, json.loads(path.read_text()) if path.exists() else None


def test_a_panel_that_is_worse_than_its_best_member_is_called_so(server):
    result, found = audition(pairs(), "openai:weak1", "openai:weak2", "openai:good")
    assert [judge["agreement"] for judge in found["judges"]] == [0.8, 0.8, 1]
    [whole] = [panel for panel in found["panels"] if len(panel["judges"]) == 3]
    assert (whole["agreement"], whole["calls"], whole["worse_than"]) == (0.8, 2, "openai:good")
    assert (
        "Panel 1+2+3 agrees with the labels on 80.0% of pairs, and openai:good alone on 100.0%"
        in result.output
    )
    assert (result.exit_code, found["recommended"]) == (0, ["openai:good"])
    assert found["judge_calls"] == len(server.requests) == 3 * 120


def test_nothing_tells_which_variant_a_judge_prefers(server):
    result, found = audition(pairs(labelled=lambda n: False), "openai:good", "openai:first")
    assert not re.search(
        r"win(?!ner)|loss|candidate|baseline|66\.7|0\.666", result.output + json.dumps(found)
    )
    assert bothways("report").exit_code == 2
    assert "With no labels" in result.output


def test_the_printed_settings_give_the_same_figures_with_no_call(server):
    result, found = audition(pairs(), "openai:first", "openai:weak")
    settings = re.search(r"(?m)^judge = .*", result.output)[0]
    assert tomllib.loads(settings) == {"judge": "openai:weak"}
    Path("bothways.toml").write_text(settings)
    bothways("run", "pairs.jsonl")
    report, weak = saved_report(), found["judges"][1]
    assert (report["judge_calls"], report["agreement"]["accuracy"]) == (0, weak["agreement"])
    bothways("run", "pairs.jsonl", "--judge", "openai:first", "--judge", "openai:weak", "--no-controls")
    report, [panel] = saved_report(), found["panels"]
    assert (report["judge_calls"], report["slot_a_share"]) == (0, panel["slot_a_share"])


def test_of_two_judges_that_are_about_as_good_the_cheaper_is_recommended():
    with judge_server(lambda task, a, b: verdict("good", task, a)):
        _, found = audition(pairs(), DEAR, CHEAP)
    dear, cheap = found["judges"]
    assert found["recommended"] == [CHEAP]
    assert found["panels"][0]["judges"] == [CHEAP, DEAR]
    assert found["panels"][0]["cost"] == pytest.approx(dear["cost"] + cheap["cost"])
    assert found["usage"]["cost"] == pytest.approx(dear["cost"] + cheap["cost"])


def test_a_panel_is_recommended_where_it_is_clearly_better():
    source = "def {0}(task, a, b):\n    return 'AB'[a.startswith('right') == (int(task) % 5 == {1})]\n"
    Path("j.py").write_text("".join(source.format(name, n) for n, name in enumerate("xyz")))
    judges = [f"python:j.py:{name}" for name in "xyz"]
    assert audition(pairs(), *judges, more=["--max-calls", 200])[0].exit_code == 3
    result, found = audition("pairs.jsonl", *judges)
    assert (found["recommended"], found["judge_calls"]) == (judges, 160)
    assert tomllib.loads(re.search(r"(?m)^judge = .*", result.output)[0]) == {"judge": judges}
    assert audition("pairs.jsonl", *judges)[1]["judge_calls"] == 360


@pytest.mark.parametrize(
    ("judges", "cases", "said"),
    [(["first1", "first2"], 60, "worst-case"), (["ties"], 60, "fails: ties"), (["good"], 10, "20 cases")],
)
def test_none_is_recommended(server, judges, cases, said):
    result, found = audition(pairs(cases), *(f"openai:{model}" for model in judges))
    assert (result.exit_code, found["recommended"]) == (1, None)
    assert said in result.output


def test_the_sample_takes_labelled_cases_first_and_a_dry_run_counts_its_calls(server):
    source, more = pairs(200, labelled=lambda n: n % 8 == 0), ["--sample", 30]
    result, found = audition(source, "openai:good", "openai:weak", more=[*more, "--dry-run"])
    assert "120 judge calls" in result.output
    assert (found, server.requests) == (None, [])
    _, found = audition(source, "openai:good", "openai:weak", more=more)
    assert (found["cases"], found["labelled"], found["judge_calls"]) == (30, 25, 120)


def test_every_gated_criterion_is_checked():
    with judge_server(
        lambda task, a, b: {"correctness": verdict("good", task, a), "safety": "TIE", "tone": "A"}
    ):
        more = [word for name in ("correctness", "safety", "tone") for word in ("--criterion", name)]
        _, found = audition(pairs(labelled=lambda n: False), "openai:m", more=more)
    assert list(found["judges"][0]["failed"]) == ["flip_rate on tone", "slot_a_share on tone"]


@pytest.mark.parametrize("judges", [[], ["recorded"], [f"openai:{n}" for n in range(7)]])
def test_judges_that_cannot_be_tried_are_refused(judges):
    assert audition(pairs(), *judges)[0].exit_code == 2
