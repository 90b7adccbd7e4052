"""Ways to an answer where the default gives none, and the advice that leads to them."""

import re
import shlex
from dataclasses import replace
from statistics import median

import pytest
from msgspec import structs

import bothways
from bothways.gate.calibration import require_enough
from bothways.gate.decision import decide
from bothways.gate.people import settle
from bothways.measure.labelling import labelling_of
from bothways.measure.reviewers import measure_reviewers
from bothways.measure.sampling import shuffled_cases
from bothways.resolve.votes import majority
from tests.support import command, recorded, simulations
from tests.support.judge_server import OpenAIWire, as_json, judge_server
from tests.support.pairs import evidence, gate, judged, rows, scripted, skipped_row, suite, write_rows


@pytest.mark.parametrize(
    ("counts", "options", "decision"),
    [
        ({"candidate": 50, "baseline": 1, "flip_first": 29}, {}, "judge_unreliable"),
        ({"candidate": 50, "baseline": 1, "flip_first": 29}, {"policy": "worst-case"}, "pass"),
        ({"candidate": 1, "baseline": 60, "flip_first": 19}, {"policy": "worst-case"}, "fail"),
        ({"candidate": 35, "baseline": 5, "flip_first": 40}, {"policy": "worst-case"}, "inconclusive"),
        ({"candidate": 70, "invalid": 10}, {"policy": "worst-case"}, "judge_unreliable"),
        ({"identical": 900, "baseline": 30, "flip_first": 20}, {"policy": "worst-case"}, "inconclusive"),
        ({"candidate": 32, "baseline": 2, "tie": 1}, {}, "too_few"),
        ({"candidate": 32, "baseline": 2, "tie": 1}, {"policy": "worst-case"}, "pass"),
        ({"candidate": 19}, {"policy": "worst-case"}, "too_few"),
        (
            {"candidate": 20, "flip_first": 40},
            {"policy": "worst-case", "release": "none"},
            "judge_unreliable",
        ),
        ({"identical": 20}, {}, "pass"),
        ({"identical": 19}, {}, "too_few"),
        ({"identical": 35}, {"release": "no-regression"}, "pass"),
        ({"candidate": 28, "baseline": 32}, {"release": "no-regression"}, "pass"),
        ({"candidate": 20, "baseline": 40}, {"release": "no-regression"}, "fail"),
        ({"candidate": 470, "baseline": 540}, {"release": "no-regression"}, "fail"),
        ({"candidate": 30, "flip_first": 30}, {"release": "no-regression"}, "judge_unreliable"),
        ({"tie": 60}, {"release": "no-regression"}, "inconclusive"),
    ],
)
def test_other_policies_and_rules(counts, options, decision):
    assert gate(suite(**counts), **options).decision == decision


def test_no_regression_says_which_drop_it_would_catch():
    drop = gate(suite(candidate=100, baseline=100), release="no-regression").detectable_drop
    assert drop == pytest.approx(0.1, abs=0.005)
    assert gate(suite(candidate=80, baseline=120), release="no-regression").decision == "fail"


def test_twenty_cases_do_for_a_calibrated_judge():
    labelled = [
        row | {"label": row["input"].partition("(")[2][:-1]} for row in rows(candidate=30, baseline=30)
    ]
    bothways.compare(labelled, judge="recorded:mine")
    small = rows(candidate=32, baseline=2, tie=1)
    assert bothways.compare(small, judge="recorded:mine").gate.decision == "too_few"
    assert command.bothways("calibrate", write_rows(labelled), "--judge", "recorded:mine").exit_code == 0
    assert bothways.compare(small, judge="recorded:mine").passed


def label_sample(pairs, labels):
    """Labels the first cases of the seeded order; None is a skip."""
    for case, label in zip(shuffled_cases([pair for pair in pairs if pair.differs], 0), labels, strict=False):
        for pair in case:
            pair.review_label, pair.drawn = label, label is not None
    return pairs


def test_people_settle_the_real_comparisons_with_few_labels(shared):
    counts = []
    for pairs in recorded.prd_comparisons("claude-1").values():
        if (decision := gate(recorded.as_people_judged(pairs)).decision) != "inconclusive":
            settlement = recorded.settled_by_people(pairs)
            assert settlement.decision == decision
            counts.append(settlement.labelled)
    assert (len(counts), median(counts) <= 20) == (16, True)


def test_people_seldom_pass_a_candidate_on_the_line():
    assert simulations.people_pass_at_the_line(cases=80, ties=0.1, draws=300) <= 0.025


@pytest.mark.parametrize(("label", "decision"), [("candidate", "pass"), ("baseline", "fail")])
def test_a_skipped_pair_counts_against_either_decision(label, decision):
    def settled(labels):
        return settle(evidence(label_sample(suite(flip_first=200), labels)))

    assert settled([label] * 12).decision == decision
    assert settled([None, label] * 12).decision is None
    found = settled([None, *[label] * 7] * 5)
    assert (found.decision, found.labelled, found.skipped) == (decision, 35, 5)


def test_skips_do_not_discard_the_sample():
    pairs = label_sample(suite(candidate=200), [None, *["candidate"] * 7] * 5)
    assert len(labelling_of(pairs, 0).random) == 35


def test_labels_that_were_not_drawn_decide_nothing():
    pairs = suite(flip_first=200)
    for pair in pairs[:60]:
        pair.review_label = "candidate"
    assert gate(pairs).decision == "judge_unreliable"
    assert (
        gate([structs.replace(pair, label="candidate", review_label=None) for pair in pairs]).decision
        == "judge_unreliable"
    )


def test_identical_pairs_do_not_settle_it_for_people():
    assert (
        settle(evidence(label_sample(suite(identical=930, flip_first=70), ["candidate"] * 3))).decision
        is None
    )


def test_people_count_unanswered_cases_as_losses():
    pairs = label_sample(suite(flip_first=40), ["candidate"] * 40)
    assert gate(pairs, unanswered=160).decision == "fail"


def test_people_do_not_pass_a_category_that_they_have_not_seen():
    refunds = [judged(f"r{n}", "baseline", category="refunds") for n in range(28)]
    pairs = label_sample(suite(candidate=1000) + refunds, ["candidate"] * 12)
    assert (gate(pairs).decision, "'refunds'" in gate(pairs).reason) == ("fail", True)
    for pair in refunds:
        pair.review_label = "candidate"
    assert (gate(pairs).decision, gate(pairs).decided_by) == ("pass", "people")


@pytest.mark.parametrize(("label", "decision"), [("baseline", "fail"), ("candidate", "pass")])
def test_a_judge_that_flips_does_not_let_people_pass_an_unseen_category(label, decision):
    safety = [judged(f"s{n}", "baseline", category="safety") for n in range(20)]
    pairs = label_sample(suite(candidate=660, flip_first=340) + safety, ["candidate"] * 12)
    found = gate(pairs)
    assert (found.decision, "'safety'" in found.reason, "--settle" in found.next_step) == (
        "judge_unreliable",
        True,
        True,
    )
    assert settle(evidence(pairs)).decision is None
    for (pair,) in shuffled_cases(pairs, 0)[:700]:
        pair.review_label, pair.drawn = label if pair.category else "candidate", True
    assert (gate(pairs).decision, gate(pairs).decided_by) == (decision, "people")


def test_an_old_sample_does_not_pass_a_change_that_spared_it():
    pairs = label_sample(suite(candidate=200), ["candidate"] * 25)
    assert gate(pairs).decided_by == "people"
    changed = [pair if pair.drawn else judged(pair.case, "baseline") for pair in pairs]
    assert (gate(changed).decision, gate(changed).decided_by) == ("fail", "judge")


def test_the_majority_counts_and_disagreement_is_shown():
    choices = [("candidate", "candidate", "tie"), ("candidate", "baseline"), ("tie", "tie"), ("baseline",)]
    pairs = [
        judged(
            n,
            "tie",
            id=f"p{n}",
            category="c",
            votes=tuple(zip("xyz", each, strict=False)),
            review_label=majority(each),
        )
        for n, each in enumerate(choices)
    ]
    assert [pair.review_label for pair in pairs] == ["candidate", None, "tie", "baseline"]
    found = measure_reviewers(pairs)
    assert (found.labels, found.shared, found.split) == ({"x": 4, "y": 3, "z": 1}, 3, 1)
    assert (found.disagreement, found.disagreed_ids, found.disagreed_by_category) == (
        2 / 3,
        ["p0", "p1"],
        {"c": 2},
    )


def advised_command(report):
    return shlex.split(re.search("`bothways (.*?)`", report.gate.next_step)[1])


@pytest.mark.parametrize(
    "counts", [{"candidate": 50, "baseline": 1, "flip_first": 29}, {"candidate": 32, "baseline": 2, "tie": 1}]
)
def test_the_advised_worst_case_decides_and_is_marked(counts):
    arguments = advised_command(bothways.compare(rows(**counts), judge="recorded"))
    assert arguments == ["gate", "--policy", "worst-case"]
    result = command.bothways(*arguments)
    assert (result.exit_code, "after judging" in result.output) == (0, True)


def test_advice_names_the_run_once_it_is_not_the_latest():
    first = bothways.compare(rows(candidate=50, baseline=1, flip_first=29), judge="recorded")
    bothways.compare(rows(baseline=60), judge="recorded")
    command.bothways("report", first.run)
    assert f"`bothways gate {first.run} --policy worst-case`" in command.saved_report()["gate"]["next_step"]


@pytest.mark.parametrize("counts", [{"candidate": 40, "flip_first": 40}, {"candidate": 5, "flip_first": 5}])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_repeats_are_advised_only_for_a_judge_that_can_be_called(counts, is_recorded):
    step = decide(replace(evidence(suite(**counts)), is_recorded=is_recorded)).next_step
    assert "bothways audition" in step
    assert ("--repeats" in step) != is_recorded


def test_the_advised_labels_settle_it():
    pairs = suite(candidate=40, baseline=4, flip_first=36)
    found = gate(pairs)
    assert ("review --settle" in found.next_step, "--repeats" in found.next_step) == (True, True)
    labels = (["candidate"] * 3 + ["baseline"]) * 20
    assert found.more_labels < 40
    assert gate(label_sample(pairs, labels[: found.more_labels + 4])).decision == "pass"


@pytest.mark.parametrize(
    ("wins", "losses", "decision"), [(19, 16, "pass"), (33, 27, "pass"), (24, 36, "fail"), (10, 0, "pass")]
)
def test_the_advised_cases_settle_it(wins, losses, decision):
    total = wins + losses + gate(suite(candidate=wins, baseline=losses)).more_cases

    def grown(factor):
        each = factor * total / (wins + losses)
        return gate(suite(candidate=round(wins * each), baseline=round(losses * each))).decision

    assert (grown(1.1), grown(0.8) in ("inconclusive", "too_few")) == (decision, True)


def test_unresolved_pairs_are_named_and_labelling_them_works():
    pairs = suite(candidate=180, baseline=140, tie=35, flip_first=23, flip_second=22)
    found = gate(pairs, policy="unresolved")
    assert (found.decision, found.more_cases) == ("inconclusive", None)
    assert "45 flipped or unstable pairs" in found.next_step
    assert "`bothways gate --policy review`" in found.next_step
    labelled = [
        structs.replace(pair, review_label="tie") if "flip" in pair.outcome else pair for pair in pairs
    ]
    assert gate(labelled, policy="review").decision == "pass"


def test_missing_outputs_are_named():
    found = gate(suite(candidate=190, baseline=165), unanswered=45)
    assert (found.decision, "no answer 45 times" in found.next_step) == ("inconclusive", True)
    assert gate(suite(candidate=214, baseline=186)).decision == "pass"


def test_a_rate_on_the_line_gets_no_count_of_cases():
    found = gate(suite(candidate=180, baseline=220))
    assert (found.more_cases, "too close to the line" in found.next_step) == (None, True)


def test_calibrate_asks_for_a_larger_sample_than_was_labelled():
    with pytest.raises(bothways.InputError, match="--sample 100`"):
        require_enough(suite(candidate=20), sampled=50)


@pytest.mark.parametrize(
    ("finish", "cause"),
    [
        ("stop", "no verdict that can be read"),
        ("length", "ran out of tokens"),
        ("content_filter", "provider refused"),
    ],
)
def test_the_cause_of_invalid_replies_is_named(finish, cause):
    def answer(task, a, b):
        if "invalid" not in task:
            return scripted(task, a, b)
        body = OpenAIWire.answer("any", "Let me think")
        body["choices"][0]["finish_reason"] = finish
        return as_json(body)

    with judge_server(answer):
        report = bothways.compare(rows(candidate=50, invalid=10), judge="openai:any")
    assert (report.gate.decision, cause in report.gate.next_step) == ("judge_unreliable", True)


def test_a_python_judge_is_told_what_to_return():
    assert (
        "Make the function return"
        in bothways.compare(rows(candidate=50, invalid=10), judge=scripted).gate.next_step
    )


def test_labels_on_every_case_that_leave_it_open_are_reported():
    def labelled(cases):
        return gate(label_sample(suite(flip_first=cases), ["candidate", "baseline"] * cases))

    found = labelled(60)
    assert "People's labels on 60 cases" in found.reason
    assert "audition" not in found.next_step
    assert labelled(60 + found.more_cases + 2).decision == "pass"


def test_more_cases_are_not_promised_to_settle_what_another_check_blocks():
    flipping = gate(suite(candidate=12, baseline=6, flip_first=7))
    assert (flipping.decision, flipping.more_cases, "--settle" in flipping.next_step) == (
        "too_few",
        None,
        True,
    )
    assert "would settle" not in gate(suite(candidate=8, flip_first=4)).next_step
    gaps = gate(suite(candidate=40), skipped=[skipped_row(f"s{n}", "baseline_error") for n in range(40)])
    assert (gaps.decision, "`baseline_error`" in gaps.next_step) == ("too_few", True)


def test_a_fail_by_people_points_to_their_labels():
    found = gate(label_sample(suite(flip_first=60), ["baseline"] * 15))
    assert (found.decision, "people gave to the baseline" in found.next_step) == ("fail", True)


def test_a_pass_by_people_under_no_regression_says_how_little_it_proves():
    found = gate(label_sample(suite(flip_first=60), ["candidate", "baseline"] * 30), release="no-regression")
    assert (found.decision, found.decided_by, "meets" in found.reason) == ("pass", "people", False)
    assert found.detectable_drop == pytest.approx(0.18, abs=0.01)
