from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bothways
from bothways.api import compare_candidates
from bothways.pairs.blinding import Blinder
from bothways.pairs.held import hold
from bothways.pairs.outputs import Output
from bothways.pairs.pair import Pair, Skipped
from bothways.pairs.pairing import by_case, pair_variants
from bothways.pairs.prepare import PairMaker
from bothways.pairs.rendered import rendered
from bothways.pairs.roles import counterparts
from tests.core.seen import judged_pairs, variant

ANSWERS = st.lists(
    st.tuples(st.sampled_from("wxyz"), st.none() | st.sampled_from(["a", "b", "c"])), max_size=12
)


def paired(baseline, candidate):
    sides = [
        hold(rendered(Output(input=task, value=value), side, "") for task, value in answers)
        for side, answers in (("baseline", baseline), ("candidate", candidate))
    ]
    made = list(pair_variants(*sides, PairMaker(Blinder([]), "category"), by_case))
    return [item for item in made if isinstance(item, Pair)], [
        item for item in made if isinstance(item, Skipped)
    ]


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
    rows = [Counter(task for task, _ in side) for side in (baseline, candidate)]
    made, most = Counter(pair.task for pair in pairs), usable[0] & usable[1]
    assert made <= most
    assert all(made[task] == most[task] for task in most if rows[1][task] <= rows[0][task])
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


def trials(name, counts, **fields):
    outputs = [
        {"input": f"q{case}", "value": name, "trial": n}
        for case, count in enumerate(counts)
        for n in range(count)
    ]
    return variant(name, outputs, **fields)


@pytest.mark.parametrize(
    ("baseline", "candidate", "unanswered"),
    [
        ([5] * 100, [5] * 60 + [1] * 40, 160),
        ([5] * 10, [1] * 10, 0),
        ([5] * 9 + [10], [1] * 9 + [2], 0),
        ([5] * 9 + [1], [1] * 10, 0),
        ([5] * 10, [3] * 8 + [1, 0], 5),
        ([1] * 10, [5] * 10, 0),
        ([2] * 10, [], 10),
    ],
)
def test_a_missing_trial_is_unanswered_unless_the_candidate_was_run_fewer_times(
    baseline, candidate, unanswered
):
    report, _ = judged_pairs(trials("old", baseline), trials("newer", candidate))
    assert report.unanswered == unanswered


@pytest.mark.parametrize("numbered", [True, False])
def test_a_candidates_further_trials_do_not_hide_its_failures(numbered):
    outputs = [
        {"input": f"q{case}", "value": "newer" if n == case % 5 else None, "trial": n * numbered}
        for case in range(200)
        for n in range(5)
    ]
    report, _ = judged_pairs(trials("old", [1] * 200), variant("new", outputs))
    assert (report.unanswered, report.gate.decision) == (pytest.approx(160, abs=15), "fail")


def test_two_sources_that_seem_exchanged_need_a_confirmation():
    with pytest.raises(bothways.InputError, match="--baseline 'new'"):
        judged_pairs(trials("new", [1]), trials("old", [1]))
    report, _ = judged_pairs(trials("new", [1]), trials("old", [1]), baseline="new")
    assert report.baseline.name == "new"


def test_a_case_that_was_never_asked_is_left_out_and_counted():
    candidate = trials("newer", [1] * 60, was_asked=lambda output: output.input == "q60")
    report, _ = judged_pairs(trials("old", [1] * 70), candidate)
    assert (report.unanswered, report.skipped) == (1, {"baseline_only": 1, "candidate_not_asked": 9})
    assert report.passed


@pytest.mark.parametrize(("baseline", "pending"), [(60, (140, 140)), (200, (0, 140)), (60, (1, 0))])
def test_part_of_a_suite_passes_only_where_the_user_asks_for_that_part(baseline, pending):
    sides = trials("old", [1] * baseline, pending=pending[0]), trials("newer", [1] * 60, pending=pending[1])
    report, _ = judged_pairs(*sides)
    assert (report.unanswered, report.gate.decision) == (0, "inconclusive")
    assert judged_pairs(*sides, partial=True)[0].passed


def questions(name, wording, numbers):
    outputs = [
        {"input": wording.format(n), "value": name, "metadata": {"id": row}} for row, n in enumerate(numbers)
    ]
    return variant(name, outputs)


@pytest.mark.parametrize("wording", ["What is {} squared?", "Be terse. Square {}."])
@pytest.mark.parametrize("numbers", [[99, *range(20)], [*range(18), 99, 18, 19], range(100, 120)])
def test_a_key_that_joins_different_questions_is_refused(wording, numbers):
    baseline = questions("old", "What is {} squared?", range(20))
    with pytest.raises(
        bothways.InputError, match=r"joins different questions: 'What is \d+ squared\?' \(old, row"
    ):
        judged_pairs(baseline, questions("new", wording, numbers), pair_by="id")
    assert judged_pairs(baseline, questions("new", wording, range(20)), pair_by="id")[0].pairs == 20


def in_one_table(*names):
    return [{"input": "q", "output": name, "variant": name} for name in names]


@pytest.mark.parametrize(
    "names", [("baseline", "candidate"), ("Old", "New"), ("prompt_old", "prompt_new"), ("gpt", "candidate")]
)
@pytest.mark.parametrize("step", [1, -1])
def test_names_choose_the_baseline_in_any_order(names, step):
    report, _ = judged_pairs(in_one_table(*names[::step]))
    assert (report.baseline.name, report.candidate.name) == names


@pytest.mark.parametrize("names", [("v1", "v2"), ("an old pirate", "a new poem"), ("new", "newer")])
def test_row_order_never_chooses_the_baseline(names):
    with pytest.raises(bothways.InputError, match="Name it with --baseline"):
        judged_pairs(in_one_table(*names))
    assert judged_pairs(in_one_table(*names), baseline=names[1])[0].candidate.name == names[0]


def column_names(baselines, candidates):
    sides = [
        [variant(name, [], aliases=(str(at), *aliases)) for at, (name, *aliases) in enumerate(side)]
        for side in (baselines, candidates)
    ]
    return [(old.name, new.name) for old, new in counterparts(*sides)]


def test_columns_meet_by_name_then_by_alias_then_by_position():
    assert column_names(["a", "b"], ["b", "c", "a"]) == [("a", "a"), ("b", "b")]
    assert column_names(["af", "bg"], ["cg", "df"]) == [("a", "d"), ("b", "c")]
    assert column_names(["ap", "bp"], ["cp", "dp"]) == [("a", "c"), ("b", "d")]
    assert column_names(["a", "b"], ["c", "d", "e"]) == []


def test_two_sources_of_several_variants_are_compared_column_by_column():
    def compared(*candidates):
        return compare_candidates(
            in_one_table("a", "b"), in_one_table(*candidates), judge=lambda task, a, b: "A"
        )

    reports = compared("c", "b", "a")
    assert [(report.baseline.name, report.candidate.name) for report in reports] == [("a", "a"), ("b", "b")]
    assert "Not compared, for lack of a counterpart: 'c' of candidate." in reports[0].notes
    with pytest.raises(bothways.InputError, match="how to match 'b' of baseline with 'c' of candidate"):
        compared("a", "c")


def test_outputs_past_the_memory_limit_come_back_from_disk_unchanged():
    outputs = [Output(input=f"q{n}", value=str(n) * 3_000_000, ref={"row": n}) for n in range(4)]
    outputs.append(Output(input="q", value="kept", metadata={"cannot be pickled": lambda: None}))
    held = hold(rendered(output, "baseline", "") for output in outputs)
    loaded = [item.load("candidate") for item in held]
    assert [(item.side, item.text, item.output.ref) for item in loaded] == [
        ("candidate", output.value, output.ref) for output in outputs
    ]
    assert all(item.load("baseline") is not item.load("baseline") for item in held[:4])
