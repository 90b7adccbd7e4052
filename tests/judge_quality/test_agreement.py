from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bothways
from bothways.measure.agreement import measure_agreement
from bothways.measure.betting import stopped_interval
from bothways.measure.corrected import measure_corrected
from bothways.measure.intervals import t_interval
from bothways.measure.noise import measure_noise
from bothways.measure.verbosity import measure_verbosity
from bothways.model import LABELS, VERDICTS
from tests.judge_quality.suites import flipping, judged, knowing, read, rows, with_verdicts

LABELLED = (
    *(
        f"llmbar__all419__{judge}"
        for judge in ("chatgpt-cot", "falcon-180b-cot", "gpt-4-cot", "gpt-4-vanilla", "palm2-vanilla")
    ),
    "llmbar__mtbench200__gpt-4-vanilla",
    "prd__vicuna80-10matchups__gpt-3.5",
    "prd__vicuna80-10matchups__gpt-4",
)

both_orders = st.tuples(st.sampled_from(VERDICTS), st.sampled_from(VERDICTS))
lengths = st.tuples(st.integers(0, 9), st.integers(0, 9))
any_pair = st.builds(
    judged,
    st.integers(0, 40),
    both_orders,
    st.sampled_from(LABELS),
    lengths,
    repeats=st.tuples(both_orders, both_orders),
)


@pytest.mark.parametrize("name", LABELLED)
def test_the_independent_counts_are_reproduced(shared, name):
    folder = shared / "judge-data"
    expected = read(folder / "expected.json")["files"][f"{name}.jsonl"]["counts"]["labels"]
    found = bothways.compare(folder / f"pairs/{name}.jsonl", judge="recorded").agreement
    assert found.labelled == expected["labelled"]
    assert found.accuracy == expected["correct_resolved"] / expected["labelled"]
    assert (found.accuracy_baseline_first, found.accuracy_candidate_first, found.kappa) == pytest.approx(
        [
            expected[key]
            for key in (
                "accuracy_baseline_first",
                "accuracy_candidate_first",
                "cohen_kappa_resolved_valid_pairs",
            )
        ],
        abs=1e-6,
    )


def test_flips_count_as_ties_and_invalid_pairs_as_wrong():
    found = measure_agreement(
        [
            judged(1, "candidate", "candidate"),
            judged(2, "flip_first", "tie"),
            judged(3, ("TIE", "A"), "candidate"),
            judged(4, ("INVALID", "TIE"), "tie"),
        ]
    )
    assert (found.accuracy, found.clear_winners, found.accuracy_clear_winners) == (0.5, 2, 0.5)
    assert (found.accuracy_baseline_first, found.accuracy_candidate_first) == (0.25, 0.75)
    assert found.confusion["tie"] == {"baseline": 0, "candidate": 0, "tie": 1, "invalid": 1}


def test_kappa_does_not_exist_where_nothing_varies():
    assert measure_agreement([judged(case, "candidate", "candidate") for case in range(5)]).kappa is None


def test_the_review_policy_does_not_lend_the_labels_to_the_judge():
    report = bothways.compare(with_verdicts(rows(), flipping(20)), judge="recorded", policy="review")
    assert (report.win_rate, report.agreement.accuracy) == (0.75, 0.8)


def test_figures_that_do_not_exist_are_null():
    report = bothways.compare(rows(labelled=False), judge=knowing)
    assert (report.agreement, report.corrected, report.noise, report.verbosity.bias) == (None,) * 4
    same = [{"input": "q", "baseline": "x", "candidate": "x", "label": "tie"}]
    report = bothways.compare(same, judge=knowing)
    assert (report.agreement, report.verbosity) == (None, None)


def test_more_trials_of_the_same_cases_do_not_narrow_the_interval():
    pairs = [judged(case, "candidate", LABELS[case % 2]) for case in range(30)]
    assert measure_agreement(pairs * 5).accuracy_interval == pytest.approx(
        measure_agreement(pairs).accuracy_interval
    )


def test_an_early_stop_widens_the_intervals():
    report = bothways.compare(with_verdicts(rows(600), flipping(60)), judge="recorded", early_stop=True)
    assert report.agreement.labelled == report.early_stop.cases_judged < 600
    right = round(report.agreement.accuracy * report.pairs)
    fixed = measure_agreement([judged(i, "candidate", LABELS[i < right]) for i in range(report.pairs)])
    assert report.agreement.accuracy_interval[1] > fixed.accuracy_interval[1]


def intervals_in(value):
    if isinstance(value, dict):
        yield from ((value[key], value[f"{key}_interval"]) for key in value if value.get(f"{key}_interval"))
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from intervals_in(part)


@given(
    st.lists(any_pair, min_size=30, max_size=80),
    st.sampled_from([t_interval, partial(stopped_interval, heaviest_case=80)]),
    st.randoms(),
)
def test_figures_lie_in_their_intervals_whatever_the_row_order(pairs, method, rng):
    for position, pair in enumerate(pairs):
        pair.position = position

    def figures():
        sample = [pair for pair in pairs if pair.position % 4]
        return [
            measure_agreement(pairs, 0, method).model_dump(),
            measure_verbosity(pairs, pairs, "tie", method).model_dump(),
            measure_noise(pairs, method).model_dump(),
            measure_corrected(pairs, sample, method).model_dump(),
        ]

    first = figures()
    rng.shuffle(pairs)
    assert figures() == first
    assert all(low <= value <= high and low < high for value, (low, high) in intervals_in(first))
