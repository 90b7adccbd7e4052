"""What each release stored opens, whole, in this version."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bothways import Report
from bothways.store import schema
from tests.released.make import compare
from tests.support.command import bothways, saved_report

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/store.db"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def saved(request):
    """The release's report, with its files in the working folder."""
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    Path(".bothways").mkdir()
    shutil.move("store.db", ".bothways")
    return json.loads(Path("bias_report.json").read_text(encoding="utf-8"))


def assert_holds(new, old, changed=()):
    """Every figure of `old`. A later version may add keys, and may reword its sentences."""
    if isinstance(old, dict):
        for key in old.keys() - {"detail", "reason", "next_step", "notes", *changed}:
            assert_holds(new[key], old[key], changed)
    elif isinstance(old, list):
        for each in zip(new, old, strict=True):
            assert_holds(*each)
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old)


def test_the_store_gives_the_same_report(saved):
    assert bothways("report", saved["run"]).exit_code == 0
    report, changed = saved_report(), []
    if "readings" not in saved["gate"]:
        # 0.1.0 left its one unanswered case out of the losses, and had fewer checks.
        changed = ["checks", *set(re.findall(r'"(\w*win_rate\w*)":', json.dumps(saved)))]
        saved["losses"] += 1
        assert report["win_rate"] == pytest.approx((saved["wins"] + saved["ties"] / 2) / 66)
    assert_holds(report, saved | {"judge_calls": 0}, changed)
    assert bothways("runs").output.count("pass") == 2


def test_its_verdicts_labels_and_calibration_still_count(saved):
    report = compare(policy="review", repeats=2)
    assert (report.judge_calls, report.wins, report.calibration) == (0, saved["wins"], "current")


def test_its_report_files_open(saved):
    assert Report.model_validate(saved).passed
    assert bothways("compare", "bias_report.json").exit_code == 0
    bothways("run", "pairs.jsonl", "--judge", "recorded")
    assert saved_report()["outcomes"] == saved["outcomes"]


def test_migrations_run_once_in_order_and_whole_or_not_at_all(saved):
    steps = (*schema.MIGRATIONS, "CREATE TABLE later (a)")
    with closing(sqlite3.connect(".bothways/store.db")) as db:
        with pytest.raises(sqlite3.OperationalError):
            schema.migrate(db, "store", (*steps, "no such statement"))
        schema.migrate(db, "store", steps)
        schema.migrate(db, "store", steps)
        assert db.execute("SELECT count(*) FROM later").fetchone() == (0,)
    refused = bothways("runs")
    assert refused.exit_code == 2
    assert "Upgrade bothways" in refused.output
