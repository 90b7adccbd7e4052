import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.tables import read_records, write_table
from tests.review.helpers import (
    ANSWER,
    answered,
    exported,
    imported,
    labels,
    origins,
    pairs,
    review,
    run,
    saved,
    slot_of,
)

PAIRS = pairs(flip=8, candidate=2)
ALL_NEW = {f"flip {n}?": "candidate" for n in range(8)}


@pytest.fixture
def rows():
    run(PAIRS)
    return answered(exported())


def exchanged(row):
    return row | {"output A": row["output B"], "output B": row["output A"]}


def test_a_sheet_holds_the_texts_and_an_id_that_is_no_number(rows):
    assert list(rows[0]) == ["id", "task", "reference", "output A", "output B", ANSWER]
    assert all(re.fullmatch(r"pair-[0-9a-f]{20}", row["id"]) for row in rows)
    assert {row[ANSWER] for row in rows} == {"A", "B"}


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_odd_and_long_texts_go_out_as_text_and_come_back(suffix):
    odd = ["=1+1", "-5", "007", 'a "b", c;\nd', "ü 日本 \x1b[31m", "word " * 30_000]
    run([row | {"baseline": text} for row, text in zip(PAIRS, odd, strict=False)])
    review("--export", f"sheet.{suffix}")
    rows = [
        list(record.values.values()) for record in read_records(f"sheet.{suffix}", expected=["id", "task"])
    ]
    assert {"csv": "'=1+1", "xlsx": "=1+1"}[suffix] in {cell for row in rows for cell in row}
    header = ["id", "task", "reference", "output A", "output B", ANSWER]
    write_table(f"filled.{suffix}", header, ([*row[:5], slot_of("New", row[3])] for row in rows))
    review("--import", f"filled.{suffix}")
    assert list(labels().values()) == ["candidate"] * 6


@pytest.mark.parametrize(
    "edit",
    [
        lambda row: row | {ANSWER: f" {row[ANSWER].lower()}. "},
        lambda row: row | {"id": f"{row['id'].upper()} "},
        lambda row: {f" {name.upper()} ": cell for name, cell in row.items()},
        lambda row: dict(reversed(row.items())),
        lambda row: row | {"notes": "B was close"},
        lambda row: {name: row[name] for name in ("id", ANSWER)},
        lambda row: row | {"output A": "#NAME?", "output B": "02-Jan"},
    ],
)
def test_harmless_edits_change_nothing(rows, edit):
    imported([edit(row) for row in rows])
    assert labels() == ALL_NEW


@pytest.mark.parametrize(
    "form",
    [{"encoding": "utf-8-sig", "delimiter": ";"}, {"delimiter": "\t"}, {"title": "Review, week 3\n\n"}],
)
def test_a_sheet_is_read_as_spreadsheets_save_it(rows, form):
    review("--import", saved([*rows[:4], dict.fromkeys(rows[0], ""), *rows[4:]], **form))
    assert labels() == ALL_NEW


def test_rows_may_be_sorted_filtered_repeated_and_partly_filled(rows):
    @given(st.lists(st.sampled_from(rows), min_size=1))
    def check(kept):
        before = labels()
        imported([rows[0] | {ANSWER: ""}, *kept])
        assert labels() == before | {row["task"]: "candidate" for row in kept}

    check()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: rows[7] | {ANSWER: "1"}, "row 9: '1' is not an answer"),
        (lambda rows: rows[7] | {ANSWER: "candidate"}, "row 9: 'candidate' is not an answer"),
        (lambda rows: rows[7] | {"id": ""}, "row 9: the id '' is not one that bothways wrote"),
        (lambda rows: rows[0] | {ANSWER: "tie"}, "in filled.csv, row 2"),
        (lambda rows: exchanged(rows[7]), "row 9: outputs A and B were exchanged"),
        (lambda rows: exchanged(rows[7]) | {"output A": "#NAME?"}, "row 9: outputs A and B were exchanged"),
        (lambda rows: rows[0] | {"id": rows[7]["id"]}, "row 9: these outputs belong to another id"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_saved(rows, damage, message):
    assert message in imported([*rows[:7], damage(rows)], status=2)
    assert labels() == {}


def test_a_number_that_a_spreadsheet_rewrote_is_no_exchange():
    run([PAIRS[0] | {"baseline": "1.50", "candidate": "1.5"}])
    imported([row | {"output A": "1.5", "output B": "1.5", ANSWER: "Tie"} for row in exported()])
    assert labels() == {"flip 0?": "tie"}


def test_a_sheet_with_no_answer_or_no_column_for_one_is_refused(rows):
    assert "holds no answer" in imported([row | {ANSWER: " "} for row in rows], status=2)
    assert f"no column {ANSWER!r}" in imported([{"id": row["id"], "label": "A"} for row in rows], status=2)


def test_answers_on_changed_pairs_are_counted_and_passed_over(rows):
    run([*PAIRS[:7], PAIRS[7] | {"candidate": "Newer."}])
    assert "Passed over 1 label of pairs that have changed" in imported(rows)
    assert len(labels()) == 7


def test_a_sheet_from_another_run_is_refused_until_that_run_is_named(rows):
    first = review("--export", "again.csv").split("bothways review ")[1].split()[0]
    run([row | {"candidate": "Newer."} for row in PAIRS])
    assert "from another run" in imported(rows, status=2)
    imported(rows, first)
    run(PAIRS)
    assert labels() == ALL_NEW


def test_a_sheet_holds_on_another_machine_whatever_its_judge_row_order_and_seed(rows, monkeypatch):
    monkeypatch.setenv("BOTHWAYS_HOME", "elsewhere")
    run([row | {"verdict_baseline_first": "B", "id": ""} for row in PAIRS[::-1]], "--seed", 5)
    imported(rows)
    assert labels() == ALL_NEW


def test_flips_cannot_be_imported_as_a_sample(rows):
    imported(rows, "--sample", 10)
    assert set(origins().values()) == {"inconsistent"}


def test_a_sample_under_another_seed_is_refused():
    run(PAIRS)
    rows = answered(exported("--sample", 4))
    run(PAIRS, "--seed", 1)
    assert "another seed" in imported(rows, status=2)


def test_an_export_never_replaces_a_sheet(rows):
    before = Path(saved(rows)).read_bytes()
    assert "already exists" in review("--export", "filled.csv", status=2)
    assert Path("filled.csv").read_bytes() == before


def test_ids_are_those_of_the_first_release():
    run(pairs(flip=1))
    assert [exported(*options)[0]["id"] for options in ((), ("--sample", 1))] == [
        "pair-3fdc76f127f4bf219a62",
        "sample0-3fdc76f127f4bf219a62",
    ]
