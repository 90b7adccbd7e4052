import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.errors import InputError
from bothways.model import LABELS
from bothways.pairs.from_python import table_from_python
from bothways.pairs.judgment_cells import parse_label
from bothways.pairs.outputs import Recorded
from bothways.settings import Settings

PAIR = {"input": "q", "baseline": "old", "candidate": "new"}
JUDGED = PAIR | {"label": "candidate", "verdict_baseline_first": "B", "verdict_candidate_first": "tie "}


def rows(*dicts, **settings):
    return list(table_from_python(iter(dicts), Settings(**settings)).rows)


def test_every_column_finds_its_field():
    extras = {"id": 7.0, "case": " c ", "reference": "r", "Category": "math ", "raw_baseline_first": "[[B]]"}
    [row] = rows(JUDGED | extras | {"cost": 2})
    output = row.candidate
    assert (row.place, row.label, row.baseline.value, output.value) == ("pairs[0]", "candidate", "old", "new")
    assert (output.input, output.id, output.case, output.reference) == ("q", "7", "c", "r")
    assert (row.baseline_first, row.candidate_first) == (Recorded("B", "[[B]]"), Recorded("TIE"))
    assert (output.metadata["category"], output.metadata["cost"]) == ("math", 2)


@pytest.mark.parametrize(("cell", "value"), [(None, None), (float("nan"), None), ("", ""), (0, 0), ([], [])])
def test_only_null_is_no_output(cell, value):
    assert rows(PAIR | {"candidate": cell})[0].candidate.value == value


def test_columns_are_mapped():
    columns = {"input": "The Question", "baseline": "label", "candidate": "B", "category": "topic"}
    [row] = rows({"the question": "q", "label": "old", "b": "new", "Topic": "math"}, columns=columns)
    assert (row.baseline.input, row.baseline.value, row.candidate.value) == ("q", "old", "new")
    assert (row.label, row.candidate.metadata["category"]) == (None, "math")


def test_metadata_is_found_as_the_setting_spells_it():
    [row] = rows(PAIR | {"Task Type": "math", "metadata": {"topic": "sums"}}, category_by="Task Type")
    assert (row.candidate.metadata["Task Type"], row.candidate.metadata["topic"]) == ("math", "sums")


def test_a_category_typed_two_ways_is_one():
    found = rows(*(PAIR | {"category": name} for name in ["Café", "cafe\u0301 ", "CAFÉ.", "C", "C#"]))
    assert [row.candidate.metadata["category"] for row in found] == ["Café", "Café", "Café", "C", "C#"]


def test_exchanging_the_columns_mirrors_labels_and_verdicts():
    [row] = rows(JUDGED, baseline="Candidate", candidate="baseline")
    assert (row.baseline.value, row.candidate.value, row.label) == ("new", "old", "baseline")
    assert (row.baseline_first.verdict, row.candidate_first.verdict) == ("TIE", "B")


def test_labels_and_verdicts_do_not_pass_to_a_third_column():
    [row] = rows(JUDGED | {"v3": "newer"}, candidate="v3")
    assert row.candidate.value == "newer"
    assert (row.label, row.baseline_first, row.candidate_first) == (None, None, None)


@pytest.mark.parametrize(
    ("dicts", "settings", "message"),
    [
        ([], {}, "no pairs"),
        ([PAIR, ("q", "a", "b")], {}, r"pairs\[1\]: .* is not an object"),
        ([PAIR, {"input": "q", "baseline": "a", "candiate": "b"}], {}, r"pairs\[1\]: no column 'candidate'"),
        ([{"question": "q"}], {}, "among 'question'.*--column input=NAME"),
        ([PAIR | {"input": " "}], {}, "'input' is empty"),
        ([PAIR], {"baseline": "candidate"}, "both the baseline and the candidate.*'input', 'baseline'"),
        ([PAIR], {"candidate": "v3"}, "no column 'v3' among"),
        ([PAIR], {"columns": {"question": "input"}}, "no column 'question'. Write its name first"),
        ([PAIR], {"columns": {"label": "winer"}}, "no column 'winer'"),
        ([PAIR | {"label": "A"}], {}, "'A' is not baseline.*--map-label 'A=baseline'.*--column label="),
        ([PAIR | {"label": True}], {}, "True is not baseline"),
        ([PAIR | {"verdict_baseline_first": "baseline"}], {}, "cannot be read.*shown first"),
    ],
)
def test_bad_pairs_are_named(dicts, settings, message):
    with pytest.raises(InputError, match=message):
        rows(*dicts, **settings)


@pytest.mark.parametrize("column", ["label", "verdict_baseline_first", "verdict_candidate_first"])
@pytest.mark.parametrize("number", [0, 1, "2", 1.0, "0,5", -1])
def test_numbers_are_never_guessed(column, number):
    with pytest.raises(InputError, match=r"pairs\[0\]: .*What do the numbers mean"):
        rows(PAIR | {column: number})


@given(st.sampled_from(LABELS), st.sampled_from([str, str.upper, str.title]), st.text(" \t\xa0\n"))
def test_a_label_is_read_however_it_is_typed(label, case, space):
    assert parse_label(space + case(label) + space, "here") == label
    assert parse_label(space, "here") is None
