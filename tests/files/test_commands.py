import json
from pathlib import Path

import pytest

from bothways.limits import MAX_NESTING, MAX_TEXT_CHARACTERS
from tests.files.harness import save
from tests.support.command import bothways, saved_report

FIGURES = ("cases", "pairs", "outcomes", "flip_rate", "slot_a_share", "win_rate", "win_rate_interval")
PAIR = {"input": "q", "baseline": "a", "candidate": "b"}
VERDICTS = {"verdict_baseline_first": "B", "verdict_candidate_first": "A"}


def audit(source, *options):
    result = bothways("run", source, "--judge", "recorded", *options)
    assert result.exit_code in (0, 1), result.output
    return saved_report()


def figures(report):
    return {key: report[key] for key in FIGURES}


@pytest.mark.parametrize("suffix", [".json", ".csv", ".xlsx"])
def test_published_pairs_give_the_same_figures_in_each_format(shared, suffix):
    source = shared / "judge-data/pairs/llmbar__mtbench200__gpt-4-vanilla.jsonl"
    rows = list(map(json.loads, source.read_bytes().splitlines()))
    assert figures(audit(save(f"copy{suffix}", rows))) == figures(audit(source))


def test_arena_hards_own_file_gives_the_figures_of_its_file_of_pairs(shared):
    [pairs] = (shared / "judge-data/pairs").glob("koarenahard*")
    native = audit(shared / "judge-data/native/ko-arena-hard/o1-medium.jsonl")
    assert native["pairs"] == 500
    assert figures(native) == figures(audit(pairs))


def test_exchanging_fastchats_models_mirrors_the_figures(shared):
    source = shared / "judge-data/native/fastchat/gpt-4_pair.jsonl"
    one, other = audit(source), audit(source, "--baseline", "phi-3-dpo")
    assert (one["pairs"], one["skipped"]["candidate_failed_judge_call"]) == (73, 2)
    assert (one["wins"], one["losses"]) == (other["losses"], other["wins"]) == (20, 18)
    assert one["slot_a_share"] == other["slot_a_share"]


def test_the_broken_files_say_what_is_broken(shared):
    folder = shared / "judge-data/native/arena-hard"
    failed = bothways("run", folder / "broken_api-errors.jsonl", "--judge", "recorded")
    assert failed.exit_code == 2
    assert "8 candidate_failed_judge_call" in " ".join(failed.output.split())
    report = audit(folder / "broken_games-mismatched.jsonl")
    assert (report["pairs"], report["skipped"]["candidate_mismatched_games"]) == (3, 6)


def test_failed_calls_cannot_hide_losses():
    def rows(count, *games):
        return [
            {"question_id": f"{count}-{n}", "model": "m", "judge": "j", "games": games} for n in range(count)
        ]

    wins = rows(60, {"score": "B>A"}, {"score": "A>B"})
    assert audit(save("f.jsonl", wins))["gate"]["decision"] == "pass"
    assert audit(save("f.jsonl", wins + rows(200, {"score": "A>B"}, None)))["gate"]["decision"] != "pass"


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (lambda: "x" * (MAX_TEXT_CHARACTERS + 1), "over the limit"),
        (lambda: json.loads("[" * 2 * MAX_NESTING + "]" * 2 * MAX_NESTING), "levels deep"),
    ],
)
def test_an_output_past_a_limit_is_refused_with_its_line(output, message):
    save("f.jsonl", [PAIR | VERDICTS, PAIR | VERDICTS | {"candidate": output()}])
    result = bothways("run", "f.jsonl", "--judge", "recorded")
    assert result.exit_code == 2
    assert "f.jsonl, line 2" in result.output
    assert message in result.output


def test_two_files_pair_by_id_under_mapped_names():
    Path("judge.py").write_text("def longer(task, a, b):\n    return 'A' if len(a) > len(b) else 'B'\n")
    save("old.csv", [{"ID": n, "Question": f"Say {n}", "output": "a"} for n in range(3)])
    save("new.xlsx", [{"ID": n, "Question": f"Please say {n}", "output": "aa"} for n in range(3)])
    options = "--judge", "python:judge.py:longer", "--column", "input=question", "--pair-by", "ID"
    bothways("run", "old.csv", "new.xlsx", *options)
    assert saved_report()["wins"] == 3
    twice = bothways("run", "old.csv", "./old.csv", *options)
    assert twice.exit_code == 2
    assert "chosen twice" in twice.output


@pytest.mark.parametrize("name", ["pairs.jsonl", "report.csv"])
def test_a_reports_rows_give_its_figures_again(name):
    rows = [
        PAIR | VERDICTS,
        PAIR | {"input": "r", "candidate": None},
        PAIR | {"input": "s", "baseline": None},
    ]
    first = audit(save("f.jsonl", rows), "--set", 'formats=["csv"]')
    Path("out", name).rename(name)
    again = audit(name)
    assert figures(again) == figures(first)
    assert (again["skipped"], again["unanswered"]) == (first["skipped"], 1)
    exchanged = bothways(
        "run", name, "--judge", "recorded", "--baseline", "candidate", "--candidate", "baseline"
    )
    assert exchanged.exit_code == 2
    assert "cannot change sides" in exchanged.output
