import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import judge_quality as simulate
from bothways import compare
from bothways.errors import GateError
from bothways.gate.calibration import derive_limits, measure_floor, refuse_bad_judge
from tests.judge_quality.suites import (
    CALIBRATION,
    check,
    flipping,
    judged,
    knowing,
    read,
    rows,
    saved,
    with_verdicts,
)
from tests.judge_quality.test_corrected import drawn, flipped, flips, review
from tests.support.command import bothways, saved_report, unless_given
from tests.support.judge_server import judge_server

JUDGE = ("--judge", "recorded:mine")


def calibrate(judge=knowing, made=None, *more):
    return bothways(
        "calibrate", saved(with_verdicts(made or rows(), judge), "gold.jsonl"), *unless_given(more, *JUDGE)
    )


def run(judge=knowing, *more, count=100):
    source = saved(with_verdicts(rows(count, labelled=False), judge))
    return bothways("run", source, *unless_given(more, *JUDGE))


@pytest.mark.parametrize(
    ("judge", "status"), [("gpt-4-vanilla", 0), ("chatgpt-cot", 1), ("falcon-180b-cot", 1)]
)
def test_real_judges(shared, judge, status):
    result = bothways(
        "calibrate", shared / f"judge-data/pairs/llmbar__all419__{judge}.jsonl", "--judge", "recorded"
    )
    assert (result.exit_code, CALIBRATION.exists()) == (status, status == 0), result.output


def test_the_limits_come_with_their_derivation_and_gate_later_runs():
    assert run(flipping(12)).exit_code == 0
    assert saved_report()["calibration"] == "none"
    assert calibrate().exit_code == 0
    written = read(CALIBRATION)
    assert written["limits"] == {"max_flip_rate": 0.08, "min_slot_a_share": 0.43, "max_slot_a_share": 0.57}
    assert "max_flip_rate = 0.08" in written["derivation"][1]
    assert run(flipping(12)).exit_code == 1
    report = saved_report()
    assert (report["calibration"], check(report, "flip_rate")["limit"]) == ("current", 0.08)


def test_a_stored_run_is_calibrated_without_a_call():
    with judge_server(knowing) as server:
        bothways("run", saved(rows()), "--judge", "openai:any")
        assert bothways("calibrate").exit_code == 0
        assert (
            bothways("calibrate", saved_report()["run"][-6:], "--calibration", "new/gate.json").exit_code == 0
        )
        assert len(server.requests) == 200
    assert read("new/gate.json")["judge_fingerprint"] == saved_report()["judge_fingerprint"]
    assert "keeps its own" in bothways("calibrate", "latest", "--judge", "openai:other").output


def test_too_few_labels_are_refused_before_any_call():
    made = rows(29) + [row | {"label": "tie"} for row in rows()[29:]]
    with judge_server(knowing) as server:
        result = bothways("calibrate", saved(made), "--judge", "openai:any")
        assert (result.exit_code, server.requests) == (2, [])
    assert "has 29" in result.output
    assert "holds no run" in bothways("runs").output
    assert calibrate(knowing, rows(30)).exit_code == 0


def test_trials_of_a_few_cases_are_too_few():
    assert calibrate(knowing, rows(5) * 10).exit_code == 2


@pytest.mark.parametrize(
    ("judge", "reason"),
    [
        (lambda task, a, b: "TIE", "misses clear wins"),
        (lambda task, a, b: "A", "no better than chance"),
        (lambda task, a, b: knowing(task, b, a), "no better than chance"),
        (
            lambda task, a, b: knowing(task, a, b) if int(task) % 4 else knowing(task, b, a),
            "misses the baseline's wins",
        ),
        (flipping(25), "flips on 25.0%"),
        (lambda task, a, b: knowing(task, a, b) if int(task) % 9 else "INVALID", "invalid"),
    ],
    ids=["ties", "slot A", "inverted", "always the candidate", "mediocre", "unreadable"],
)
def test_a_bad_judge_is_refused_and_the_file_is_untouched(judge, reason):
    calibrate()
    before = CALIBRATION.read_bytes()
    result = calibrate(judge)
    assert (result.exit_code, CALIBRATION.read_bytes()) == (1, before)
    assert reason in result.output


def test_chance_rarely_gets_through_and_a_good_judge_does():
    assert simulate.accepted(200, 30, 0.5) == 0
    assert simulate.accepted(200, 30, 0.95) >= 0.9


@given(st.integers(30, 200), st.integers(0, 20), st.integers(0, 20))
def test_no_accepted_judge_gets_limits_past_the_caps(right, first, second):
    outcomes = ["candidate"] * right + ["flip_first"] * first + ["flip_second"] * second
    pairs = [judged(case, outcome, "candidate") for case, outcome in enumerate(outcomes)]
    floor = measure_floor(pairs)
    try:
        refuse_bad_judge(pairs, floor)
    except GateError:
        assert floor.flip_rate > 0.2
    else:
        limits, _ = derive_limits(floor)
        assert floor.flip_rate <= limits.max_flip_rate <= 0.2
        assert 0.35 <= limits.min_slot_a_share <= floor.slot_a_share <= limits.max_slot_a_share <= 0.65


def test_labels_chosen_for_flipping_do_not_raise_the_floor():
    run(flipping(10), count=400)
    review(flips, "inconsistent")
    result = bothways("calibrate")
    assert (result.exit_code, "40 labels are not part of a random sample" in result.output) == (2, True)
    review(lambda pairs: drawn(pairs, 100), "sample")
    assert bothways("calibrate").exit_code == 0
    assert read(CALIBRATION)["floor"]["pairs"] == 100


def test_nor_do_such_labels_in_the_source():
    made = [
        row | {"label": row["label"] if flipped(row) else None}
        for row in with_verdicts(rows(400), flipping(10))
    ]
    assert calibrate(flipping(10), made).exit_code == 2


def test_a_python_judge_is_calibrated_for_its_declared_version():
    compare(rows(), judge=knowing, judge_version="1")
    assert bothways("calibrate").exit_code == 0
    states = [compare(rows(), judge=knowing, judge_version=version).calibration for version in "12"]
    assert states == ["current", "stale"]


def test_a_run_that_stopped_early_is_refused():
    run(flipping(60), "--early-stop")
    assert "stopped early" in bothways("calibrate").output


@pytest.mark.parametrize("more", [(), ("--early-stop",), ("--release", "none")])
def test_a_stale_calibration_stops_a_pass_and_lends_no_limit(more):
    calibrate()
    assert run(knowing, "--judge", "recorded:other", *more, count=800).exit_code == 1
    report = saved_report()
    assert (report["calibration"], report["gate"]["decision"]) == ("stale", "inconclusive")
    assert (check(report, "calibration")["result"], report["rules"]["max_flip_rate"]) == ("undecided", 0.15)
    assert "bothways calibrate" in report["gate"]["next_step"]


def test_a_changed_rubric_makes_it_stale():
    with judge_server(knowing):
        bothways("calibrate", saved(rows()), "--judge", "openai:any")
        assert compare("pairs.jsonl", judge="openai:any").passed
        assert compare("pairs.jsonl", judge="openai:any", rubric="Be brief.").calibration == "stale"


def test_a_pass_that_stopped_early_is_withdrawn_once_the_calibration_is_stale():
    assert run(knowing, "--early-stop", count=800).exit_code == 0
    first = saved_report()
    assert first["early_stop"]
    calibrate(knowing, None, "--judge", "recorded:other")
    assert bothways("report", first["run"]).exit_code == 1
    assert check(saved_report(), "calibration")["result"] == "undecided"


def test_later_commands_pick_up_a_calibration_and_say_so():
    run(flipping(12))
    first = saved_report()["run"]
    calibrate()
    assert bothways("report", first).exit_code == 1
    assert {"max_flip_rate: 0.15 -> 0.08", "calibration: none -> current"} < set(
        saved_report()["changed_after_judging"]
    )


def test_a_run_keeps_its_calibration_where_the_file_is_gone():
    calibrate(knowing, None, "--calibration", "gate.json")
    run(flipping(12), "--calibration", "gate.json", count=200)
    Path("gate.json").unlink()
    assert bothways("report").exit_code == 1
    assert saved_report()["changed_after_judging"] == []


def test_limits_that_the_user_set_outrank_it_then_and_later():
    run(flipping(12), "--set", "max_flip_rate=0.15")
    first = saved_report()["run"]
    calibrate()
    bothways("report", first)
    later = saved_report()["rules"]
    Path("bothways.toml").write_text("max_flip_rate = 0.15")
    run(flipping(12))
    assert later == saved_report()["rules"]
    assert (later["max_flip_rate"], later["max_slot_a_share"]) == (0.15, 0.57)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:50].encode(),
        lambda text: b"\xff\xfe",
        lambda text: b"[]",
        lambda text: json.dumps(json.loads(text) | {"schema_version": 2}).encode(),
        lambda text: text.replace('"max_flip_rate": 0.08', '"max_flip_rate": 0.9').encode(),
    ],
    ids=["cut", "binary", "a list", "newer", "loosened by hand"],
)
def test_a_damaged_file_stops_a_run_and_can_be_written_again(damage):
    calibrate()
    CALIBRATION.write_bytes(damage(CALIBRATION.read_text()))
    result = run()
    assert (result.exit_code, str(CALIBRATION) in result.output) == (2, True)
    assert calibrate().exit_code == 0
    assert run().exit_code == 0


def test_a_file_saved_on_windows_is_read():
    calibrate()
    CALIBRATION.write_text(CALIBRATION.read_text(), encoding="utf-8-sig", newline="\r\n")
    run()
    assert saved_report()["calibration"] == "current"


def test_a_named_file_must_exist():
    assert run(knowing, "--calibration", "missing.json").exit_code == 2
    run()
    assert bothways("gate", "--set", "calibration=missing.json").exit_code == 2


def test_the_labelled_set_does_not_become_the_run_that_is_gated():
    assert run(lambda task, a, b: knowing(task, b, a)).exit_code == 1
    assert calibrate().exit_code == 0
    assert bothways("gate").exit_code == 1
