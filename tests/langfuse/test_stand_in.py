"""The stand-in must answer as the real servers did."""

import pytest

from tests.langfuse.server import V3, V4

# Set by the server's clock or counter, or left out by the stand-in.
UNCOMPARED = {"createdAt", "updatedAt", "description", "cursor"}
PAGES = {
    V4: [
        *("10_health_project", "11_experiments", "12_experiment_items_sdk4", "12_experiment_items_sdk5"),
        *("13_experiment_items_paging", "14_experiment_items_local_data", "15_observations_by_experiment"),
        *("20_errors_400_404", "22_legacy_endpoints_on_v4"),
    ],
    V3: ["11_runs_sdk3", "11_runs_sdk4", "11_runs_sdk5", "12_outputs_sdk3", "12_outputs_sdk4", "20_errors"],
}
# The stand-in has no route for these, and the adapter no use.
UNSERVED = ("/api/public/dataset-run-items", "/api/public/traces/")


def differences(ours, recorded, place=""):
    """The stand-in may leave fields out, but what it gives must be what was recorded."""
    if isinstance(ours, dict) and isinstance(recorded, dict):
        for key in ours.keys() - UNCOMPARED:
            yield from differences(ours[key], recorded.get(key, "(absent)"), f"{place}.{key}")
    elif isinstance(ours, list) and isinstance(recorded, list) and len(ours) == len(recorded):
        for left, right in zip(sorted(ours, key=identity), sorted(recorded, key=identity), strict=True):
            yield from differences(left, right, f"{place}[]")
    elif ours != recorded and not (isinstance(recorded, str) and "shortened in capture" in recorded):
        yield f"{place}: {str(ours)[:80]!r}, recorded {str(recorded)[:80]!r}"


def identity(row):
    return str(row.get("datasetItemId") or row.get("id")) if isinstance(row, dict) else str(row)


def assert_alike(played, ignored=()):
    faults = []
    for request, recorded, answer in played:
        if (request["method"] == "GET" and request["path"].startswith(UNSERVED)) or "v2/metrics" in request[
            "path"
        ]:
            continue
        cursor = dict(request["query"]).get("cursor", "junk")
        if cursor != "junk":
            continue
        found = [] if answer.status_code == recorded["status"] else [f"status {answer.status_code}"]
        if answer.is_success and not found:
            found = differences(answer.json(), recorded["body"])
        faults += [f"{request['path']} {each}" for each in found if not each.startswith(tuple(ignored))]
    assert not faults, "\n".join(sorted(set(faults))[:25])


def test_the_sdks_recorded_traffic_gives_the_recorded_pages(platform, replay):
    assert_alike(replay.seed(), ignored=[".id"])
    played = [each for name in PAGES[platform.server.version] for each in replay.play(name)]
    assert_alike(played, ignored=[".datasetRunItems[].id"])


def test_scores_are_refused_lost_and_stored_as_recorded(v4, replay_v4):
    names = ["30_score_configs", "31_scores_write", "32_scores_partial_failure", "36_scores_time_window"]
    played = [
        each for name in [*names, "35_scores_read_back", "37_score_delete"] for each in replay_v4.play(name)
    ]
    # The single score is dated on arrival; the experiment that the last file lists was not loaded.
    played = [each for each in played if not each[0]["path"].endswith("/experiments")]
    assert_alike(played, ignored=[".data[].timestamp", ".errors[].message"])


@pytest.mark.parametrize(
    "name", ["34_scores_upsert", "38_scores_upsert_strategies", "39_scores_duplicate_across_days"]
)
def test_rewrites_end_as_recorded(v4, replay_v4, name):
    assert_alike(replay_v4.play(name))


def test_a_rewrite_on_another_day_leaves_a_hidden_row(v4, replay_v4):
    metrics = replay_v4.play("39_scores_duplicate_across_days")[-1][1]["body"]["data"][0]
    assert len(v4.server.scores.rows["x-now"]) == metrics["count_count"]


def test_queues_and_spans_behave_as_recorded(v4, replay_v4):
    played = [
        each
        for name in ("30_score_configs", "40_annotation_queue", "43_otlp_json_span")
        for each in replay_v4.play(name)
    ]
    assert_alike(played, ignored=[".data[].timestamp"])


def test_a_request_that_departs_from_the_spec_is_noticed(shared, v4):
    v4.call("GET", "v2/observations", params={"release": "1"})
    v4.call("POST", "annotation-queues/q/items", {"objectId": "x", "objectType": "PAIR"})
    assert len(v4.server.violations) == 2
    v4.server.violations.clear()
