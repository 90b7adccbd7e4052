"""The columns and formats that people's own files have."""

import gzip
import json
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy
import pandas
import polars
import pyarrow
import pytest

import bothways
from bothways.platforms.sources import every_variant
from bothways.settings import Settings
from tests.core.seen import judged_pairs
from tests.files.harness import save
from tests.support.command import saved_report, spawn

PAIR = {"input": "q", "baseline": "a", "candidate": "bb"}
VERDICTS = {"verdict_baseline_first": "B", "verdict_candidate_first": "A"}
PAIRS = [PAIR | VERDICTS | {"input": f"é{n}"} for n in range(60)]


def only_row(*sources, **settings):
    _, [row] = judged_pairs(*sources, **settings)
    return row


@pytest.mark.parametrize("name", ["reference_answer", "Expected Output", "ground_truth"])
def test_a_reference_under_a_common_name_is_used_unless_it_is_ignored(name):
    assert only_row([PAIR | {name: "r"}])["reference"] == "r"
    report, [row] = judged_pairs([PAIR | {name: "r"}], columns={"reference": ""})
    assert (row["reference"], report.unseen_columns) == (None, [name])


def test_a_column_that_is_compared_is_not_the_reference_too():
    assert (
        only_row([{"input": "q", "expected": "a", "candidate": "b"}], baseline="expected")["reference"]
        is None
    )


def test_two_columns_that_could_be_the_reference_are_refused_with_the_flag():
    with pytest.raises(bothways.InputError, match=r"'expected' and 'gold'.*--column reference=NAME"):
        judged_pairs([PAIR | {"expected": "r", "gold": "s"}])


def test_the_users_own_columns_are_listed_as_unseen_and_handed_back():
    own = {"Ticket No": 7, "tags": ["x"], "topic": "math", "score": float("nan")}
    report, [row] = judged_pairs([PAIR | own | {"id": 1}], category_by="topic")
    assert report.unseen_columns == ["Ticket No", "tags", "score"]
    assert {name: row[name] for name in own} == own | {"score": None}
    again, [same] = judged_pairs([row], category_by="topic")
    assert (again.unseen_columns, same) == (report.unseen_columns, same | {name: row[name] for name in own})


def test_an_instruction_and_earlier_turns_are_part_of_the_task():
    assert only_row([PAIR | {"instruction": "Sum up.", "input": ""}])["input"] == "Sum up."
    assert json.loads(only_row([PAIR | {"instruction": "Sum up."}])["input"]) == {
        "instruction": "Sum up.",
        "input": "q",
    }
    history = [{"role": "user", "content": "A tree?"}, {"role": "assistant", "content": "Oak."}]
    assert (
        only_row([PAIR | {"chat_history": history}])["input"]
        == "[user]\nA tree?\n\n[assistant]\nOak.\n\n[user]\nq"
    )


def test_indentation_survives_a_csv_that_quotes_nothing():
    Path("f.csv").write_text("input,baseline,candidate\nq,    return x,return x\n")
    assert only_row("f.csv")["baseline"] == "    return x"
    Path("f.csv").write_text('input, baseline, candidate\nq, "a, b", c\n')
    assert only_row("f.csv")["baseline"] == "a, b"


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_a_dotted_name_reaches_into_a_column(suffix):
    cells = {side: {"llm_name": side, "Answer": f"{side} text"} for side in ("chosen", "reject")}
    cells = cells if suffix == ".jsonl" else {side: json.dumps(cell) for side, cell in cells.items()}
    row = only_row(
        save(f"f{suffix}", [{"input": "q"} | cells]), baseline="reject.Answer", candidate="chosen.Answer"
    )
    assert (row["baseline"], row["candidate"]) == ("reject text", "chosen text")


def test_a_files_own_labels_are_mapped_by_value_or_ignored():
    rows = [PAIR | {"input": str(label), "label": label} for label in ("A>B", 1.0, "a=b", "?")]
    meanings = {"A>B": "baseline", "1": "candidate", "A=B": "tie", "?": ""}
    assert [row["label"] for row in judged_pairs(rows, label_values=meanings)[1]] == [
        "baseline",
        "candidate",
        "tie",
        None,
    ]
    assert [row["label"] for row in judged_pairs(rows, columns={"label": ""})[1]] == [None] * 4


@pytest.mark.parametrize("name", ["labels", "winner", "preference", "human"])
def test_a_column_that_may_hold_labels_is_refused_with_the_flag(name):
    rows = [PAIR | {name: None}, PAIR | {"input": "r", name: "Baseline"}]
    with pytest.raises(bothways.InputError, match=f"--column label={name}"):
        judged_pairs(rows)
    assert judged_pairs(rows, columns={"label": name})[1][1]["label"] == "baseline"
    assert judged_pairs(rows, columns={"label": ""})[0].unseen_columns == [name]


def test_a_category_under_a_common_name_groups_the_figures():
    assert only_row([PAIR | {"categories": "refunds"}])["category"] == "refunds"


def test_an_id_is_never_the_task():
    rows = [{"question_id": 7, "baseline": "a", "candidate": "b"}]
    with pytest.raises(bothways.InputError, match="holds no question") as refusal:
        judged_pairs(rows)
    assert "input=question_id" not in str(refusal.value)
    with pytest.raises(bothways.InputError, match="holds ids"):
        judged_pairs(rows, columns={"input": "question_id"})


@pytest.mark.parametrize(
    ("cells", "settings"),
    [
        ({"context": "c"}, {}),
        ({"contexts": ["c"]}, {}),
        ({"retrieved_contexts": '["c"]'}, {}),
        ({"context": ["ideal"], "retrieval_context": ["c"]}, {}),
        ({"baseline_context": "c", "candidate_context": "c"}, {}),
        ({"Docs": "c"}, {"context": "docs"}),
        ({"metadata": {"docs": "c"}}, {"context": "docs"}),
    ],
)
def test_a_shared_context_is_found(cells, settings):
    assert only_row([PAIR | cells], **settings)["context"] == "c"


def test_each_columns_own_context_goes_where_the_column_goes():
    rows = [PAIR | {"v3": "ccc", "baseline_context": "1", "candidate_context": "2", "v3_context": "3"}]

    def contexts(**settings):
        row = only_row(rows, **settings)
        return row["baseline_context"] + row["candidate_context"]

    assert contexts() == "12"
    assert contexts(baseline="candidate", candidate="baseline") == "21"
    assert contexts(baseline="candidate", candidate="v3") == "23"


def test_verdicts_and_labels_are_read_for_each_criterion():
    cells = {f"tone_{column}": verdict for column, verdict in VERDICTS.items()} | {
        "safety_verdict_baseline_first": "A",
        "safety_verdict_candidate_first": "B",
        "safety_label": "baseline",
    }
    rows = [PAIR | cells | {"input": f"q{n}"} for n in range(60)]
    with pytest.raises(bothways.InputError, match="Add --criterion tone --criterion safety"):
        bothways.compare(rows, judge="recorded")
    for _ in range(2):
        report = bothways.compare(rows, judge="recorded", criteria=["tone", "safety"])
        tone, safety = report.criteria["tone"], report.criteria["safety"]
        assert (tone.wins, safety.losses, report.gate.decision) == (60, 60, "fail")
        assert (tone.agreement, safety.agreement is not None) == (None, True)
        rows = list(report.rows())


@pytest.mark.parametrize("name", ["f.jsonl", "f.json", "f.csv"])
def test_a_gzipped_file_and_standard_input_read_as_the_file_does(name):
    content = Path(save(name, PAIRS)).read_bytes()
    Path(f"{name}.gz").write_bytes(gzip.compress(content))
    assert list(bothways.compare(f"{name}.gz", judge="recorded").rows())[-1]["input"] == "é59"
    Path(f"{name}.gz").write_bytes(gzip.compress(content)[:-20])
    with pytest.raises(bothways.InputError, match="not a whole gzip file"):
        bothways.compare(f"{name}.gz", judge="recorded")
    process = spawn("run", "-", "--judge", "recorded", stdin=subprocess.PIPE, text=False)
    process.communicate(content)
    assert (process.returncode, saved_report()["wins"]) == (0, 60)


def test_an_accented_file_name_under_the_c_locale():
    plain_c = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = spawn("run", save("é.jsonl", PAIRS), "--judge", "recorded", env=os.environ | plain_c)
    output, _ = process.communicate()
    assert (process.returncode, saved_report()["candidate"]["source"]) == (0, "é.jsonl"), output


@pytest.mark.parametrize(
    "source", [lambda: save("f.jsonl", PAIRS), lambda: save("f.csv", PAIRS), lambda: iter(PAIRS)]
)
def test_a_source_past_max_pairs_leaves_nothing(source):
    with pytest.raises(bothways.InputError, match="over 59 pairs"):
        bothways.compare(source(), judge="recorded", max_pairs=59)
    with closing(sqlite3.connect(next(Path(".bothways").glob("*.db")))) as db:
        assert [
            db.execute(f"SELECT * FROM {table}").fetchall() for table in ("pairs", "texts", "verdicts")
        ] == [[]] * 3
    assert bothways.compare(source(), judge="recorded", max_pairs=60).pairs == 60


COLUMNS = {
    "input": ["q0", "q1"],
    "baseline": ["a", "a"],
    "candidate": ["bb", None],
    "contexts": [["c", "d"], []],
    "Ticket": [7, 8],
}


def parquet_file():
    pandas.DataFrame(COLUMNS, index=[5, 3]).to_parquet("f.parquet")
    return "f.parquet"


@pytest.mark.parametrize(
    "table",
    [
        lambda: COLUMNS,
        lambda: pandas.DataFrame(COLUMNS),
        lambda: pandas.DataFrame(COLUMNS).convert_dtypes().set_index("Ticket"),
        lambda: pandas.DataFrame(COLUMNS).assign(contexts=[numpy.array(["c", "d"]), numpy.array([])]),
        lambda: polars.DataFrame(COLUMNS),
        lambda: polars.LazyFrame(COLUMNS),
        lambda: pyarrow.table(COLUMNS),
        parquet_file,
    ],
)
def test_tables_of_each_library_read_alike(table):
    report, [row] = judged_pairs(table())
    assert (report.wins, report.unanswered, report.unseen_columns) == (1, 1, ["Ticket"])
    assert (row["context"], row["Ticket"]) == ("[1] c\n\n[2] d", 7)


def test_a_push_to_files_of_outputs_is_refused_before_any_call():
    calls = []
    sources = [save(f"{name}.csv", [{"input": "q", "output": name}]) for name in ("old", "new")]
    with pytest.raises(bothways.InputError, match="no platform to write to"):
        bothways.compare(*sources, judge=lambda task, a, b: calls.append(task), push=True)
    assert not calls


def test_two_tables_of_outputs_are_the_baseline_and_the_candidate():
    old, new = (pandas.DataFrame({"input": ["q"], "output": [text]}) for text in ("a", "bb"))
    assert judged_pairs(old, new)[0].wins == 1


def test_two_lists_of_outputs_need_their_inputs():
    old, new = ["a", "ccc", "a"], pandas.Series(["bb", "dd", None])
    report, rows = judged_pairs(old, new, inputs=numpy.array(["q", "q", "r"]))
    assert ([(row["baseline"], row["candidate"]) for row in rows], report.unanswered) == (
        [("a", "bb"), ("ccc", "dd")],
        1,
    )
    with pytest.raises(bothways.InputError, match="inputs=questions"):
        judged_pairs(old, new)
    with pytest.raises(bothways.InputError, match="3 outputs for 2 inputs"):
        judged_pairs(old, new, inputs=["q", "r"])


def test_a_ranking_takes_a_column_or_a_file_for_each_variant():
    save("wide.csv", [{"id": 1, "input": "q", "Model A": "a", "Model B": "b", "category": "c", "notes": "n"}])
    save("long.csv", [{"input": "q", "output": "c", "variant": "Model A", "cost": 0.5}])
    found = every_variant(["wide.csv", "long.csv"], Settings())
    assert [each.name for each in found] == ["Model A (wide.csv)", "Model B", "notes", "Model A (long.csv)"]
    assert [(each.outputs[0].load("baseline").text, each.outputs[0].cost) for each in found[::3]] == [
        ("a", None),
        ("c", 0.5),
    ]
    assert len(every_variant(["wide.csv"], Settings(variants=["Model A", "Model B"]))) == 2


def test_arena_hards_answer_files_give_the_question_as_the_task():
    def answers(model):
        messages = [
            {"role": "system", "content": f"You are {model}."},
            {"role": "user", "content": "Why?"},
            {"role": "assistant", "content": {"answer": f"So, {len(model)}", "thought": "Hm"}},
        ]
        return save(f"{model}.jsonl", [{"uid": "u1", "ans_id": model, "model": model, "messages": messages}])

    row = only_row(answers("old"), answers("newer"))
    assert (row["id"], row["input"], row["baseline"], row["candidate"]) == ("u1", "Why?", "So, 3", "So, 5")


@pytest.mark.parametrize(
    "turn", [lambda text: text, lambda text: {"content": text}], ids=["fastchat", "arena-hard 0.1"]
)
def test_answer_files_without_questions_take_them_from_the_benchmarks_file(turn):
    Path("model_answer").mkdir()
    sources = [
        save(
            f"model_answer/{model}.jsonl",
            [
                {
                    "question_id": 81,
                    "model_id": model,
                    "choices": [{"turns": [turn(f"{model} 1"), turn(f"{model} 2")]}],
                }
            ],
        )
        for model in ("old", "new")
    ]
    with pytest.raises(bothways.InputError, match=r"no question.*question\.jsonl"):
        judged_pairs(*sources)
    save(
        "question.jsonl",
        [{"question_id": 81, "category": "trees", "turns": [turn("A tree?"), turn("Where?")]}],
    )
    report, (first, second) = judged_pairs(*sources)
    assert (report.cases, first["input"], first["candidate"], first["category"]) == (
        1,
        "A tree?",
        "new 1",
        "trees",
    )
    assert (
        second["baseline"] == "[user]\nA tree?\n\n[assistant]\nold 1\n\n[user]\nWhere?\n\n[assistant]\nold 2"
    )


def test_fastchats_mark_of_a_failed_local_model_is_a_missing_answer():
    save("question.jsonl", [{"question_id": 1, "turns": ["Why?"]}])
    sources = [
        save(f"{text}.jsonl", [{"question_id": 1, "choices": [{"turns": [text]}]}])
        for text in ("So", "ERROR")
    ]
    assert judged_pairs(*sources)[0].unanswered == 1


def test_a_forks_verdicts_are_audited_though_its_prompt_cannot_be_taken_apart():
    games = [
        {"user_prompt": "Welche Antwort ist besser?", "score": score} for score in ("[A=B]", "[[A = B]]")
    ]
    report = bothways.compare(
        save("f.jsonl", [{"question_id": 1, "model": "m", "games": games}]), judge="recorded"
    )
    assert report.outcomes["tie"] == 1
