from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bothways
from bothways.pairs.blinding import Blinder
from bothways.pairs.held import Holder
from bothways.pairs.outputs import Output, Variant
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.pairing import by_case, pair_variants
from bothways.pairs.prepare import PairMaker, rendered

ANSWERS = st.lists(
    st.tuples(st.sampled_from("wxyz"), st.none() | st.sampled_from(["a", "b", "c"])), max_size=12
)


def paired(baseline, candidate):
    sides = [
        [Holder().hold(rendered(Output(input=task, value=value), side, "")) for task, value in answers]
        for side, answers in (("baseline", baseline), ("candidate", candidate))
    ]
    made = list(pair_variants(*sides, PairMaker(Blinder([]), "category"), by_case))
    return [item for item in made if isinstance(item, Pair)], [
        item for item in made if isinstance(item, Skipped)
    ]


def variant(name, outputs, **fields):
    return Variant(name=name, outputs=lambda: [Output(**output) for output in outputs], **fields)


def seen_by_judge(*variants, **settings):
    seen = []

    def judge(task, a, b, reference):
        seen.append((task, a, b, reference))
        return "TIE"

    return bothways.compare(*variants, judge=judge, **settings), seen


@given(ANSWERS, ANSWERS, st.randoms())
def test_each_output_is_paired_once_or_counted(baseline, candidate, random):
    baseline, candidate = [("w", "a"), *baseline], [("w", "b"), *candidate]
    pairs, skipped = paired(baseline, candidate)
    assert 2 * len(pairs) + len(skipped) == len(baseline) + len(candidate)
    usable = [Counter(task for task, value in side if value) for side in (baseline, candidate)]
    assert Counter(pair.task for pair in pairs) == usable[0] & usable[1]
    lost = Counter(item.task for item in skipped if item.unanswered)
    assert all(0 < lost[task] <= count for task, count in usable[0].items() if not usable[1][task])
    shuffled, _ = paired(random.sample(baseline, len(baseline)), random.sample(candidate, len(candidate)))
    assert sorted(pair.key for pair in shuffled) == sorted(pair.key for pair in pairs)


def test_leftovers_are_counted_by_reason():
    _, skipped = paired(
        [
            ("both", "a"),
            ("both", "b"),
            ("old", "a"),
            ("crash", "a"),
            ("flaky", "a"),
            ("flaky", "b"),
            ("blank", ""),
        ],
        [("both", "c"), ("new", "c"), ("crash", None), ("flaky", "c"), ("flaky", None), ("blank", " ")],
    )
    assert sorted((item.task, item.reason, item.unanswered) for item in skipped) == [
        ("blank", "both_empty", False),
        ("blank", "both_empty", False),
        ("both", "missing_trial", True),
        ("crash", "candidate_no_output", True),
        ("crash", "no_counterpart", False),
        ("flaky", "candidate_no_output", True),
        ("flaky", "no_counterpart", False),
        ("new", "candidate_only", False),
        ("old", "baseline_only", True),
    ]


def test_a_candidate_that_answers_only_the_easy_cases_does_not_pass():
    baseline = variant("old", [{"input": f"q{n}", "value": "short"} for n in range(120)])
    candidate = variant(
        "new", [{"input": f"q{n}", "value": "much longer" if n < 60 else None} for n in range(120)]
    )
    report = bothways.compare(baseline, candidate, judge=lambda task, a, b: "A" if len(a) > len(b) else "B")
    assert (report.win_rate, report.unanswered, report.gate.decision) == (0.5, 60, "inconclusive")


def test_an_edited_dataset_item_is_not_paired_with_its_old_self():
    baseline = variant(
        "old",
        [{"key": "1", "input": "Two?", "value": "2"}, {"key": "2", "input": "q", "value": "a"}],
        key_space="d",
    )
    candidate = variant(
        "new",
        [{"key": "1", "input": "Three?", "value": "3"}, {"key": "2", "input": "q", "value": "b"}],
        key_space="d",
    )
    report, seen = seen_by_judge(baseline, candidate)
    assert {task for task, *_ in seen} == {"q"}
    assert report.skipped == {"baseline_only": 1, "candidate_only": 1}


def test_a_named_key_joins_outputs_whose_inputs_differ():
    baseline = variant("old", [{"input": "Be terse. Why?", "value": "a", "metadata": {"ticket": {"id": 7}}}])
    candidate = variant(
        "new", [{"input": "Why?", "value": "b", "metadata": {"ticket.id": "7"}}, {"input": "x", "value": "y"}]
    )
    report, seen = seen_by_judge(baseline, candidate, pair_by="ticket.id")
    assert sorted(seen) == [("Why?", "a", "b", None), ("Why?", "b", "a", None)]
    assert report.skipped == {"no_key": 1}


def test_the_judge_sees_neither_variants_name_nor_own_prompt():
    baseline = variant(
        "old", [{"input": "Who?", "prompt": "Terse: Who?", "value": "I am Claude."}], model_names=("claude",)
    )
    candidate = variant(
        "new", [{"input": "Who?", "prompt": "Kind: Who?", "value": "GPT here"}], model_names=("gpt",)
    )
    report, seen = seen_by_judge(baseline, candidate)
    assert ("Who?", "I am [model].", "[model] here", None) in seen
    assert report.masked == 2


@pytest.mark.parametrize(("is_reference", "shown"), [(False, "4"), (True, None)])
def test_the_reference_is_shown_unless_it_is_the_baseline(is_reference, shown):
    baseline = variant("old", [{"input": "2+2", "value": "4"}], is_reference=is_reference)
    _, seen = seen_by_judge(baseline, variant("new", [{"input": "2+2", "value": "four", "reference": "4"}]))
    assert {reference for *_, reference in seen} == {shown}


def test_a_row_on_both_sides_is_refused():
    row = {"input": "q", "value": "a", "ref": 1, "url": "https://example.com/1"}
    with pytest.raises(bothways.InputError, match="belongs to the baseline as well"):
        seen_by_judge(variant("old", [row]), variant("new", [row]))


def test_a_task_with_an_image_is_no_loss_for_the_candidate():
    picture = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:..."}}]}]
    report, _ = seen_by_judge([{"input": task, "baseline": "a", "candidate": "b"} for task in (picture, "q")])
    assert (report.skipped, report.unanswered) == ({"baseline_attachment": 1, "candidate_attachment": 1}, 0)


@pytest.mark.parametrize("settings", [{}, {"pair_by": "topic"}])
def test_the_wordings_of_one_case_are_not_crossed(settings):
    old, new = (
        variant(
            name,
            [
                {"input": f"q{n}", "value": f"{name} {n}", "case": "c", "metadata": {"topic": "t"}}
                for n in range(6)
            ],
        )
        for name in ("old", "new")
    )
    report, seen = seen_by_judge(old, new, **settings)
    assert (report.cases, report.pairs) == (1, 6)
    assert all(task[-1] == a[-1] == b[-1] for task, a, b, _ in seen)
