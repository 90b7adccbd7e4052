import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.errors import InputError
from bothways.settings import Settings
from bothways_files import FilesAdapter
from tests.files.harness import save


def pull(name, **settings):
    return FilesAdapter(Settings(**{"judge": "recorded"} | settings)).pull(str(name), alone=True)


def verdicts(row):
    return row.baseline_first.verdict, row.candidate_first.verdict


def lines(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def arena_prompt(task, a, b):
    answers = (
        f"<|The Start of Assistant {slot}'s Answer|>\n{text}\n<|The End of Assistant {slot}'s Answer|>"
        for slot, text in zip("AB", (a, b), strict=True)
    )
    return "\n\n".join([f"<|User Prompt|>\n{task}", *answers])


def arena_game(a, b, score, task="q"):
    messages = [
        {"role": "system", "content": "Judge."},
        {"role": "user", "content": arena_prompt(task, a, b)},
    ]
    return {"score": score, "judgment": {"answer": f"[[{score}]]"}, "prompt": messages}


def arena_row(*games):
    return {"uid": "u", "category": "code", "judge": "j", "model": "new", "baseline": "old", "games": games}


def fastchat_row(one="old", other="new", **fields):
    winners = {"g1_winner": "model_2", "g2_winner": "tie"}
    return {"question_id": 1, "model_1": one, "model_2": other, "judge": ["j", "pair-v2"]} | winners | fields


@pytest.mark.parametrize(
    ("native", "pairs", "count"),
    [
        ("fastchat/gpt-4_pair", "fastchat__phi-3", 75),
        ("arena-hard/bagel-8b-vs-gpt-4-0314__deepseek-r1-distill-70b", "arenahard__bagel", 30),
        ("arena-hard/gpt-4o-vs-gpt-4-0314__gpt-4o", "arenahard__gpt-4o", 30),
        ("ko-arena-hard/o1-medium", "koarenahard", 500),
    ],
)
def test_a_native_file_gives_the_rows_of_its_file_of_pairs(shared, native, pairs, count):
    [path] = (shared / "judge-data/pairs").glob(f"{pairs}*")
    expected = {row["id"].removeprefix("q"): row for row in lines(path)}
    rows = list(pull(shared / f"judge-data/native/{native}.jsonl").rows)
    assert len(rows) == count
    for row in rows:
        known = expected[row.candidate.id]
        # The files of pairs record a failed call as INVALID.
        failed = "$ERROR$" in (known["raw_baseline_first"], known["raw_candidate_first"])
        assert row.candidate.problem == ("failed_judge_call" if failed else None)
        if failed:
            continue
        assert verdicts(row) == (known["verdict_baseline_first"], known["verdict_candidate_first"])
        assert row.candidate_first.reply == (known["raw_candidate_first"] or "")
        if known["raw_candidate_first"]:
            texts = row.candidate.input, row.baseline.value, row.candidate.value
            assert texts == (known["input"], known["baseline"], known["candidate"])


def test_failed_calls_are_no_verdicts_but_another_judge_can_take_the_texts(shared):
    path = shared / "judge-data/native/arena-hard/broken_api-errors.jsonl"
    found = [(row.candidate.problem, row.baseline_first) for row in pull(path).rows]
    assert found == [("failed_judge_call", None)] * 8
    assert [row.candidate.problem for row in pull(path, judge="openai:m").rows] == [None] * 8


@pytest.mark.parametrize("judge", ["recorded", "openai:m"])
def test_mismatched_games_are_never_a_pair(shared, judge):
    rows = pull(shared / "judge-data/native/arena-hard/broken_games-mismatched.jsonl", judge=judge).rows
    paired = [number for number, row in enumerate(rows, 1) if row.candidate.problem != "mismatched_games"]
    assert paired == [5, 8, 9]


def test_each_of_fastchats_pairwise_prompts_is_taken_apart(shared):
    def filled(template, a, b):
        answers = {"answer_a": a, "answer_b": b, "answer_a_1": a, "answer_b_1": b}
        later = {"question_2": "q2", "answer_a_2": a + "2", "answer_b_2": b + "2", "ref_answer_2": "r2"}
        return template.format(question="q", question_1="q", ref_answer_1="r1", **answers, **later)

    prompts = lines(shared / "judge-data/native/fastchat/judge_prompts.jsonl")
    templates = [each["prompt_template"] for each in prompts if each["type"] == "pairwise"]
    games = [
        {"g1_user_prompt": filled(t, "x", "y"), "g2_user_prompt": filled(t, "y", "x")} for t in templates
    ]
    outputs = [row.candidate for row in pull(save("f.jsonl", [fastchat_row(**each) for each in games])).rows]
    assert [output.value for output in outputs] == ["y", "y\n\n### User:\nq2\n\n### Assistant:\ny2"] * 2
    assert {(output.input, output.case, output.problem) for output in outputs} == {("q", "1", None)}
    assert ["r1" in (output.reference or "") for output in outputs] == [False, False, True, True]


@given(st.text(), st.text(), st.text())
def test_arena_hard_2_gives_back_any_texts(task, old, new):
    games = arena_game(old, new, "A<<B", task), arena_game(new, old, "B=A", task)
    pulled = pull(save("f.jsonl", [arena_row(*games)]))
    [row] = pulled.rows
    assert (row.candidate.input, row.baseline.value, row.candidate.value) == (task, old, new)
    assert (verdicts(row), row.baseline_first.reply) == (("B", "TIE"), "[[A<<B]]")
    assert (pulled.baseline_name, pulled.candidate_name, pulled.recorded_by) == ("old", "new", "j")


@pytest.mark.parametrize(
    ("games", "problem"),
    [
        ((None, arena_game("b", "a", "A>B")), "failed_judge_call"),
        ((None, None), "failed_judge_call"),
        ((arena_game("a", "b", "A>B"), arena_game("a", "b", "A>B")), "mismatched_games"),
    ],
)
def test_a_row_needs_a_verdict_in_each_order(games, problem):
    [row] = pull(save("f.jsonl", [arena_row(*games)])).rows
    assert row.candidate.problem == problem


def test_one_match_up_is_chosen_and_its_rows_are_turned_alike():
    save("f.jsonl", [fastchat_row("a", "b"), fastchat_row("b", "a"), fastchat_row("a", "c")])
    with pytest.raises(InputError, match=r"'a' against 'b'; 'a' against 'c'.*Choose one match-up"):
        pull("f.jsonl")
    rows = pull("f.jsonl", baseline="a", candidate="b").rows
    assert list(map(verdicts, rows)) == [("B", "TIE"), ("TIE", "B")]
    assert pull("f.jsonl", candidate="c").baseline_name == "a"


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ([fastchat_row()], {"baseline": "old", "candidate": "old"}, "holds 'old' against 'new'"),
        ([fastchat_row()], {"judge": "openai:m"}, "no texts.*--judge recorded"),
        ([fastchat_row(), fastchat_row(judge=["k", "pair-v2"])], {}, "mixes the judges 'j', 'k'"),
        ([fastchat_row(m1_score=7)], {}, "graded each output alone"),
        ([fastchat_row(g1_winner=1)], {}, "line 1: g1_winner is '1'"),
        ([fastchat_row(), {"question_id": 2}], {}, "line 2: this judgment has no 'model_1'"),
        ([fastchat_row(g1_user_prompt="Which one?")], {"judge": "openai:m"}, "standard prompt layout"),
        ([arena_row(arena_game("a", "b", "A>B"))], {}, "two games"),
        ([arena_row({"score": 1}, {})], {}, "has no score"),
    ],
)
def test_bad_judgments_are_named(rows, settings, message):
    with pytest.raises(InputError, match=message):
        list(pull(save("f.jsonl", rows), **settings).rows)
