import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import bothways
from bothways.platforms.contract import PullContract, prefers_longer
from tests.braintrust.helpers import pulled, watching

COLUMNS = ["name", "input", "output", "expected", "error", "scores", "metadata"]


def export(path, *rows, **dialect):
    """As the web app writes them: in CSV, each cell but the name is JSON text, and null is empty."""
    if path.endswith(".json"):
        Path(path).write_text(json.dumps([dict.fromkeys(COLUMNS) | row for row in rows]))
    else:
        with Path(path).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, COLUMNS, **dialect)
            writer.writeheader()
            for row in rows:
                writer.writerow(
                    {"name": "eval"} | {k: json.dumps(v) for k, v in row.items() if v is not None}
                )
    return f"braintrust:{path}"


class Downloads:
    def __init__(self, suffix):
        self.suffix = suffix

    def load(self, samples):
        return [
            export(f"{side}{self.suffix}", *({"input": s.input, "output": getattr(s, side)} for s in samples))
            for side in ("baseline", "candidate")
        ]


class TestExports(PullContract):
    @pytest.fixture(params=[".csv", ".json"])
    def platform(self, request):
        return Downloads(request.param)


def test_the_recorded_csv_and_json_downloads_read_alike(shared):
    def read(suffix):
        outputs = pulled(
            f"{shared}/platforms/braintrust/data/recorded/ui-export.{suffix}", label_score="exact"
        )
        return [(output.input, output.value, output.reference, output.human_score) for output in outputs]

    assert read("csv") == read("json")
    assert sorted(read("csv"))[::2] == [
        ("q1", "banana", "banana", 1),
        ("q2", "nope", "apple", 0),
        ("q3", "nope", "pear", 0),
    ]


def test_saved_spans_give_their_roots(shared):
    sources = [
        f"braintrust:{shared}/platforms/braintrust/data/eval-rows-{name}.jsonl"
        for name in ("baseline-legacy-ids", "candidate")
    ]
    report = bothways.compare(*sources, judge=prefers_longer, controls=False)
    assert (report.cases, report.pairs + report.identical, report.skipped["candidate_error"]) == (5, 8, 1)


def test_types_survive_a_csv_saved_with_semicolons():
    rows = [{"input": {"q": "a;b"}, "output": "42"}, {"input": "null", "output": 42}]
    outputs = pulled(export("old.csv", *rows, delimiter=";"))
    assert [{"input": output.input, "output": output.value} for output in outputs] == rows


def test_trials_that_share_a_users_own_id_are_all_kept():
    Path("old.json").write_text(json.dumps([{"id": 7, "input": "Q", "output": text} for text in "AB"]))
    assert [output.value for output in pulled("old.json")] == ["A", "B"]


def test_an_export_says_before_judging_that_it_takes_no_scores():
    old, new = (export(f"{name}.csv", {"input": "Q", "output": name}) for name in ("old", "new"))
    seen = []
    with pytest.raises(bothways.InputError, match="cannot be pushed"):
        bothways.compare(old, new, judge=watching(seen), push=True)
    assert seen == []


@pytest.mark.parametrize(
    ("name", "text", "settings", "message"),
    [
        ("a.csv", 'input,output\n"""Q""","""An answer that was cu"\n', {}, "row 2, output.*not JSON"),
        ("a.json", '[{"input": "Q", "expected": "A"}]', {}, "'output' column"),
        ("a.json", '[{"input": "Q", "output": "A", "metadata": 3}]', {}, "metadata"),
        ("a.json", '[{"input": "Q", "output": "Cut...", "span_type_info": {}}]', {}, "summary"),
        ("a.json", '[{"input": "Q", "output": "A"}]', {"trajectory": True}, "no tool calls"),
        (
            "a.json",
            '[{"input": "Q", "output": "A", "scores": {"Good": 1}}]',
            {"label_score": "good"},
            "'Good'",
        ),
    ],
)
def test_a_file_that_would_be_misread_is_refused(name, text, settings, message):
    Path(name).write_text(text)
    with pytest.raises(bothways.InputError, match=message):
        pulled(name, **settings)


def test_the_recorded_summary_shape_is_refused(shared):
    path = shared / "platforms/braintrust/data/recorded/btql-experiment-summary.json"
    Path("rows.json").write_text(json.dumps(json.loads(path.read_text())[0]["response"]["body"]["data"]))
    with pytest.raises(bothways.InputError, match="summary"):
        pulled("rows.json")


def test_without_the_sdk_an_export_works_and_an_experiment_names_the_extra():
    export("old.csv", {"input": "Q", "output": "A"})
    script = """
import sys
sys.modules["braintrust"] = None
from bothways.settings import Settings
from bothways_braintrust import BraintrustAdapter
adapter = BraintrustAdapter(Settings())
print([output.value for output in adapter.pull("old.csv", alone=False)[0].outputs()])
adapter.pull("project/experiment", alone=False)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "['A']\n"
    assert "needs the 'braintrust' extra" in result.stderr
