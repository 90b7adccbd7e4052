from pathlib import Path
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bothways.errors import InputError, ServiceError
from bothways.tables import read_records, write_table

HEADER = ["id", "text"]
FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", " =1", "\r=1"]
both_formats = pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])


def round_trip(name, texts):
    write_table(name, HEADER, enumerate(texts))
    return [record.values["text"] for record in read_records(name, expected=HEADER)]


@both_formats
@given(st.lists(st.text().map(lambda text: f" x{text}"), max_size=5))
def test_text_is_read_back(name, texts):
    assert round_trip(name, texts) == texts


@both_formats
def test_numbers_and_empty_cells(name):
    assert round_trip(name, [-2, 0.5, None]) == ["-2", "0.5", ""]


@both_formats
def test_half_an_emoji_does_not_stop_the_file(name):
    assert round_trip(name, ["cut \ud83d"]) == ["cut ?"]


def test_csv_disarms_formulas():
    assert round_trip("t.csv", FORMULAS) == [f"'{text}" for text in FORMULAS]


def test_xlsx_holds_no_formula_or_link():
    texts = [*FORMULAS, "{=1}", "http://127.0.0.1/", "<r><t>x</t></r>", "_x000D_", "007"]
    assert round_trip("t.xlsx", texts) == texts
    with ZipFile("t.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in sheet
    assert "hyperlink" not in sheet


@pytest.mark.parametrize("text", ["x" * 32_767, "😀" * 20_000], ids=["letters", "emoji"])
def test_xlsx_says_when_it_cuts(text):
    [cell] = round_trip("t.xlsx", [text])
    assert cell.startswith(text[:16_000])
    assert "[Cut to fit" in cell
    assert round_trip("t.csv", [text]) == [text]


@both_formats
def test_a_failure_leaves_the_old_file_and_nothing_else(name):
    def rows():
        yield 1, "new"
        raise OSError(28, "No space left on device")

    round_trip(name, ["old"])
    before = Path(name).read_bytes()
    with pytest.raises(ServiceError, match="No space left"):
        write_table(name, HEADER, rows())
    assert {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()} == {name: before}


def test_another_suffix_is_refused():
    with pytest.raises(InputError, match=r"\.csv or \.xlsx"):
        write_table("t.ods", HEADER, [])
