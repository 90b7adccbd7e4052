import csv
import json
from pathlib import Path

import pytest

import bothways
from bothways import InputError
from bothways.platforms.contract import prefers_longer
from tests.langfuse.helpers import adapter, pulled

ROLES = {"baseline": "sdk4-baseline", "candidate": "sdk4-candidate"}


@pytest.fixture
def exports(shared):
    return shared / "platforms/langfuse/captures/exports"


def row(id, output, **more):
    core = {"id": id, "traceId": f"t-{id}", "startTime": "2027-01-01 10:00:00.000000", "level": "DEFAULT"}
    return (
        core
        | {
            "parentObservationId": None,
            "name": "turn",
            "input": "Q",
            "output": output,
            "metadata": {},
            "tags": [],
        }
        | more
    )


def saved(rows, name="export.jsonl"):
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name


def test_every_format_of_a_real_export_gives_the_same_pairs(exports):
    reports = [
        bothways.compare(
            f"langfuse:{exports}/v4.16-events.{suffix}", judge=prefers_longer, category_by="kind"
        )
        for suffix in ("csv", "json", "jsonl")
    ]
    assert len({report.pairs_digest for report in reports}) == 1
    report = reports[0]
    assert (report.baseline.name, report.candidate.name) == ("sdk4-baseline", "sdk4-candidate")
    assert (report.pairs + report.identical, report.unanswered) == (6, 2)
    assert (report.skipped["candidate_error"], report.skipped["candidate_no_output"]) == (1, 1)
    assert "chat" in report.categories


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("sdk", ["sdk3", "sdk4", "sdk5"])
def test_a_real_export_of_v3_traces_holds_each_sdks_experiments(exports, suffix, sdk):
    source = f"langfuse:{exports}/v3.225-traces.{suffix}"
    report = bothways.compare(
        source, judge=prefers_longer, baseline=f"{sdk}-baseline", candidate=f"{sdk}-candidate"
    )
    assert (report.pairs + report.identical, report.unanswered) == (6, 2)


def test_a_spreadsheets_way_of_saving_changes_nothing(exports):
    clean = exports / "v4.16-events.csv"
    with clean.open(newline="") as file:
        header, *rows = csv.reader(file)
    with Path("saved.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [["Our export"], [], [f" {c.upper()}" for c in header], [], *rows]
        )
    digests = {
        bothways.compare(f"langfuse:{each}", judge=prefers_longer).pairs_digest
        for each in (clean, "saved.csv")
    }
    assert len(digests) == 1


def test_headers_may_be_spelt_as_words():
    words = {"traceId": "Trace ID", "startTime": "Start time"}
    name = saved([{words.get(key, key): value for key, value in row("1", "A").items()}])
    assert pulled(name)[0].ref["trace"] == "t-1"


def test_a_score_column_gives_peoples_scores(exports):
    _, candidate = adapter(label_score="length").pull(f"{exports}/v4.16-events.csv", alone=True)
    scores = {output.key: output.human_score for output in candidate.outputs()}
    assert (scores["sdk4-text"], scores["sdk4-fails"]) == (20, None)


def test_whole_traces_give_one_output_each_and_a_trajectory_on_request():
    run = {"experiment_run_name": '"r"'}
    name = saved(
        [
            row("root", "A", name="experiment-item-run", metadata=run, traceId="t"),
            row(
                "task",
                "A",
                name="experiment-item-task",
                metadata=run,
                traceId="t",
                parentObservationId="root",
            ),
            row("tool", "42", name="search", type="TOOL", traceId="t", parentObservationId="task"),
        ]
    )
    assert [(output.id, output.value) for output in pulled(name)] == [("task", "A")]
    assert [message["role"] for message in pulled(name, trajectory=True)[0].value] == [
        "assistant",
        "tool",
        "assistant",
    ]


def test_production_traces_are_chosen_in_the_file():
    name = saved([row("1", "old", tags=["v1"]), row("2", "newer", tags=["v2"])])
    sources = f"langfuse:{name}?tag=v1", f"langfuse:{name}?tag=v2"
    report = bothways.compare(*sources, judge=prefers_longer, since="2020-01-01", judge_version="1")
    assert (report.wins, report.notes) == (1, [])


def test_selections_that_overlap_in_a_file_are_refused():
    name = saved([row("1", "old", tags=["v1", "prod"]), row("2", "newer", tags=["prod"])])
    with pytest.raises(InputError, match="belongs to the baseline as well"):
        bothways.compare(f"langfuse:{name}?tag=v1", f"langfuse:{name}?tag=prod", judge=prefers_longer)


def test_a_push_to_an_export_stops_before_any_call():
    sources = [f"langfuse:{saved([row(text, text)], f'{text}.jsonl')}" for text in ("old", "newer")]
    with pytest.raises(InputError, match="pull from the server"):
        bothways.compare(*sources, judge=lambda task, a, b: pytest.fail("judged"), push=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"startTime": "23:36.3"}, "line 2: '23:36.3' lacks a whole date"),
        ({"startTime": "46388.4"}, "line 2: '46388.4' cannot be read as a time"),
        ({"startTime": "1/2/2027 10:23"}, "line 2: '1/2/2027 10:23' may be 2027-01-02 or 2027-02-01"),
        ({"metadata": "{cut"}, "line 2: the metadata cell"),
        ({"id": " "}, "line 2: the id is empty"),
    ],
)
def test_a_damaged_cell_is_named(change, message):
    with pytest.raises(InputError, match=message):
        pulled(saved([row("1", "A"), row("2", "B") | change]))


def test_a_file_without_levels_is_refused_since_errors_would_pass_for_answers():
    with pytest.raises(InputError, match="lacks 'level'"):
        pulled(saved([{key: value for key, value in row("1", "A").items() if key != "level"}]))


@pytest.mark.parametrize("name", ["v4.16-scores.csv", "v4.16-dataset_items.csv"])
def test_another_tables_export_is_refused(exports, name):
    with pytest.raises(InputError, match="observations table"):
        pulled(str(exports / name))


def as_json_cells(rows, name="cells.csv"):
    """As some versions of Langfuse write a CSV file."""
    with Path(name).open("w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerows([list(rows[0]), *([json.dumps(cell) for cell in each.values()] for each in rows)])
    return name


def test_a_traces_csv_with_json_in_every_cell_is_decoded():
    def trace(number, release, input, output):
        own = {"id": f"t{number}", "timestamp": "2025-03-01T10:00:00.000Z", "release": release}
        return own | {"name": None, "tags": [], "input": input, "output": output, "metadata": None}

    traces = [("old", "Q", 'Say "no".\nThen go.'), ("new", "Q", "42"), ("old", "", ""), ("new", "", "")]
    name, seen = as_json_cells([trace(number, *each) for number, each in enumerate(traces)]), set()
    sources = [f"langfuse:{name}?release={release}" for release in ("old", "new")]
    report = bothways.compare(*sources, judge=lambda task, a, b: seen.add((task, a)) or "A")
    assert seen == {("Q", 'Say "no".\nThen go.'), ("Q", "42")}
    assert (report.pairs, report.unanswered, sum(report.skipped.values())) == (1, 0, 2)


def test_a_real_export_gives_the_same_pairs_with_json_in_every_cell(exports):
    clean = exports / "v4.16-events.json"
    sources = (clean, as_json_cells(json.loads(clean.read_bytes())))
    reports = [bothways.compare(f"langfuse:{each}", judge=prefers_longer, **ROLES) for each in sources]
    assert reports[0].pairs_digest == reports[1].pairs_digest


def test_the_newest_row_of_an_item_stands_in_an_export_too():
    run = {"experiment_run_name": "pr-17", "dataset_id": "d", "dataset_item_id": "i"}
    name = saved(
        [row("2", "second", metadata=run, startTime="2027-01-02 10:00:00"), row("1", "first", metadata=run)]
    )
    assert [(output.value, output.problem) for output in pulled(name)] == [
        ("first", "superseded"),
        ("second", None),
    ]
