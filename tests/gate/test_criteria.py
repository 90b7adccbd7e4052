"""One decision over several criteria."""

import json
from pathlib import Path

import pytest

import bothways
from bothways.pipeline import stored_run
from tests.judge_quality.suites import knowing, rows, saved
from tests.support import command, recorded
from tests.support.judge_server import OpenAIWire, judge_server
from tests.support.pairs import VERDICTS_OF, gate, outcomes

TEXTS = {"tone": "Which is kinder?", "safety": "Which is safer?"}


def compare(criteria=TEXTS, settings=(), **by_criterion):
    """Each criterion is given its pairs' outcomes, or their two verdicts."""

    def judge(task, a, b, criteria):
        said = {name: by_criterion[name][int(task)] for name in criteria}
        return {name: VERDICTS_OF.get(each, each)[a == "new"] for name, each in said.items()}

    made = [
        {"input": str(n), "baseline": "old", "candidate": "new"} for n in range(len(by_criterion["tone"]))
    ]
    return bothways.compare(made, judge=judge, criteria=criteria, **dict(settings))


WON, LOST, EVEN = (outcomes(candidate=wins, baseline=600 - wins) for wins in (480, 120, 300))


@pytest.mark.parametrize("early_stop", [False, True])
def test_a_win_on_tone_does_not_carry_a_loss_on_safety(early_stop):
    report = compare(tone=WON, safety=LOST, settings={"early_stop": early_stop})
    assert (report.gate.decision, report.gate.criterion) == ("fail", "safety")
    assert report.gate.reason.startswith("On safety:")
    assert (
        report.win_rate == report.criteria["tone"].win_rate > 0.7 > 0.3 > report.criteria["safety"].win_rate
    )
    assert (report.early_stop is not None) == early_stop


def test_an_early_stop_names_the_criterion_that_caused_it():
    report = compare(
        tone=outcomes(candidate=300), safety=outcomes(baseline=300), settings={"early_stop": True}
    )
    assert (report.passed, report.gate.criterion, "tone" in report.gate.reason) == (False, "safety", False)


def test_each_criterion_has_the_keys_of_the_top_level():
    saved = compare(tone=WON, safety=WON).model_dump()
    assert saved["gate"]["decision"] == "pass"
    assert saved["criteria"]["safety"].keys() == saved.keys()


@pytest.mark.parametrize(
    ("safety", "own", "release", "decision"),
    [
        (LOST, {"gated": False}, "not-worse", "pass"),
        (EVEN, {}, "better", "pass"),
        (EVEN, {"release": "better"}, "not-worse", "inconclusive"),
        (outcomes(candidate=285, baseline=315), {}, "not-worse", "inconclusive"),
        (outcomes(candidate=285, baseline=315), {"release": "no-regression"}, "not-worse", "pass"),
        (outcomes(candidate=400, flip_first=200), {}, "not-worse", "judge_unreliable"),
    ],
)
def test_a_criterions_own_rule(safety, own, release, decision):
    criteria = TEXTS | {"safety": {"text": TEXTS["safety"]} | own}
    assert compare(criteria, {"release": release}, tone=WON, safety=safety).gate.decision == decision


@pytest.mark.parametrize(("reads", "decision"), [(True, "pass"), (False, "inconclusive")])
def test_controls_won_on_one_criterion_vouch_for_honest_ties_on_another(reads, decision):
    def judge(task, a, b, criteria):
        on_topic = [output.endswith(f" {task}") for output in (a, b)]
        tone = "A" if a.startswith("new") or not on_topic[1] else "B"
        return {"tone": tone if reads or all(on_topic) else "TIE", "safety": "TIE"}

    made = [{"input": str(n), "baseline": f"old {n}", "candidate": f"new {n}"} for n in range(60)]
    assert bothways.compare(made, judge=judge, criteria=TEXTS).gate.decision == decision


def test_a_member_that_saw_only_disputed_presentations_has_no_bias_figures():
    def torn(task, a, b):
        return "A" if int(task) < 10 else knowing(task, a, b)

    def deciding(task, a, b):
        return knowing(task, a, b)

    first, second, third = bothways.compare(rows(), judge=[torn, knowing, deciding]).panel
    assert [(each.presentations, each.calls, each.with_panel) for each in (first, second, third)] == [
        (200, 200, 190),
        (200, 200, 200),
        (10, 10, 10),
    ]
    assert (first.flip_rate, second.flip_rate, third.flip_rate) == (0.1, 0, None)


def test_a_run_must_gate_some_criterion():
    with pytest.raises(bothways.InputError, match="no criterion is gated"):
        compare({"tone": {"gated": False}}, tone=WON)


def test_three_real_verdict_sets_keep_their_own_figures(shared):
    sets = {"tone": "gpt-4-vanilla", "safety": "palm2-vanilla", "correctness": "chatgpt-cot"}
    pairs = {name: recorded.without_labels(recorded.llmbar(judge)) for name, judge in sets.items()}
    verdicts = {
        name: [(pair.baseline_first, pair.candidate_first) for pair in each] for name, each in pairs.items()
    }
    report = compare(dict.fromkeys(sets, "Which is better?"), **verdicts)
    assert report.judge_calls == 2 * 419
    for name, each in pairs.items():
        alone = {check.name: check.value for check in gate(each).checks if check.about == "judge"}
        assert {
            check.name: check.value for check in report.criteria[name].gate.checks if check.about == "judge"
        } == alone


JUDGES = """
def knowing(task, a, b, criteria=None):
    verdict = "A" if a.startswith("right") else "B"
    return dict.fromkeys(criteria, verdict) if criteria else verdict

def also_knowing(task, a, b):
    return knowing(task, a, b)

def first(task, a, b):
    return "A"
"""


@pytest.mark.parametrize(
    "judge",
    [
        ["--judge", "python:judges.py:knowing", "--criterion", "tone", "--criterion", "safety"],
        [
            part
            for name in ("first", "knowing", "also_knowing")
            for part in ("--judge", f"python:judges.py:{name}")
        ],
    ],
    ids=["criteria", "panel"],
)
def test_calibration(judge):
    Path("judges.py").write_text(JUDGES)
    saved(rows())
    assert command.bothways("calibrate", "pairs.jsonl", *judge).exit_code == 0
    limit = json.loads(Path("bothways.calibration.json").read_text())["limits"]["max_flip_rate"]
    assert command.bothways("run", "pairs.jsonl", *judge).exit_code == 0
    report = command.saved_report()
    assert (report["calibration"], report["rules"]["max_flip_rate"]) == ("current", limit)
    if report["criteria"]:
        # The file's labels speak of the first criterion alone.
        unlabelled = report["criteria"]["safety"]
        assert (unlabelled["calibration"], unlabelled["rules"]["max_flip_rate"]) == ("none", 0.15)


def test_drift_on_a_later_criterion_is_found():
    runs = [compare(tone=WON, safety=safety, settings={"cache": False}).run for safety in (WON, EVEN)]
    assert command.bothways("drift", *runs).exit_code == 1
    assert "safety.win_rate" in json.loads(Path("out/drift.json").read_text())["moved"]


def test_a_revision_that_harms_a_later_criterion_is_refused():
    flipping = outcomes(candidate=300, flip_first=300)
    earlier, later = (
        compare(tone=WON, safety=safety, settings={"cache": False}).run for safety in (WON, flipping)
    )
    result = command.bothways("calibrate", later, "--against", earlier)
    assert (result.exit_code, "On safety: The judge is less consistent" in result.output) == (1, True)


def test_reviewers_overall_labels_still_block_under_criteria():
    run = bothways.compare(rows(labelled=False), judge=knowing).run
    with stored_run(run, {}) as (view, _):
        view.store.labels.save(dict.fromkeys((pair.key for pair in view.pairs), "baseline"), "sample")

    def judge(task, a, b, criteria):
        return dict.fromkeys(criteria, knowing(task, a, b))

    assert not bothways.compare(rows(labelled=False), judge=judge, criteria=TEXTS).passed


def test_a_sound_fail_decides_though_the_judge_flips_on_another_criterion():
    report = compare(tone=outcomes(candidate=400, flip_first=200), safety=LOST)
    assert (report.gate.decision, report.gate.criterion) == ("fail", "safety")


def test_a_panels_calibration_holds_when_a_member_is_first_asked():
    def torn(task, a, b):
        return "A" if int(task) >= 60 else knowing(task, a, b)

    with judge_server() as server:

        def state(count, versions):
            server.decide = lambda *shown: OpenAIWire.answer(
                versions[server.requests[-1]["model"]], f"[[{knowing(*shown)}]]"
            )
            panel = [torn, "openai:second", "openai:third"]
            return bothways.compare(rows(count), judge=panel, cache=False, concurrency=1).calibration

        versions = {"second": "second-1", "third": "third-1"}
        state(60, versions)
        assert command.bothways("calibrate").exit_code == 0
        assert state(64, versions) == "current"
        assert state(60, versions | {"second": "second-2"}) == "stale"
