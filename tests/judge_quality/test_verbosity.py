import pytest

import bothways
from benchmarks import judge_quality as simulate
from bothways.measure.verbosity import measure_verbosity
from tests.judge_quality.suites import check, judged, knowing, rows, with_verdicts
from tests.support.judge_server import longer


def padded(made, candidate_longer):
    """One output of each pair becomes several times as long."""
    for row in made:
        row["candidate" if candidate_longer(int(row["input"])) else "baseline"] += " and so on" * 5
    return made


def gated(made, judge, **settings):
    return bothways.compare(with_verdicts(made, judge), judge="recorded", **settings).model_dump()


def test_bias_is_found_in_a_real_judge(shared):
    report = bothways.compare(shared / "judge-data/pairs/llmbar__all419__chatgpt-cot.jsonl", judge="recorded")
    assert report.verbosity.bias.favours == "longer"
    assert sum(bucket.pairs for bucket in report.verbosity.buckets) == report.pairs


@pytest.mark.parametrize(("cases", "trials"), [(100, 1), (60, 5)])
def test_a_length_blind_judge_is_rarely_accused(cases, trials):
    assert simulate.bias_found(300, cases, trials) <= 0.07


def test_a_judge_that_partly_goes_by_length_is_found():
    assert simulate.bias_found(50, 200, by_length=0.3) >= 0.9


@pytest.mark.parametrize("steepness", [2, 100])
def test_the_length_controlled_interval_holds_the_truth(steepness):
    assert simulate.length_controlled_coverage(200, 200, steepness) >= 0.93


def test_pairs_are_bucketed_by_length_ratio():
    lengths = [(100, 0), (100, 50), (100, 70), (100, 90), (0, 0), (100, 124), (100, 125), (100, 200), (0, 1)]
    found = measure_verbosity(
        [judged(i, "candidate", lengths=each) for i, each in enumerate(lengths)], [], "tie"
    )
    assert [bucket.pairs for bucket in found.buckets] == [2, 1, 3, 1, 2]
    assert found.longer_wins == 0.5


def test_a_win_by_length_alone_passes_only_without_the_check():
    made = padded(rows(200, labelled=False), lambda number: number % 5)
    plain, checked = gated(made, longer), gated(made, longer, check_length_controlled=True, release="better")
    assert (plain["gate"]["decision"], plain["win_rate"]) == ("pass", 0.8)
    assert plain["verbosity"]["length_controlled_win_rate"] == pytest.approx(0.5, abs=1e-3)
    assert (checked["gate"]["decision"], check(checked, "release")["result"]) == ("inconclusive", "pass")


def test_a_win_on_merit_passes_both_checks():
    report = gated(
        padded(rows(200), lambda n: n % 5), knowing, check_length_controlled=True, check_verbosity=True
    )
    assert report["gate"]["decision"] == "pass"
    assert report["verbosity"]["length_controlled_win_rate"] == pytest.approx(0.75, abs=0.01)


def test_a_worse_candidate_that_wins_by_length_fails():
    def by_length_mostly(task, a, b):
        return longer(task, a, b) if int(task) % 3 else "A" if a.startswith("base") else "B"

    made = [{"input": str(n), "baseline": f"base {n}", "candidate": f"cand {n}"} for n in range(900)]
    report = gated(padded(made, lambda number: number % 5), by_length_mostly, check_length_controlled=True)
    assert (check(report, "release")["result"], report["gate"]["decision"]) == ("pass", "fail")


def test_unanswered_cases_count_against_the_length_controlled_check():
    made = padded(rows(200), lambda number: number % 5)
    lost = [{"input": f"lost {n}", "baseline": "an answer", "candidate": None} for n in range(40)]
    whole, partial = (
        check(
            bothways.compare(each, judge=knowing, check_length_controlled=True).model_dump(),
            "length_controlled",
        )
        for each in (made, made + lost)
    )
    assert partial["value"] < whole["value"] - 0.1


def test_lengths_that_do_not_overlap_leave_the_check_undecided():
    report = gated(padded(rows(), lambda _: True), knowing, check_length_controlled=True)
    assert report["verbosity"]["length_controlled_win_rate"] is None
    assert "hardly overlap" in report["verbosity"]["withheld"]
    assert report["gate"]["decision"] == "inconclusive"


def test_identical_pairs_keep_their_share():
    pairs = [judged(n, "candidate", lengths=(100, 300) if n % 5 else (300, 100)) for n in range(100)]
    pairs += [judged(n, (None, None), identical=True) for n in range(100, 200)]
    assert measure_verbosity(pairs, [], "tie").length_controlled_win_rate == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("made", "judge", "decision"),
    [
        (rows(200), longer, "judge_unreliable"),
        (rows(200, labelled=False), knowing, "inconclusive"),
        (rows(30) + rows(200, labelled=False)[30:], knowing, "inconclusive"),
    ],
    ids=["biased", "no labels", "few labels"],
)
@pytest.mark.parametrize("early_stop", [False, True])
def test_the_verbosity_check_passes_only_on_evidence(made, judge, decision, early_stop):
    made = padded([dict(row) for row in made], lambda number: number % 5)
    assert gated(made, judge, check_verbosity=True, early_stop=early_stop)["gate"]["decision"] == decision
