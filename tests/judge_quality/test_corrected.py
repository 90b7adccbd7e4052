import random
from pathlib import Path

import pytest

import bothways
from benchmarks import judge_quality as simulate
from bothways.measure.sampling import shuffled_cases
from bothways.pipeline import stored_run
from bothways.store.database import open_store
from tests.judge_quality.suites import flipping, rows, with_verdicts

JUDGE = flipping(20)


def labelled_where(keep, count=400, **settings):
    made = [row | {"label": row["label"] if keep(row) else None} for row in with_verdicts(rows(count), JUDGE)]
    return bothways.compare(made, judge="recorded", **settings)


def flipped(row):
    return row["verdict_baseline_first"] == row["verdict_candidate_first"]


def review(choose, origin):
    """Label the latest run's chosen pairs rightly, and report again."""
    with stored_run("latest", {}) as (view, _):
        labels = {
            pair.key: "candidate" if int(pair.id[1:]) % 4 else "baseline" for pair in choose(view.pairs)
        }
    with open_store(Path(".bothways")) as store:
        store.labels.save(labels, origin)
    with stored_run("latest", {}) as (view, _):
        return view.report


def flips(pairs):
    return [pair for pair in pairs if pair.outcome == "flip_first"]


def drawn(pairs, cases=60):
    return [pair for case in shuffled_cases(pairs, 0)[:cases] for pair in case]


@pytest.mark.parametrize("path", simulate.PRD, ids=lambda path: path.stem)
def test_twenty_labelled_cases_hold_the_win_rate_that_people_gave(shared, path):
    coverage, width, _ = simulate.corrected_coverage(200, simulate.recorded(path), 20)
    assert coverage >= 0.93
    assert width < 0.25


def test_a_good_judge_narrows_the_interval_and_its_errors_are_corrected():
    coverage, width, alone = simulate.corrected_coverage(200, simulate.generous_suite(500, 0.1), 60)
    assert coverage >= 0.93
    assert width < 0.8 * alone


def test_with_every_pair_labelled_it_is_the_labels_own_rate():
    corrected = labelled_where(lambda row: True).corrected
    assert (corrected.win_rate, corrected.judge_weight) == (0.75, 0)


def test_identical_pairs_count_as_ties_without_a_label():
    same = [{"input": f"same {n}", "baseline": "x", "candidate": "x"} for n in range(100)]
    corrected = bothways.compare(rows() + same, judge=JUDGE).corrected
    assert corrected.win_rate == 0.625


def test_a_random_part_of_the_source_is_used():
    kept = set(random.Random(0).sample(range(400), 60))
    corrected = labelled_where(lambda row: int(row["input"]) in kept).corrected
    assert corrected.labelled == 60
    assert corrected.judge_weight > 0.5
    assert corrected.win_rate_interval[0] < 0.75 < corrected.win_rate_interval[1]


@pytest.mark.parametrize(
    ("keep", "reason"),
    [
        (flipped, "inconsistent pairs are 100% of the labelled pairs and 20% of all"),
        (lambda row: not flipped(row), "not a random sample"),
        (lambda row: row["label"] == "baseline", "the candidate's losses"),
        (lambda row: int(row["input"]) < 5, "5 of the 10 cases"),
    ],
)
def test_source_labels_that_are_visibly_no_sample_give_no_estimate(keep, reason):
    corrected = labelled_where(keep).corrected
    assert (corrected.win_rate, corrected.win_rate_interval) == (None, None)
    assert reason in corrected.withheld


def test_labels_on_one_category_give_no_estimate():
    made = [row | {"category": "maths"} for row in rows(40)]
    made += [row | {"category": "code"} for row in rows(200, labelled=False)[40:]]
    assert "'maths'" in bothways.compare(made, judge=JUDGE).corrected.withheld


def test_reviewed_flips_are_no_sample():
    labelled_where(lambda row: False)
    report = review(flips, "inconsistent")
    assert (report.agreement.labelled, report.agreement.chosen) == (80, 80)
    assert report.corrected.win_rate is None
    assert "review --sample" in report.corrected.withheld


def test_a_sample_keeps_the_flips_that_were_reviewed_before_it_and_no_others():
    labelled_where(lambda row: False)
    review(flips, "inconsistent")
    report = review(lambda pairs: [pair for pair in drawn(pairs) if not pair.review_label], "sample")
    assert 57 <= report.corrected.labelled == report.agreement.labelled <= 60
    assert report.agreement.accuracy_interval[0] < 0.8 < report.agreement.accuracy_interval[1]
    assert report.corrected.win_rate_interval[0] < 0.75 < report.corrected.win_rate_interval[1]


def test_the_doubtful_part_of_a_sample_is_no_sample():
    labelled_where(lambda row: False)
    assert review(lambda pairs: flips(drawn(pairs, 150)), "sample").corrected.win_rate is None


def test_an_older_sample_is_none_of_a_run_whose_outputs_changed():
    bothways.compare(rows(400, labelled=False), judge=JUDGE)
    assert review(drawn, "sample").corrected.labelled == 60
    changed = [
        row | {"candidate": row["candidate"] + "!" * (n % 2)}
        for n, row in enumerate(rows(400, labelled=False))
    ]
    report = bothways.compare(changed, judge=JUDGE)
    assert report.agreement is not None
    assert report.corrected.win_rate is None
