import csv
import json
import tracemalloc
from datetime import date
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from bothways.errors import InputError
from bothways.limits import MAX_TEXT_CHARACTERS
from bothways.tables import read_records
from bothways.tables.sizes import MAX_ROW_CHARACTERS

HEADER = ["input", "baseline", "candidate"]
CELLS = [["Why, é?", "a;b", 'say "x"\nthen y'], ["q2", "c", "d"]]
ROWS = [dict(zip(HEADER, cells, strict=True)) for cells in CELLS]
ONE, TWO = map(json.dumps, ROWS)
TOP, BODY = "input,baseline,candidate\n", '"Why, é?",a;b,"say ""x""\nthen y"\nq2,c,d\n'


def records(name, content=None):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_records(name, expected=HEADER))


def values(name, content=None):
    return [record.values for record in records(name, content)]


def fill(sheet, rows=(HEADER, *CELLS), top=0, left=0):
    for number, row in enumerate(rows):
        sheet.write_row(top + number, left, row)
    return sheet


FORMS = {
    "clean.csv": TOP + BODY,
    "capitals.CSV": "Input , BASELINE,Candidate\n" + BODY,
    "bom.csv": "\ufeff" + TOP + BODY,
    "semicolons.csv": 'input;baseline;candidate\r\nWhy, é?;"a;b";"say ""x""\nthen y"\r\nq2;c;d',
    "tabs.tsv": 'input\tbaseline\tcandidate\rWhy, é?\ta;b\t"say ""x""\nthen y"\rq2\tc\td\r',
    "sep-line.csv": "sep=,\n" + TOP + BODY,
    "title.csv": "Baseline against candidate,,\nExported,2027-01-01\n\n" + TOP + BODY,
    "empty-rows.csv": TOP + "\n  \n" + BODY + ",,\n,,\n\n",
    "spaces.csv": 'input, baseline, candidate\n"Why, é?", a;b, "say ""x""\nthen y"\nq2, c, d\n',
    "index.csv": ',input,baseline,candidate,\n0,"Why, é?",a;b,"say ""x""\nthen y",\n1,q2,c,d,\n',
    "joined.csv": TOP + BODY.replace("q2", '\ufeff"input",baseline,candidate\nq2'),
    "clean.jsonl": f"{ONE}\n{TWO}\n",
    "bom.jsonl": f"\ufeff{ONE}\r\n \r\n{TWO}",
    "keys.ndjson": f"{ONE.replace('input', ' Input')}\r{TWO}",
    "array.jsonl": json.dumps(ROWS),
    "clean.json": json.dumps(ROWS, indent=2),
    "last-comma.json": f"[{ONE},{TWO},]",
    "lines.json": f"{ONE}\n{TWO}\n",
    "wrapped.json": json.dumps({"version": 1, "pairs": ROWS}),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_rows(name):
    assert values(name, FORMS[name]) == ROWS


FAULTS = {
    "twice.csv": ("input,baseline,Baseline \nq,a,b\n", "row 1: two columns are named 'baseline'"),
    "long.csv": (TOP + BODY + "q,Hello, world,b\n", "row 4: the header in row 1 has 3 cells, .* has 4"),
    "shifted.csv": ("input,baseline,candidate,note\nq,Hello, world,b,\n", "row 2: .* has 5"),
    "short.csv": (TOP + "\nq,a\n", "row 3: .* starting 'q', has 2"),
    "open.csv": (TOP + 'q,a,"b\nq2,c,d\n', "row 2: a quote is never closed"),
    "after.tsv": (
        'input\tbaseline\tcandidate\nq\t"Hi" he said\tb\n',
        "row 2: .*text follows a closing quote",
    ),
    "sorted.csv": ("a question,a,b\n" + TOP + BODY, "row 1: this row stands above the header in row 2"),
    "latin.csv": ((TOP + BODY).encode("cp1252"), "not UTF-8.*CSV UTF-8"),
    "wide.csv": ((TOP + BODY).encode("utf-16"), "not UTF-8"),
    "wide.jsonl": (ONE.encode("utf-16"), "not UTF-8"),
    "cut.jsonl": (f"{ONE}\n\n{TWO[:-5]}\n{ONE}\n", "line 3: .*not valid JSON"),
    "cut.json": (f"[{ONE},\n{TWO}", "line 2: .*cut short"),
    "cut-at-comma.json": (f"[{ONE},", "not valid JSON"),
    "more.json": (f"[{ONE}]\n[{TWO}]", "line 2: more text follows"),
    "fence.json": (f"```json\n[{ONE}]\n```", "line 1: .*```json"),
    "twice.jsonl": (f'{ONE}\n{{"input": 1, "input": 2}}', "line 2: an object has the key 'input' twice"),
    "twice-by-case.json": ('[{"input": 1, "Input": 2}]', "item 1: two columns are named 'input'"),
    "lists.json": (json.dumps(CELLS), "item 1: .* is not an object"),
    "by-column.json": (json.dumps({name: {"0": "x"} for name in HEADER}), 'orient="records"'),
    "deep.jsonl": ('{"input": ' + "[" * 200_000, "line 1: .*nested over 100"),
    "text.xlsx": (TOP, "not a readable workbook"),
    "pairs.pdf": ("", "does not read this kind of file"),
    "pairs.parquet": (TOP, "not a readable Parquet file"),
    "pairs.csv.gz": (TOP, "not a whole gzip file"),
    "absent.csv": (None, "No such file"),
    "absent": (None, "No such file"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_named(name):
    content, message = FAULTS[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        records(name, content)


@pytest.mark.parametrize("name", ["empty.csv", "empty.json", "empty.jsonl"])
def test_an_empty_file_has_no_rows(name):
    assert records(name, "") == []


def test_without_the_expected_names_the_first_full_row_is_the_header():
    content = "Title\nquestion;old;winner\nq;a, b, c, d;baseline\n"
    assert values("f.csv", content) == [{"question": "q", "old": "a, b, c, d", "winner": "baseline"}]


def test_text_that_looks_like_a_header_under_another_separator_stays_text():
    text = "x,input,baseline,candidate,y"
    assert values("f.tsv", f"input\tbaseline\tcandidate\nq\t{text}\tb\n")[0]["baseline"] == text


def test_json_keeps_its_types():
    [record] = records("f.jsonl", '{"input": {"Key": 123456789012345678901234567890}, "label": NaN}')
    assert record.typed
    assert record.values == {"input": {"Key": 123456789012345678901234567890}, "label": None}


@pytest.mark.parametrize("indent", [None, 1])
def test_json_rows_are_whole_across_reads(indent):
    rows = [{"input": "é😀\\" * (n * 37 % 500), "n": [n * 1.5e-7, True, None]} for n in range(2000)]
    rows.append({"input": "x" * 3_000_000})
    assert values("f.json", json.dumps(rows, indent=indent)) == rows


def test_line_numbers_hold_deep_into_a_file():
    assert records("f.jsonl", f"{ONE}\n\n" * 20_000)[-1].place == "f.jsonl, line 39999"


def test_a_cell_may_be_large_but_not_over_the_limit():
    assert len(values("f.csv", f"{TOP}q,{'x' * 150_000},b\n")[0]["baseline"]) == 150_000
    with pytest.raises(InputError, match="row 2: a cell is over the limit"):
        records("f.csv", f"{TOP}q,{'x' * (MAX_TEXT_CHARACTERS + 1)},b\n")


@pytest.mark.parametrize(("name", "start"), [("f.csv", TOP), ("f.jsonl", '{"input": "')])
def test_an_endless_row_is_refused(name, start):
    with pytest.raises(InputError, match="is over the limit"):
        records(name, start + "x" * MAX_ROW_CHARACTERS)


@pytest.mark.parametrize("name", ["f.csv", "f.jsonl", "f.json"])
def test_memory_stays_far_under_the_size_of_the_file(name):
    row = dict.fromkeys(HEADER, "x" * 2000)
    Path(name).write_text(
        {
            "f.csv": TOP + (",".join(row.values()) + "\n") * 5000,
            "f.jsonl": (json.dumps(row) + "\n") * 5000,
            "f.json": json.dumps([row] * 5000),
        }[name]
    )
    tracemalloc.start()
    count = sum(1 for _ in read_records(name, expected=HEADER))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 5000
    assert peak < Path(name).stat().st_size / 4


TEXT = st.text(st.sampled_from('ab,;|\t"\n\r é')).map(lambda text: f"x{text}")


@given(st.lists(st.tuples(TEXT, TEXT, TEXT), max_size=6), st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(rows, separator):
    with Path("f.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([HEADER, *rows])
    assert [tuple(row.values()) for row in values("f.csv")] == rows


@given(st.sampled_from(sorted(FORMS)), st.integers(0, 200), st.integers(0, 4), st.binary(max_size=3))
def test_a_damaged_file_never_crashes(name, at, lost, added):
    content = FORMS[name].encode()
    try:
        found = values(name, content[:at] + added + content[at + lost :])
    except InputError as error:
        assert name in str(error)
    else:
        assert all(isinstance(key, str) for row in found for key in row)


def test_a_workbook_table_is_found_among_notes_and_off_the_corner():
    with xlsxwriter.Workbook("f.xlsx") as book:
        fill(book.add_worksheet("Notes"), [["Read me"], ["baseline", "candidate"], ["old", "new"]])
        fill(book.add_worksheet("Data"), top=3, left=2).write(1, 2, "Title")
        fill(book.add_worksheet("Old")).hide()
        book.add_worksheet("Empty")
    assert values("f.xlsx") == ROWS
    assert records("f.xlsx")[0].place == "f.xlsx, sheet 'Data', row 5"


def test_workbook_cells_are_read_as_text():
    with xlsxwriter.Workbook("f.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        fill(book.add_worksheet(), [HEADER, [12, 0.1 + 0.2, True], [date(2027, 1, 2), None, 123456789012]])
    assert [list(row.values()) for row in values("f.xlsx")] == [
        ["12", "0.3", "TRUE"],
        ["2027-01-02", "", "123456789012"],
    ]


def test_a_cell_merged_down_a_column_fills_its_rows():
    with xlsxwriter.Workbook("f.xlsx") as book:
        sheet = fill(book.add_worksheet(), [HEADER, *[["q", "a", "b"]] * 3], top=1, left=1)
        sheet.merge_range(2, 2, 3, 2, "merged")
    assert [row["baseline"] for row in values("f.xlsx")] == ["merged", "merged", "a"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda book, sheet: fill(book.add_worksheet()), "'Sheet1', 'Sheet2' each hold a table"),
        (lambda book, sheet: sheet.write_formula(1, 1, "=-x", None, "#NAME?"), "row 2: 'baseline' holds"),
        (lambda book, sheet: sheet.write(2, 2, "x" * 40_000), "row 3: 'candidate' .* probably cut"),
        (lambda book, sheet: sheet.write(1_048_575, 16_383, "x"), "Cell limit"),
    ],
)
def test_a_damaged_workbook_is_refused(damage, message):
    with xlsxwriter.Workbook("f.xlsx") as book:
        damage(book, fill(book.add_worksheet()))
    with pytest.raises(InputError, match=message):
        records("f.xlsx")
