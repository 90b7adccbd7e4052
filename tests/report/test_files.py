import csv
from pathlib import Path

import pytest

from bothways import InputError, ServiceError
from bothways.measure.figures import Figures
from bothways.report.files import clear_reports
from tests.report.runs import (
    FLIP,
    HOSTILE,
    INVALID,
    LOSS,
    TIE,
    UNSTABLE,
    VERDICTS_FOR,
    WIN,
    hostile_pairs,
    listed_pairs,
    pairs,
    recorded,
    saved,
    text_of,
)
from tests.support.command import bothways, saved_report
from tests.support.judge_server import judge_server

EVERY_KIND = [
    *pairs([WIN, WIN, LOSS, TIE, FLIP, UNSTABLE, INVALID], category="kept", label="candidate"),
    *pairs([WIN, LOSS]),
    {"input": "Same", "baseline": "x", "candidate": "x"},
    {"input": "Unanswered", "baseline": "x", "candidate": None},
    {"input": "New", "baseline": None, "candidate": "x"},
    {
        "input": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}],
        "baseline": "x",
        "candidate": "y",
    },
]


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["pairs.jsonl", "report.csv"])
def test_the_rows_give_the_same_figures_as_a_source(name):
    recorded(EVERY_KIND)
    first = saved_report()
    assert bothways("run", f"out/{name}", "--judge", "recorded", "--out", "audit").exit_code == 1
    second = saved_report("audit")
    assert first["unanswered"] > 0
    for key in (
        *Figures.model_fields,
        "gate",
        "categories",
        "unanswered",
        "skipped",
        "agreement",
        "pairs_digest",
    ):
        assert second[key] == first[key], key


def test_pairs_jsonl_lists_each_pair_and_each_skipped_output():
    report = recorded(EVERY_KIND)
    rows = listed_pairs()
    assert [row["standing"] for row in rows[:10]] == [
        "win",
        "win",
        "loss",
        "tie",
        "tie",
        "tie",
        "unresolved",
        "win",
        "loss",
        "tie",
    ]
    assert sorted(row["skipped"] for row in rows[10:]) == [
        r for r, n in report.skipped.items() for _ in range(n)
    ]


def test_pairs_jsonl_keeps_each_reply_with_its_call():
    with judge_server(lambda task, a, b: "Close call. [[A]]"):
        usage = recorded(pairs([WIN]), "openai:any").usage
    (row,) = listed_pairs()
    call = row["call_candidate_first"]
    assert (row["outcome"], row["raw_candidate_first"]) == ("flip_first", "Close call. [[A]]")
    assert (call["input_tokens"], call["output_tokens"], call["finish_reason"]) == (
        usage.input_tokens / 2,
        usage.output_tokens / 2,
        "stop",
    )
    assert call["served_model"].startswith("any")
    assert call["seconds"] > 0


def test_pairs_outside_an_early_stop_have_no_standing():
    report = recorded(pairs([FLIP] * 300), early_stop=True)
    assert sum(row["standing"] is not None for row in listed_pairs()) == report.pairs < 300


def test_texts_stay_text_in_jsonl_and_csv():
    recorded(hostile_pairs())
    with Path("out/report.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert listed_pairs()[0]["baseline"] == HOSTILE
    assert [row["outcome"] for row in rows] == ["invalid", "candidate", "", ""]
    assert rows[0]["baseline"].startswith("'=HYPERLINK")
    assert not any(cell.startswith("=") or "\x1b" in cell for row in rows for cell in row.values())


def test_clearing_removes_every_report_and_nothing_else():
    recorded(pairs([WIN]))
    recorded(pairs([WIN]), out="out/candidate-2")
    assert len(files_in("out")) == 12
    others = {
        "notes.txt",
        "junit.xml",
        "pairs.csv",
        "shard-1-of-2.db",
        "candidate-2/a.md",
        "candidate-x/report.md",
    }
    for name in others:
        Path("out", name).parent.mkdir(exist_ok=True)
        Path("out", name).touch()
    clear_reports(Path("out"))
    assert files_in("out") == others


def test_a_failed_run_leaves_no_older_report():
    assert recorded(pairs(VERDICTS_FOR["pass"])).passed
    assert bothways("run", "absent.jsonl", "--judge", "recorded").exit_code == 2
    assert not files_in("out")


def test_a_users_own_pairs_jsonl_is_neither_removed_nor_replaced():
    before = Path(saved(pairs([WIN]))).read_bytes()
    with pytest.raises(InputError, match="is a source"):
        recorded("pairs.jsonl", out=".")
    with pytest.raises(InputError, match="not written by bothways"):
        recorded(pairs([WIN]), out=".")
    assert Path("pairs.jsonl").read_bytes() == before


def test_the_step_summary_is_added_to(monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    Path("summary.md").write_text("Earlier")
    recorded(pairs([WIN]))
    recorded(pairs([WIN]), out=None)
    assert Path("summary.md").read_text(encoding="utf-8") == f"Earlier\n{text_of('report.md')}"


def test_a_failure_while_writing_leaves_no_decision(monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "absent/summary.md")
    with pytest.raises(ServiceError, match="GITHUB_STEP_SUMMARY"):
        recorded(pairs(VERDICTS_FOR["pass"]))
    assert files_in("out") == {"pairs.jsonl", "report.csv"}
