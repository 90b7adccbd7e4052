"""Which pairs people see, and what their labels then do."""

import getpass
from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import bothways as library
from bothways.measure.sampling import shuffled_cases
from bothways.pairs.pair import Pair
from bothways.pipeline import stored_run
from bothways.review.items import blind
from bothways.swap.presentations import present
from tests.review.helpers import ANSWER, answered, exported, imported, labels, origins, pairs, review, run
from tests.support.command import bothways, saved_report

MIXED = pairs(invalid=2, candidate=10, unstable=3, flip=5)


def tasks(rows):
    return [row["task"] for row in rows]


def standings(policy):
    bothways("report", "--policy", policy)
    return [saved_report()[key] for key in ("wins", "losses", "ties", "unresolved", "excluded")]


def reversed_pair(row):
    return row | {"baseline": row["candidate"], "candidate": row["baseline"]}


def test_flips_come_first_then_unstable_then_invalid_pairs():
    run(MIXED)
    assert [task.split()[0] for task in tasks(exported())] == ["flip"] * 5 + ["unstable"] * 3 + [
        "invalid"
    ] * 2


def test_a_pair_that_the_source_labels_is_less_doubtful():
    run([row | {"label": "tie"} for row in pairs(flip=1)] + pairs(unstable=1, invalid=1))
    assert tasks(exported()) == ["unstable 0?", "flip 0?", "invalid 0?"]


def test_a_flip_that_repeats_do_not_confirm_is_less_doubtful():
    calls = Counter()

    def judge(task, a, b):
        calls[task, a] += 1
        return "B" if task != "flip 3?" and a.startswith("Old") and calls[task, a] > 1 else "A"

    library.compare(pairs(flip=8), judge=judge, repeats=3, concurrency=1, controls=False)
    assert tasks(exported())[0] == "flip 3?"


@given(st.text(), st.none() | st.text(), st.text(), st.text())
def test_what_is_shown_does_not_depend_on_which_output_is_the_candidate(task, reference, one, other):
    assume(one != other)
    first, second = (
        Pair(key=x, id=x, case="", task=task, reference=reference, baseline=x, candidate=y)
        for x, y in ((one, other), (other, one))
    )
    assert blind(first)[0] == blind(second)[0]
    assert present(first, blind(first)[1]) == present(second, blind(second)[1])


@pytest.mark.parametrize("options", [(), ("--sample", 8)])
def test_a_sheet_is_the_same_with_the_variants_exchanged(options):
    run(MIXED)
    before = exported(*options)
    run(map(reversed_pair, MIXED))
    assert exported(*options) == before


def test_the_candidate_sits_in_either_slot_about_equally_often():
    run(pairs(flip=400))
    assert 160 < sum(row["output A"].startswith("New") for row in exported()) < 240


def test_repeated_and_mirrored_trials_are_shown_once_and_each_gets_its_own_label():
    (row,) = pairs(flip=1)
    run([row, row | {"id": "again"}, reversed_pair(row) | {"id": "mirrored"}])
    (shown,) = exported()
    imported(answered([shown]))
    assert standings("review") == [2, 1, 0, 0, 0]
    assert "1 of 1 pairs are labelled" in review("--export", "more.csv")


def test_labels_settle_inconsistent_pairs_under_the_review_policy_alone():
    run(MIXED)
    before = {policy: standings(policy) for policy in ("tie", "unresolved", "consistent-only")}
    assert standings("review") == [10, 0, 0, 10, 0]
    rows = exported()
    output = imported(
        [*answered(rows[:4]), *answered(rows[4:6], "Old"), rows[6] | {ANSWER: "tie"}, *answered(rows[8:])]
    )
    assert "bothways report --policy review" in output
    # One unstable pair has no label, and an invalid pair stays unresolved with one.
    assert standings("review") == [14, 2, 1, 3, 0]
    assert saved_report()["agreement"]["labelled"] == 9
    assert {policy: standings(policy) for policy in before} == before


def test_a_label_does_not_overrule_a_consistent_judge():
    run(pairs(candidate=5))
    imported(answered(exported("--sample", 5), "Old"))
    assert standings("review") == [5, 0, 0, 0, 0]


def test_labels_carry_over_to_a_later_run_but_not_to_a_changed_output():
    rows = pairs(flip=6)
    run(rows)
    imported(answered(exported()))
    run([*rows[:0:-1], rows[0] | {"candidate": "Newer."}], "--policy", "review", "--seed", 7)
    assert (saved_report()["wins"], saved_report()["unresolved"]) == (5, 1)
    assert tasks(exported()) == ["flip 0?"]


def test_a_sample_is_every_pair_of_the_first_cases_in_the_seeded_order():
    run([row | {"case": f"c{n // 2}"} for n, row in enumerate(MIXED)], "--seed", 3)
    with stored_run("latest", {}) as (view, _):
        drawn = [view.texts(pair).task for case in shuffled_cases(view.pairs, 3)[:4] for pair in case]
    assert len(drawn) == 8
    assert tasks(exported("--sample", 4)) == drawn


def test_identical_outputs_are_not_shown():
    run([*pairs(flip=1), {"input": "Same?", "baseline": "Yes.", "candidate": "Yes."}])
    assert tasks(exported("--sample", 99)) == ["flip 0?"]


def test_outputs_that_differ_only_in_a_masked_name_are_a_tie_whatever_the_answer():
    names = {"baseline": "I am alpha.", "candidate": "I am beta."}
    run([row | names for row in pairs(flip=1)], "--set", 'mask=["alpha", "beta"]')
    (row,) = exported()
    assert row["output A"] == row["output B"] == "I am [model]."
    imported([row | {ANSWER: "A"}])
    assert labels() == {"flip 0?": "tie"}


def test_an_earlier_label_joins_the_sample_when_the_sample_reaches_it():
    run(MIXED)
    order = tasks(exported("--sample", 20))
    imported(answered(exported()))
    assert set(origins().values()) == {"inconsistent"}
    rows = exported("--sample", 20)
    assert len(rows) == 10
    imported(answered(rows[:3], "Old"))
    assert {task for task, origin in origins().items() if origin == "sample"} == set(
        order[: order.index(rows[3]["task"])]
    )
    assert "inconsistent" in origins().values()
    imported(answered(rows, "Old"))
    assert origins() == dict.fromkeys(order, "sample")
    assert Counter(labels().values()) == {"candidate": 10, "baseline": 10}


def test_relabelling_keeps_a_pair_in_the_sample():
    run(pairs(flip=4))
    doubtful = exported()
    imported(answered(exported("--sample", 2)))
    assert "Earlier labels changed: 2" in imported(answered(doubtful, "Old"), "--reviewer", getpass.getuser())
    assert Counter(origins().values()) == {"sample": 2, "inconsistent": 2}
    assert set(labels().values()) == {"baseline"}


def test_only_a_sample_gives_a_corrected_win_rate():
    run(pairs(candidate=40, flip=20))
    imported(answered(exported()))
    bothways("report")
    assert saved_report()["corrected"]["win_rate"] is None
    imported(answered(exported("--sample", 25)))
    bothways("report")
    assert saved_report()["corrected"]["labels_only_win_rate"] == 1


def test_a_run_with_nothing_to_review_says_so():
    run(pairs(candidate=3))
    assert "--sample N" in review()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--send", "--fetch"), "Give one"),
        (("--settle", "--sample", 5), "Give one"),
        (("--settle", "--set", "release=none"), "nothing to settle"),
        (("--reviewer", " "), "1 to 100 characters"),
        (("--import", "a.csv", "--dry-run"), "only with --send"),
        (("--sample", 0), "--sample"),
        (("--send",), "pairs.jsonl has no review queue"),
        (("--send", "--dry-run"), "pairs.jsonl has no review queue"),
        (("--export", "sheet.pdf"), ".csv or .xlsx"),
        (("--import", "absent.csv"), "Cannot read absent.csv"),
    ],
)
def test_bad_usage_is_refused(options, message):
    run(MIXED)
    assert message in review(*options, status=2)
