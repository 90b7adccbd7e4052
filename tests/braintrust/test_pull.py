import json
import uuid
from datetime import UTC, datetime, timedelta

import braintrust
import pytest
from braintrust.xact_ids import prettify_xact
from hypothesis import given
from hypothesis import strategies as st

import bothways
from bothways.platforms.contract import SAMPLES, prefers_longer
from bothways_braintrust import locators
from bothways_braintrust.spans import Span, newest
from tests.braintrust.helpers import adapter, always, experiment, pulled, variant_at, watching
from tests.support.command import bothways as cli

YESTERDAY = datetime.now(UTC) - timedelta(days=1)


def test_one_experiment_is_compared_with_its_recorded_base(platform):
    _, candidate = platform.load(SAMPLES)
    report = bothways.compare(candidate, judge=prefers_longer, controls=False)
    assert (report.baseline.name, report.candidate.name) == ("baseline", "candidate")
    assert (report.wins, report.losses, report.skipped["candidate_error"]) == (6, 4, 1)


def test_an_experiment_with_no_base_says_how_to_name_one(platform):
    with pytest.raises(bothways.InputError, match=r"no recorded base.*BASELINE"):
        bothways.compare(experiment(platform, "only", {"input": "Q", "output": "A"}), judge=prefers_longer)


def test_a_name_an_id_and_both_kinds_of_link_find_the_same_experiment(platform):
    source = experiment(platform, "alex/fix ü 100%?", {"input": "Q", "output": "A"})
    variant = variant_at(source)
    (output,) = variant.outputs()
    spellings = [platform.ids[variant.name], variant.ref["url"], f"{variant.ref['url']}?c=other", output.url]
    assert {variant_at(spelling).identity for spelling in spellings} == {variant.identity}


def test_the_link_is_the_one_that_the_sdk_prints(platform):
    result = platform.evaluate("a b/c", [{"input": "Q"}], lambda _: "A")
    assert variant_at(platform.source("a b/c")).ref["url"] == result.summary.experiment_url


def test_a_name_means_its_latest_run_and_a_link_or_an_id_that_very_one(standin):
    first = standin.evaluate("pr-17", [{"input": "Q"}], always("first")).summary
    standin.evaluate("pr-17", [{"input": "Q"}], always("second"))
    standin.evaluate("pr-17-draft", [{"input": "Q"}], always("other"))
    sources = [standin.source("pr-17"), first.experiment_url, first.experiment_id]
    assert [pulled(source)[0].value for source in sources] == ["second", "first", "first"]


def test_the_link_to_a_comparison_names_its_baseline(standin):
    experiment(standin, "main", {"input": "Q", "output": "A"})
    url = variant_at(experiment(standin, "new", {"input": "Q", "output": "Longer"})).ref["url"]
    report = bothways.compare(f"braintrust:{url}?c=main", judge=prefers_longer)
    assert (report.baseline.name, report.wins) == ("main", 1)


def test_logs_are_chosen_by_prompt_and_version_or_by_session(standin):
    prompt = standin.server.create("prompt", project_id=standin.project_id, name="Help desk", slug="help")
    logger = braintrust.init_logger(project_id=standin.project_id, state=standin.state, set_current=False)
    versions = ["1000197715900000001", "1000197715900000002"]
    for number, version in enumerate([*versions, None]):
        with logger.start_span(input="Q", output=f"v{number}", metadata={"session_id": f"s{number}"}) as root:
            used = {"prompt": {"id": prompt["id"], "version": version}} if version else {}
            root.start_span(type="llm", metadata=used).end()
    logger.flush()

    def values(conditions):
        return [output.value for output in pulled(standin.source(f"logs?{conditions}"), since=YESTERDAY)]

    assert values("prompt=help") == ["v0", "v1"]
    assert values(f"prompt=help&prompt_version={versions[0]}") == ["v0"]
    assert values(f"prompt=Help desk&prompt_version={prettify_xact(versions[1])}") == ["v1"]
    assert values("session=s2") == ["v2"]
    with pytest.raises(bothways.InputError, match="Nearest: 'help'"):
        values("prompt=hlep")


def test_a_slash_in_a_projects_name_is_no_separator(standin):
    standin.project += "/nightly"
    standin.project_id = standin.call("POST", "/v1/project", name=standin.project)["id"]
    assert len(pulled(experiment(standin, "v1", {"input": "Q", "output": "A"}))) == 1


@pytest.mark.parametrize(
    ("typo", "message"),
    [
        ("{project}/candidat", "no experiment 'candidat'. Nearest: 'candidate'"),
        ("{project}x/candidate", "Nearest: '{project}'"),
        ("{project}/datasets/case", "no dataset 'case'. Nearest: 'cases'"),
        (str(uuid.UUID(int=7)), "does not exist"),
        ("export.csv", "is not a file or a Braintrust source"),
    ],
)
def test_a_typo_gives_the_nearest_names_and_creates_nothing(standin, typo, message):
    source = experiment(standin, "candidate", {"input": "Q", "output": "A"})
    standin.dataset("cases", [{"input": "Q"}])
    standin.server.calls.clear()
    with pytest.raises(bothways.InputError) as caught:
        bothways.compare(f"braintrust:{typo.format(project=standin.project)}", source, judge=prefers_longer)
    assert message.format(project=standin.project) in str(caught.value)
    assert not any(call.is_write for call in standin.server.calls)


def test_the_nearest_name_is_found_past_the_first_page(standin):
    for name in ["release", *(f"{number}" for number in range(1001))]:
        standin.server.create("experiment", project_id=standin.project_id, name=name)
    with pytest.raises(bothways.InputError, match="Nearest: 'release'"):
        variant_at(standin.source("relase"))


@pytest.mark.parametrize("baseline", ["baseline", "baseline-legacy-ids"])
def test_recorded_eval_rows_pair_under_both_kinds_of_id(standin, shared, baseline):
    def load(name):
        lines = (shared / f"platforms/braintrust/data/eval-rows-{name}.jsonl").read_text().splitlines()
        return experiment(standin, name, *map(json.loads, lines))

    report = bothways.compare(load(baseline), load("candidate"), judge=prefers_longer, controls=False)
    assert (report.cases, report.pairs + report.identical) == (5, 8)
    assert (report.skipped["baseline_no_output"], report.skipped["candidate_error"]) == (1, 1)


def test_the_newest_version_wins_across_capped_pages(standin):
    source = experiment(standin, "v", *({"id": f"r{n}", "input": n, "output": "old"} for n in range(7)))
    standin.insert("v", *({"id": f"r{n}", "_is_merge": True, "output": "new"} for n in range(7)))
    standin.server.page_cap, standin.server.stale_versions = 3, True
    assert [output.value for output in pulled(source)] == ["new"] * 7


@given(st.permutations([(row, version) for row in "abc" for version in (9, 10, 200)]))
def test_the_newest_version_wins_in_any_order(rows):
    spans = newest(Span.model_validate({"id": row, "_xact_id": str(version)}) for row, version in rows)
    assert [(span.id, span.version) for span in spans] == [("a", 200), ("b", 200), ("c", 200)]


def test_uneven_trials_meet_one_to_one(platform):
    def task(side):
        return lambda input, hooks: f"{side} {hooks.trial_index}"

    platform.evaluate("old", [{"input": "Q1", "trial_count": 3}, {"input": "Q2"}], task("old"))
    platform.evaluate("new", [{"input": "Q1"}, {"input": "Q2"}], task("newer"), trial_count=2)
    report = bothways.compare(platform.source("old"), platform.source("new"), judge=prefers_longer)
    assert (report.cases, report.pairs, report.skipped) == (2, 3, {"extra_trial": 2})


def test_dataset_rows_with_equal_inputs_pair_by_origin(platform):
    cases = [{"id": name, "input": "Greet me", "metadata": {"name": name}} for name in ("Ann", "Bo", "Cy")]
    dataset = platform.dataset("cases", cases)
    for side, rows in (("old", cases), ("new", cases[::-1])):
        origins = ({"object_type": "dataset", "object_id": dataset.id, "id": row["id"]} for row in rows)
        events = [
            {
                "input": "Greet me",
                "output": f"{origin['id']} {side}",
                "origin": origin,
                "metrics": {"start": n},
            }
            for n, origin in enumerate(origins, 1)
        ]
        experiment(platform, side, *events)
    seen = []
    bothways.compare(platform.source("old"), platform.source("new"), judge=watching(seen), controls=False)
    assert len(seen) == 6
    assert all(a.split()[0] == b.split()[0] for _, a, b, _ in seen)


def test_inputs_pair_whatever_their_key_order_or_by_a_named_key(platform):
    old = experiment(platform, "old", {"input": {"a": 1, "b": 2}, "output": "x", "metadata": {"ticket": 7}})
    new = experiment(platform, "new", {"input": {"b": 2, "a": 1}, "output": "yy"})
    reworded = experiment(platform, "other", {"input": "a=1, b=2", "output": "yy", "metadata": {"ticket": 7}})
    assert bothways.compare(old, new, judge=prefers_longer).wins == 1
    assert bothways.compare(old, reworded, judge=prefers_longer, pair_by="ticket").wins == 1


def test_a_dataset_is_the_baseline_and_is_not_shown_as_the_reference_too(platform):
    dataset = platform.dataset("cases", [{"input": "Q1", "expected": "Gold."}, {"input": "Q2"}])
    platform.evaluate("new", dataset, lambda _: "Mine.")
    seen = []
    report = bothways.compare(
        platform.source("datasets/cases"), platform.source("new"), judge=watching(seen), controls=False
    )
    assert sorted(seen) == [("Q1", "Gold.", "Mine.", None), ("Q1", "Mine.", "Gold.", None)]
    assert report.skipped["baseline_no_output"] == 1


def test_logs_are_chosen_by_tag_or_metadata_within_the_window(platform):
    odd = "it's \" OR 1=1 | c++"
    old = (YESTERDAY - timedelta(hours=1)).isoformat()
    platform.insert(
        "logs",
        {"input": "Q", "output": "tagged", "tags": [odd, "prod"]},
        {"input": "Q", "output": "too old", "tags": [odd], "created": old},
        {"input": "Q", "output": "number", "tags": ["prod"], "metadata": {"app": {"version": 2}}},
        {"input": "Q", "output": "text", "metadata": {"app": {"version": "2"}}},
        {"input": "Q", "output": "other", "metadata": {"app": {"version": 3}}},
    )

    def values(conditions, **window):
        source = platform.source(f"logs?{conditions}")
        return sorted(output.value for output in pulled(source, **{"since": YESTERDAY} | window))

    assert variant_at(platform.source("logs?tag=prod"), since=YESTERDAY).windowed
    assert values(f"tag={odd}") == ["tagged"]
    assert values(f"tag={odd}", since=old, until=YESTERDAY) == ["too old"]
    assert values("metadata.app.version=2") == ["number", "text"]
    assert values("tag=prod&metadata.app.version=2") == ["number"]


@pytest.mark.parametrize(
    ("conditions", "since", "message"),
    [("tag=v1", None, "--since"), ("tags=v1", YESTERDAY, "Write tag=TAG"), ("tag=v9", YESTERDAY, "no rows")],
)
def test_a_bad_choice_of_logs_is_refused(platform, conditions, since, message):
    with pytest.raises(bothways.InputError, match=message):
        pulled(platform.source(f"logs?{conditions}"), since=since)


def test_a_log_that_both_variants_select_is_not_paired_with_itself(platform):
    platform.insert("logs", {"input": "Q", "output": "A", "tags": ["prod", "v2"]})
    sources = [platform.source("logs?tag=prod"), platform.source("logs?tag=v2")]
    with pytest.raises(bothways.InputError, match="both"):
        bothways.compare(*sources, judge=prefers_longer, since=YESTERDAY)


@given(st.text())
def test_any_locator_is_read_or_refused(text):
    for spelling in (text, f"https://www.braintrust.dev/app/{text}"):
        try:
            locator = locators.parse(spelling)
        except bothways.InputError:
            continue
        assert bool(locator.id) != bool(locator.path)


def test_a_pull_takes_under_half_the_reads_of_the_sdks_fetch(standin):
    standin.evaluate("v", [{"input": n} for n in range(40)], str)
    standin.server.page_cap = 4

    def reads(fetch):
        standin.server.calls.clear()
        return len(list(fetch())), sum(call.is_read for call in standin.server.calls)

    opened = braintrust.init(standin.project, "v", open=True, state=standin.state)
    assert reads(opened.fetch) == (160, 41)
    assert reads(lambda: pulled(standin.source("v"))) == (40, 11)


def test_a_misspelt_option_is_refused(standin):
    with pytest.raises(bothways.InputError, match="page_size"):
        adapter(platforms={"braintrust": {"pagesize": 5}}).pull("a/b", alone=False)


def test_a_typo_exits_2(standin):
    result = cli("run", standin.source("nothing"), "--judge", f"python:{__file__}:prefers_longer")
    assert (result.exit_code, "no experiment 'nothing'" in result.output) == (2, True)
