from pathlib import Path

from benchmarks import judge_quality as simulate
from tests.judge_quality.suites import CALIBRATION, flipping, knowing, read, rows, saved, with_verdicts
from tests.support.command import bothways, saved_report, unless_given
from tests.support.judge_server import OpenAIWire, judge_server


def run(*more, count=60):
    bothways("run", saved(rows(count)), *unless_given(more, "--judge", "openai:any"))
    return saved_report()["run"]


def recorded(judge, made):
    bothways("run", saved(with_verdicts(made, judge)), "--judge", "recorded")
    return saved_report()["run"]


def drift(*arguments):
    return bothways("drift", *arguments).exit_code, read("out/drift.json")


def served_by(version, judge=knowing):
    return lambda task, a, b: OpenAIWire.answer(version(task), f"[[{judge(task, a, b)}]]")


def test_one_run_is_judged_again_past_the_cache():
    with judge_server(knowing) as server:
        run()
        status, found = drift()
        assert len(server.requests) == 240
    assert (status, found["decision"], found["changed"], found["judge_changes"]) == (0, "steady", [], {})


def test_a_new_served_version_that_judges_differently_is_drift():
    with judge_server(served_by(lambda _: "any-01")) as server:
        run(count=100)
        server.decide = served_by(lambda _: "any-02", flipping(30))
        status, found = drift()
    assert (status, found["judge_changes"]) == (1, {"served version": "any-01 -> any-02"})
    assert {"flip_rate", "a_verdicts"} <= set(found["moved"])
    assert [pair["after"] for pair in found["changed"]] == ["flip_first"] * 30
    assert found["shifts"]["flip_rate"]["p_value"] == 2 * 0.5**30


def test_several_changes_at_once_are_said():
    with judge_server(knowing):
        runs = (
            run(),
            run("--judge", "openai:other", "--rubric", "Be brief.", "--set", "judge_params={temperature=1}"),
        )
    status, found = drift(*runs)
    assert (status, list(found["judge_changes"])) == (0, ["model", "prompt", "setting temperature"])
    assert "Several things changed at once" in found["notes"][0]


def test_a_run_from_the_cache_shows_nothing():
    with judge_server(knowing):
        first, second = run(), run()
        result = bothways("drift", first, second)
        assert (result.exit_code, "reused the verdicts" in result.output) == (2, True)
        assert drift(first, run("--no-cache"))[0] == 0


def test_a_judge_set_up_otherwise_is_refused_before_any_call():
    with judge_server(knowing) as server:
        first = run("--rubric", "Be brief.")
        result = bothways("drift")
        assert (result.exit_code, "prompt" in result.output, len(server.requests)) == (2, True, 120)
        assert drift(first, "--set", "rubric=Be brief.")[1]["judge_changes"] == {}
        assert list(drift(first, "--judge", "openai:any")[1]["judge_changes"]) == ["prompt"]


def test_an_interrupted_check_leaves_no_older_result_and_continues():
    with judge_server(knowing) as server:
        first = run()
        drift()
        assert bothways("drift", "--set", "max_calls=50").exit_code == 3
        assert not Path("out/drift.json").exists()
        assert first in bothways("gate").output
        assert (drift()[0], len(server.requests)) == (0, 3 * 120)


def test_changes_that_cancel_in_every_average_are_found():
    def reversing(task, a, b):
        return knowing(task, b, a) if int(task) % 8 < 2 else knowing(task, a, b)

    status, found = drift(recorded(knowing, rows(96)), recorded(reversing, rows(96)[::-1]))
    assert (status, found["moved"], found["shifts"]["win_rate"]["change"]) == (1, ["order_agreement"], 0)


def test_few_shared_cases_do_not_show_a_steady_judge():
    first = recorded(knowing, rows(60))
    status, found = drift(first, recorded(knowing, rows(100)[50:]))
    assert (status, found["decision"], found["pairs"]) == (1, "too_few", 10)
    assert bothways("drift", first, recorded(knowing, rows(100)[60:])).exit_code == 2
    assert "cannot be given again" in bothways("drift").output


def test_a_run_served_by_several_versions_is_flagged():
    with judge_server(served_by(lambda task: f"any-0{int(task) % 2}")):
        run()
    assert "any-00 (60 verdicts), any-01 (60 verdicts)" in saved_report()["notes"][-1]


def test_a_version_other_than_the_calibrated_one_makes_the_calibration_stale():
    with judge_server(served_by(lambda _: "any-01")) as server:
        run()
        bothways("calibrate")
        server.decide = served_by(lambda _: "any-02")
        run("--no-cache")
    report = saved_report()
    assert (report["calibration"], report["gate"]["decision"]) == ("stale", "inconclusive")
    assert "made on any-01, and any-02 served this run" in report["gate"]["reason"]
    assert report["rules"]["max_flip_rate"] == 0.15 != read(CALIBRATION)["limits"]["max_flip_rate"]


def test_noise_is_rarely_called_drift():
    assert simulate.drift_found(150) <= 0.05
