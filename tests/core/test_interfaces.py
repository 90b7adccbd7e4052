"""The commands and the Python functions."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import bothways
from bothways.api import PairJudge, compare_candidates
from bothways.api.keywords import Keywords
from bothways.settings import Settings
from tests.core.helpers import PASSING, run
from tests.support import command
from tests.support.command import saved_report
from tests.support.judge_server import judge_server
from tests.support.pairs import figures_of, rows, scripted, write_rows


def test_promptfoo_output_through_an_openai_judge(shared):
    source = f"promptfoo:{shared}/platforms/promptfoo/data/two_providers.json"
    with judge_server() as server:
        result = command.bothways("run", source, "--judge", "openai:any")
    assert (result.exit_code, saved_report()["pairs"], saved_report()["gate"]["decision"]) == (
        1,
        3,
        "too_few",
    )
    assert "is the baseline" in " ".join(saved_report()["notes"])
    assert server.shown
    assert "model-b" not in str(server.requests)


def test_report_gate_and_runs_read_the_stored_run():
    assert run().exit_code == 0
    first = saved_report()
    assert run(made=rows(baseline=60)).exit_code == 1
    assert command.bothways("gate").exit_code == 1
    assert command.bothways("gate", first["run"][-6:]).exit_code == 0
    assert command.bothways("report", first["run"], "--out", "again").exit_code == 0
    assert saved_report("again") == first
    assert [line.split()[1] for line in command.bothways("runs").output.splitlines()] == [
        "decision",
        "fail",
        "pass",
    ]
    assert command.bothways("gate", "nope").exit_code == 2


def test_other_rules_after_judging_are_declared():
    run()
    command.bothways("report", "--policy", "unresolved")
    assert saved_report()["changed_after_judging"] == ["policy: tie -> unresolved"]
    assert saved_report()["unresolved"] == 5
    run("--margin", 0.2)
    assert saved_report()["changed_after_judging"] == ["margin: 0.05 -> 0.2"]


def test_a_later_gate_keeps_the_runs_flags_and_takes_later_edits():
    Path("bothways.toml").write_text('release = "none"')
    assert run("--release", "better", made=rows(baseline=60)).exit_code == 1
    assert command.bothways("gate").exit_code == 1
    Path("bothways.toml").write_text("min_cases = 100")
    assert "too_few" in command.bothways("gate").output


@pytest.mark.parametrize(
    "failure",
    [
        ["--policy", "typo"],
        ["--jduge", "x"],
        ["--concurrency", "abc"],
        ["--set", "x"],
        ["--shard", "3/2"],
        ["--judge", "openai:down", "--retries", 0],
        ["--push"],
    ],
)
def test_a_failed_run_leaves_no_passing_report(failure):
    assert run().exit_code == 0
    assert run(*failure).exit_code in (2, 3)
    assert not list(Path("out").iterdir())
    assert command.bothways("gate").exit_code == 3


def test_gate_after_a_failed_run_does_not_fall_back_on_an_older_pass():
    run()
    assert command.bothways("run", "missing.csv", "--judge", "recorded").exit_code == 2
    assert command.bothways("gate").exit_code == 3


def test_nor_after_a_run_whose_arguments_were_all_empty():
    run()
    assert [command.bothways(name).exit_code for name in ("run", "gate")] == [2, 3]


def test_a_runs_own_pairs_file_gives_its_figures_again():
    run(made=[*PASSING, {"input": "q", "baseline": "a", "candidate": None}])
    first = saved_report()
    assert command.bothways("run", "out/pairs.jsonl", "--judge", "recorded").exit_code == 2
    command.bothways("run", "out/pairs.jsonl", "--judge", "recorded", "--out", "audit")
    assert figures_of(saved_report("audit")) == figures_of(first)


def test_a_row_without_its_verdicts_is_a_loss_to_the_gate():
    run(made=[*PASSING, {"input": "q", "baseline": "a", "candidate": "b", "verdict_baseline_first": "A"}])
    assert saved_report()["skipped"] == {"no_verdict": 2}
    blanked = [row | {"verdict_candidate_first": None} for row in rows(baseline=12)]
    even = [row | {"input": f"Even: {row['input']}"} for row in rows(candidate=38, baseline=24)]
    assert run(made=even).exit_code == 0
    assert run(made=[*even, *blanked]).exit_code == 1


def test_every_setting_is_a_typed_keyword():
    assert {*Keywords.__optional_keys__, "judge"} == set(Settings.model_fields)


def test_there_is_no_default_judge():
    result = command.bothways("run", write_rows(PASSING))
    assert result.exit_code == 2
    assert "--judge" in result.output


def test_help_loads_nothing_heavy():
    code = "import sys, bothways.cli; print({'pydantic', 'numpy', 'aiohttp', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_compare_writes_reports_only_when_asked():
    report = bothways.compare(PASSING, judge=scripted)
    assert not Path("out").exists()
    report.raise_unless_passed()
    assert (
        bothways.compare(PASSING, judge=scripted, out="there").pairs == saved_report("there")["pairs"] == 60
    )
    with pytest.raises(AssertionError, match="too_few"):
        bothways.compare(PASSING[:5], judge=scripted).raise_unless_passed()


def test_both_functions_work_inside_a_running_loop():
    loops = set()

    async def judge(task, a, b):
        loops.add(asyncio.get_running_loop())
        return scripted(task, a, b)

    async def notebook_cell():
        awaited = await bothways.acompare(PASSING, judge=judge)
        assert loops == {asyncio.get_running_loop()}
        return (
            awaited,
            bothways.compare(PASSING, judge=judge, cache=False),
            bothways.compare(PASSING, judge=scripted),
        )

    assert [report.wins for report in asyncio.run(notebook_cell())] == [45, 45, 45]


def test_a_cancelled_acompare_stops_calling():
    started = []

    async def judge(task, a, b):
        started.append(task)
        await asyncio.Event().wait()

    async def cancel():
        task = asyncio.create_task(bothways.acompare(PASSING, judge=judge, concurrency=2))
        while len(started) < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    asyncio.run(cancel())
    assert len(started) == 2


def test_pairs_judged_one_at_a_time_from_threads_are_not_paid_again():
    with judge_server(scripted) as server:
        judge, scores = PairJudge("openai:any"), []
        threads = [
            threading.Thread(
                target=lambda r=row: scores.append(
                    judge.judge_sync(r["input"], r["baseline"], r["candidate"])
                )
            )
            for row in PASSING
        ]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        assert (judge.judge_sync("q", "a", None).win, judge.judge_sync("q", None, "b").win) == (0, None)
        judge.close()
        report = bothways.compare(PASSING, judge="openai:any")
    assert (report.judge_calls, len(server.requests)) == (0, 120)
    assert sum(score.win for score in scores) / 60 == report.win_rate


def variants_file():
    """`even` wins and loses in turn: enough for one candidate to pass, and not for one of three."""
    answers = {
        "base": lambda n: "xx",
        "even": lambda n: "xxx" if n % 2 else "x",
        "good": lambda n: "xxx",
        "bad": lambda n: "x",
    }
    return write_rows(
        [
            {"input": f"q{n}", "variant": name, "output": f(n)}
            for name, f in answers.items()
            for n in range(440)
        ]
    )


def test_several_candidates_share_the_chance_of_a_false_pass():
    def longer(task, a, b):
        return "A" if len(a) > len(b) else "B"

    source = variants_file()
    assert bothways.compare(source, judge=longer, baseline="base", candidate="even").passed
    reports = compare_candidates(source, judge=longer, baseline="base", candidates=["even", "good", "bad"])
    assert [report.gate.decision for report in reports] == ["inconclusive", "pass", "fail"]


def test_several_candidates_in_one_command_get_a_folder_each():
    with judge_server():
        choice = ("--baseline", "base", "--candidate", "bad", "--candidate", "good")
        assert command.bothways("run", variants_file(), "--judge", "openai:any", *choice).exit_code == 1
    assert [saved_report(f"out/candidate-{n}")["gate"]["decision"] for n in (1, 2)] == ["fail", "pass"]
    assert command.bothways("gate").exit_code == 2


def test_an_open_choice_of_variants_lists_them():
    result = command.bothways("run", variants_file(), "--judge", "openai:any")
    assert result.exit_code == 2
    assert all(name in result.output for name in ("base", "even", "good", "bad", "--baseline"))


def test_a_run_removes_its_own_earlier_files_and_none_of_the_users():
    run("--format", "markdown", "--format", "junit", "--format", "csv")
    Path("docs").mkdir()
    for name in ("report.md", "report.csv", "report.html", "report.junit.xml"):
        Path("docs", name).write_text("Mine")
    assert [run("--policy", "typo", "--out", out).exit_code for out in ("out", "docs")] == [2, 2]
    assert (len(list(Path("out").iterdir())), len(list(Path("docs").iterdir()))) == (0, 4)


def test_help_and_a_mistyped_report_keep_the_pairs():
    run()
    command.bothways("run", "--help")
    assert Path("out/bias_report.json").exists()
    assert command.bothways("report", "nope").exit_code == 2
    assert [path.name for path in Path("out").iterdir()] == ["pairs.jsonl"]


def test_many_acompare_calls_leave_the_loops_threads_to_the_judge():
    async def judge(task, a, b):
        return await asyncio.to_thread(scripted, task, a, b)

    async def together():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        calls = (
            bothways.acompare(PASSING[n : n + 2], judge=judge, timeout=10, retries=0) for n in range(0, 8, 2)
        )
        return await asyncio.gather(*calls)

    assert [report.wins for report in asyncio.run(together())] == [2] * 4


def test_a_generator_may_reuse_its_row():
    def pairs():
        row = {}
        for number in range(120):
            row.update(input=f"Question {number}", baseline=f"old {number}", candidate=f"new {number}")
            yield row

    report = bothways.compare(pairs(), judge=lambda task, a, b: "A")
    assert [row["candidate"] for row in report.rows()] == [f"new {number}" for number in range(120)]
