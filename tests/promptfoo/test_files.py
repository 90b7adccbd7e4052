"""Results files as they are saved, damaged and oversized."""

import csv
import gzip
import io
import json
import tracemalloc
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bothways.errors import InputError
from bothways.settings import Settings
from bothways_promptfoo import PromptfooAdapter
from tests.promptfoo.evals import cell, results

CELLS = [cell(test, column, f"ü {test}\n{column}") for test in range(2) for column in range(2)]
JSON = json.dumps(results(CELLS), indent=2, ensure_ascii=False)
BLOCK = ["Status", "Score", "Named Scores", "Grader Reason", "Comment"]
ROWS = [["question", "[v0] p", *BLOCK, "[v1] p", *BLOCK]] + [
    [
        f"Question {test}?",
        f"ü {test}\n0",
        "PASS",
        "1.00",
        "",
        "",
        "",
        f"ü {test}\n1",
        "FAIL",
        "0.00",
        "",
        "No",
        "",
    ]
    for test in range(2)
]
EXPECTED = {
    f"v{column}": [(f"Question {test}?", f"ü {test}\n{column}") for test in range(2)] for column in range(2)
}


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def pulled(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    variants = PromptfooAdapter(Settings()).pull(name, alone=True)
    return {each.name: [(out.input["question"], out.value) for out in each.outputs()] for each in variants}


FORMS = {
    "clean.json": JSON,
    "bom.JSON": "\ufeff" + JSON.replace("\n", "\r\n"),
    "sorted.json": json.dumps(results(CELLS[::-1]), sort_keys=True),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, CELLS)),
    "aliases.yml": yaml.safe_dump(results(CELLS)),
    "clean.csv": as_csv(ROWS),
    "semicolons.csv": "\ufeff" + as_csv(ROWS, ";"),
    "tabs.tsv": as_csv(ROWS, "\t"),
    "titled.csv": as_csv([["Nightly eval"], [], ROWS[0], ROWS[1], [""] * 13, [], ROWS[2]]),
    "retyped.csv": as_csv(ROWS).replace("Status", " STATUS ").replace("PASS", "Pass "),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_outputs(name):
    assert pulled(name, FORMS[name]) == EXPECTED


@pytest.mark.parametrize("name", FORMS)
def test_each_form_may_be_compressed(name):
    assert pulled(f"{name}.gz", gzip.compress(FORMS[name].encode())) == EXPECTED


def test_an_empty_cell_of_a_compressed_csv_is_not_pending():
    Path("e.CSV.GZ").write_bytes(gzip.compress(as_csv([*ROWS[:2], [*ROWS[2][:7], *[""] * 6]]).encode()))
    assert [each.pending for each in PromptfooAdapter(Settings()).pull("e.CSV.GZ", alone=True)] == [0, 0]


def test_standard_input_is_refused_and_not_taken_for_an_eval():
    with pytest.raises(InputError, match="standard input"):
        PromptfooAdapter(Settings()).pull("-", alone=True)


values = st.recursive(
    st.text(st.characters())
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)


@given(values)
def test_any_output_arrives_as_it_was_written(value):
    cells = [cell(0, 0, "other"), cell(0, 1, value)]
    written = [("Question 0?", json.loads(json.dumps(value)))]
    assert pulled("e.json", json.dumps(results(cells)))["v1"] == written
    assert pulled("e.jsonl", "\n".join(map(json.dumps, cells)))["v1"] == written


@given(st.integers(0, len(JSON) - 1))
def test_json_that_is_cut_short_anywhere_is_refused(length):
    with pytest.raises(InputError, match=r"e\.json"):
        pulled("e.json", JSON[:length])


def test_the_csv_loses_its_formula_guard_and_keeps_a_long_cell_and_an_error():
    long = "x" * 150_000
    rows = [ROWS[0], ["'=1+1", "'- a list", "PASS", *[""] * 4, long, "PASS", *[""] * 4]]
    rows += [["Why?", "'quoted'", "PASS", *[""] * 4, "API error: 500", "ERROR", *[""] * 4]]
    assert pulled("e.csv", as_csv(rows)) == {
        "v0": [("=1+1", "- a list"), ("Why?", "'quoted'")],
        "v1": [("=1+1", long), ("Why?", None)],
    }


@pytest.mark.parametrize(
    ("heading", "status", "is_var"),
    [("Description", "Status", False), ("DESCRIPTION", "STATUS", False), ("description", "Status", True)],
)
def test_the_csvs_description_is_told_from_a_var_of_that_name(heading, status, is_var):
    Path("e.csv").write_text(as_csv([[heading, *ROWS[0]], ["A kettle", *ROWS[1]]]).replace("Status", status))
    [output] = PromptfooAdapter(Settings()).pull("e.csv", alone=True)[0].outputs()
    assert ("A kettle" in output.input.values()) == is_var


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
REFUSED = {
    "empty.json": ("", "results version 2 or 3"),
    "pairs.json": ('[{"input": "Why?"}]', "results version 2 or 3"),
    "future.json": (JSON.replace('"version": 3', '"version": 4'), "results version 2 or 3"),
    "twice.json": (JSON + JSON, "not one eval"),
    "none.json": ('{"results": {"version": 3, "results": []}}', "holds no results"),
    "unnumbered.json": (JSON.replace("testIdx", "other"), r"result 1 .*testIdx"),
    "table.json": ('{"results": {"version": 2, "table": {"body": [{}]}}}', "row 1 of results.table"),
    "utf16.json": (JSON.encode("utf-16"), "not UTF-8"),
    "plain.json.gz": (JSON, "not a whole gzip file"),
    "cut.json.gz": (gzip.compress(JSON.encode())[:-40], "not a whole gzip file"),
    "deep.json": ('{"results": {"results": [' + "[" * 100_000, "nested over"),
    "deep.yaml": ("results: " + "{a: " * 5000, "nested over"),
    "laughs.yaml": (LAUGHS, "over 1,000,000 parts"),
    "cut.yaml": (yaml.safe_dump(results(CELLS), sort_keys=False).partition("\nconfig")[0], "cut short"),
    "broken.yaml": ("results: {version: 3", "not valid YAML"),
    "joined.jsonl": ("\n".join(map(json.dumps, CELLS * 2)), "two results for test 0"),
    "page.html": ("<html>", "promptfoo export eval EVAL_ID -o results.json"),
    "old.csv": ("q,[a] p,[b] p\nWhy?,[PASS] So,[FAIL] No", "promptfoo export eval EVAL_ID -o results.json"),
    "nested.csv": (as_csv(ROWS).replace("Question 1?", "[object Object]"), r"row 3: .* nested var"),
    "short.csv": (as_csv([*ROWS, ["Why?", "So"]]), "row 4: 2 cells"),
    "status.csv": (as_csv(ROWS).replace("FAIL", "maybe"), "row 2: the status 'MAYBE'"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_unfit_file_is_refused_with_its_name_and_the_cause(name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause) as caught:
        pulled(name, content)
    assert name in str(caught.value)


def test_memory_does_not_grow_with_the_file():
    cells = [cell(test, column, f"{test} " * 10_000) for test in range(400) for column in range(2)]
    Path("e.json").write_text(json.dumps(results(cells)))
    tracemalloc.start()
    try:
        variants = PromptfooAdapter(Settings()).pull("e.json", alone=True)
        assert sum(1 for each in variants for _ in each.outputs()) == 800
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < Path("e.json").stat().st_size / 4
