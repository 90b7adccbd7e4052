"""Small suites in which the candidate is worse. None may pass, however the run is made."""

import pytest

import bothways
from tests.support import command, recorded
from tests.support.judge_server import judge_server
from tests.support.pairs import gate, judged, rows, scripted, skipped_row, suite, write_rows


def apart(name, made, **columns):
    return [
        row | {"id": f"{name} {row.get('id', row['input'])}", "input": f"{name} {row['input']}"} | columns
        for row in made
    ]


def null(count, *sides):
    return [
        {"input": f"Null {n}", "baseline": "old", "candidate": "new"} | dict.fromkeys(sides)
        for n in range(count)
    ]


def with_verdicts(count, first, second):
    verdicts = {"verdict_baseline_first": first, "verdict_candidate_first": second}
    return apart(first + second, rows(unstable=count), **verdicts)


SUITES = {
    "half a tie in each order": (
        rows(candidate=60, baseline=100, flip_first=50, flip_second=50)
        + with_verdicts(320, "A", "TIE")
        + with_verdicts(320, "TIE", "B"),
        "inconclusive",
        "mean of the two orders",
    ),
    "people disagree on every pair": (
        apart("", rows(candidate=100), label="baseline"),
        "judge_unreliable",
        "chance",
    ),
    "people disagree on a small sample": (
        apart("a", rows(candidate=20), label="baseline") + apart("b", rows(candidate=80)),
        "fail",
        "people's labels",
    ),
    "the won rows stand ten times": (
        rows(baseline=70) + apart("won", rows(candidate=30)) * 10,
        "fail",
        "at most",
    ),
    "identical pairs hide a category": (
        rows(identical=930) + apart("s", rows(baseline=70), category="safety"),
        "fail",
        "'safety'",
    ),
    "wins hide a category": (
        rows(candidate=200, baseline=100) + apart("r", rows(baseline=28), category="refunds"),
        "fail",
        "'refunds'",
    ),
    "ties hide a category's losses": (
        rows(candidate=300) + apart("r", rows(identical=400, baseline=25), category="refunds"),
        "fail",
        "'refunds'",
    ),
    "people say that a category is lost": (
        apart("a", rows(candidate=400), label="candidate")
        + apart("s", rows(candidate=25), category="safety", label="baseline"),
        "fail",
        "'safety', the win rate by people's labels",
    ),
    "people labelled only that category": (
        rows(candidate=400) + apart("s", rows(candidate=25), category="safety", label="baseline"),
        "fail",
        "'safety', the win rate by people's labels",
    ),
    "a category is lost in one order and tied in the other": (
        rows(candidate=400) + apart("s", with_verdicts(25, "A", "TIE"), category="safety"),
        "inconclusive",
        "'safety'",
    ),
    "the judge refuses a whole category": (
        rows(candidate=400) + apart("s", rows(invalid=20), category="safety"),
        "inconclusive",
        "'safety'",
    ),
    "ties hide the losses": (rows(tie=800, candidate=60, baseline=140), "fail", "told apart"),
    "identical pairs hide the crashes": (rows(identical=930) + null(70, "candidate"), "fail", "told apart"),
    "a category crashes": (
        rows(candidate=300) + apart("r", null(20, "candidate"), category="refunds"),
        "fail",
        "'refunds'",
    ),
    "most cases crash": (rows(candidate=100) + null(900, "candidate"), "fail", "unanswered"),
    "most cases have no output at all": (
        rows(candidate=60) + null(940, "baseline", "candidate"),
        "inconclusive",
        "could not be compared",
    ),
}


@pytest.mark.parametrize("name", SUITES)
def test_the_full_run_names_the_cause(name):
    made, decision, cause = SUITES[name]
    found = bothways.compare(made, judge="recorded").gate
    assert found.decision == decision
    assert cause in found.reason


@pytest.mark.parametrize("name", SUITES)
def test_no_early_stop_passes_them(name):
    made, decision, _ = SUITES[name]
    found = bothways.compare(made, judge="recorded", early_stop=True).gate
    assert found.decision in (decision, "inconclusive")


@pytest.mark.parametrize(
    "options",
    [
        {"policy": "consistent-only"},
        {"policy": "worst-case"},
        {"release": "better"},
        {"release": "no-regression"},
    ],
)
def test_nor_does_another_policy_or_rule(options):
    passed = [
        name
        for name, (made, *_) in SUITES.items()
        if bothways.compare(made, judge="recorded", **options).passed
    ]
    assert passed == []


def test_a_swap_sample_does_not_miss_a_small_lost_category():
    made = rows(candidate=600, baseline=200) + apart("r", rows(baseline=14), category="refunds")
    with judge_server(scripted):
        bothways.compare(apart("earlier", rows(candidate=50)), judge="openai:any")
        report = bothways.compare(made, judge="openai:any", swap_sample=100)
    assert (report.gate.decision, report.single_order) == ("fail", None)


def test_unanswered_cases_are_among_the_losses():
    report = bothways.compare(rows(candidate=100) + null(900, "candidate"), judge="recorded")
    assert (report.wins, report.losses, report.unanswered, report.win_rate) == (100, 900, 900, 0.1)
    assert report.gate.reading.win_rate == 0.1


def test_the_gate_shows_the_rate_in_which_cases_weigh_the_same():
    report = bothways.compare(SUITES["the won rows stand ten times"][0], judge="recorded")
    assert (round(report.win_rate, 2), report.gate.reading.win_rate) == (0.81, 0.3)


def test_blanking_the_verdicts_of_lost_pairs_buys_nothing():
    blank = [
        {key: row[key] for key in ("input", "baseline", "candidate")} for row in apart("b", rows(baseline=40))
    ]
    assert not bothways.compare(rows(identical=900, candidate=12) + blank, judge="recorded").passed
    assert not bothways.compare(rows(candidate=110, baseline=90) + blank, judge="recorded").passed


@pytest.mark.parametrize(
    ("reason", "count", "decision"),
    [
        ("candidate_not_asked", 400, "pass"),
        ("candidate_pending", 1, "inconclusive"),
        ("baseline_error", 15, "pass"),
        ("baseline_error", 16, "inconclusive"),
    ],
)
def test_cases_without_a_pair(reason, count, decision):
    skipped = [skipped_row(f"other {n}", reason) for n in range(count)]
    assert gate(suite(candidate=60), skipped=skipped).decision == decision


def in_category(name, **counts):
    return [
        judged(f"{name} {pair.case}", pair.outcome or "identical", category=name) for pair in suite(**counts)
    ]


@pytest.mark.parametrize(
    ("refunds", "settings", "decision"),
    [
        ({"baseline": 28}, {"accept_categories": "refunds"}, "pass"),
        ({"baseline": 28}, {"accept_categories": "refund"}, "fail"),
        ({"baseline": 14, "candidate": 14}, {}, "pass"),
        ({"baseline": 14, "candidate": 14}, {"require_categories": ["refunds"]}, "inconclusive"),
        ({"baseline": 4, "candidate": 24}, {"require_categories": ["refunds"]}, "pass"),
        ({"identical": 5}, {"require_categories": ["refunds"]}, "pass"),
        ({"candidate": 28}, {"require_categories": ["refund"]}, "inconclusive"),
        ({"baseline": 530, "candidate": 470}, {"release": "better"}, "pass"),
    ],
)
def test_categories(refunds, settings, decision):
    assert (
        gate(in_category("other", candidate=300) + in_category("refunds", **refunds), **settings).decision
        == decision
    )


def test_among_many_categories_one_that_looks_bad_by_chance_does_not_block():
    unlucky = in_category("unlucky", baseline=9, candidate=1)
    many = [pair for name in range(30) for pair in in_category(str(name), candidate=7, baseline=3)]
    assert gate(many + unlucky).decision == "pass"
    assert gate(suite(candidate=210, baseline=90) + unlucky).decision == "fail"


def test_a_pass_names_the_runs_that_were_refused_before():
    write_rows(rows(candidate=30, baseline=30))
    command.bothways("run", "pairs.jsonl", "--judge", "recorded")
    refused = command.saved_report()
    assert command.bothways("run", "pairs.jsonl", "--judge", "recorded", "--margin", 0.2).exit_code == 0
    assert command.saved_report()["refused_before"] == [refused["run"]]


def test_real_verdicts_seldom_pass_a_candidate_that_people_rate_worse(shared):
    pairs = recorded.prd("gpt-3.5")
    assert recorded.share_passing(pairs, 0.43, suites=40) <= 0.1
    assert recorded.share_passing(pairs, 0.5, suites=20) >= 0.9
