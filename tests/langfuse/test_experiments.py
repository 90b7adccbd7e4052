import pytest

import bothways
from bothways import InputError
from bothways.platforms.contract import prefers_longer
from tests.langfuse.harness import langfuse_platform, span
from tests.langfuse.helpers import adapter, pulled, requests_to, samples
from tests.langfuse.server import V3
from tests.support.command import bothways as command


def test_reads_what_each_sdk_sent_to_a_real_server(platform, replay):
    replay.seed()
    for sdk in ("sdk4", "sdk5") if platform.v4 else ("sdk3", "sdk4"):
        outputs = {output.key.removeprefix(f"{sdk}-"): output for output in pulled(f"{sdk}-candidate")}
        assert len(outputs) == 8
        assert (outputs["fails"].problem, outputs["fails"].input) == (
            "error",
            "This one raises in the candidate.",
        )
        assert outputs["none"].value is None
        assert (outputs["text"].value, outputs["text"].reference) == ("Canberra (candidate)", "Canberra")
        assert outputs["long"].reference is None
        assert (outputs["chat"].metadata["kind"], outputs["chat"].metadata["model"]) == ("chat", "candidate")


def test_json_text_is_rendered_as_json_and_metadata_gives_categories(platform):
    items = platform.dataset([{"input": {"q": "Wie?", "n": 1}, "metadata": {"topic": "billing"}}])
    sources = [platform.experiment(name, items, [{"z": "grüß", "a": name}]) for name in ("one", "three")]
    seen = set()
    report = bothways.compare(
        *sources, judge=lambda task, a, b: seen.add(a) or "TIE", category_by="topic", controls=False
    )
    assert '{\n  "a": "one",\n  "z": "grüß"\n}' in seen
    assert list(report.categories) == ["billing"]


def test_prompts_tried_in_the_ui_are_judged_on_the_dataset_items_input(platform):
    (item,) = platform.dataset([{"input": "Why?"}])
    sources = [
        platform.experiment(name, [item | {"input": f"Be {name}. Why?"}], [name])
        for name in ("brief", "kind")
    ]
    for row in platform.server.spans:
        row["environment"] = "langfuse-prompt-experiment"
    tasks = []
    bothways.compare(*sources, judge=lambda task, a, b: tasks.append(task) or "A")
    assert tasks == ["Why?", "Why?"]


def test_an_experiments_model_is_masked(platform):
    items = platform.dataset([{"input": "Who?"}])
    old = platform.experiment("old", items, ["I am Zephyr-2."], metadata={"model": "zephyr-2"})
    new = platform.experiment("new", items, ["A helper."])
    assert bothways.compare(old, new, judge=prefers_longer).masked == 1


def test_an_uploaded_image_is_not_judged(v4):
    token = "@@@langfuseMedia:type=image/png|id=abc|source=bytes@@@"
    source = v4.experiment("pictures", v4.dataset([{"input": "Draw."}]), [token])
    assert pulled(source)[0].problem == "attachment"


@pytest.mark.parametrize("name", ["rerun, twice", "a/b ?c=d&e", "100% ü", "x" * 300])
def test_any_name_and_the_id_find_the_experiment(platform, name):
    platform.experiment(name, platform.dataset([{"input": "Q"}]), ["A"])
    assert [output.value for output in pulled(name) + pulled(platform.ids[name])] == ["A", "A"]


def test_an_unknown_name_is_exit_2_with_the_nearest(platform):
    source = platform.experiment("nightly-7", platform.dataset([{"input": "Q"}]), ["A"])
    result = command("run", source, "langfuse:nihgtly-7", "--judge", "openai:m")
    assert result.exit_code == 2
    assert "Nearest: 'nightly-7'" in result.output


def test_a_shared_name_lists_each_experiment(platform):
    ids = []
    for _ in range(2):
        platform.rows.clear()
        platform.experiment("nightly", platform.dataset([{"input": "Q"}]), ["A"])
        ids.append(platform.ids["nightly"])
    with pytest.raises(InputError, match="2 experiments have this name") as caught:
        pulled("nightly")
    assert all(each in str(caught.value) for each in ids)


def test_a_v3_run_item_may_point_at_a_trace(monkeypatch):
    with langfuse_platform(monkeypatch, V3) as platform:
        items = platform.dataset([{"input": text} for text in ("fine", "failed", "lost")])
        roots = [
            span("app", observation_output="A"),
            span("app", observation_output="B", observation_level="ERROR"),
        ]
        platform.send(roots)
        for item, trace in zip(items, [*(root["traceId"] for root in roots), "never-sent"], strict=True):
            platform.call(
                "POST", "dataset-run-items", {"runName": "r", "datasetItemId": item["id"], "traceId": trace}
            )
        outputs = {output.input: (output.value, output.problem) for output in pulled("r")}
    assert outputs == {"fine": ("A", None), "failed": ("B", "error"), "lost": (None, None)}


def test_a_pull_takes_a_request_for_each_hundred_items(platform):
    _, candidate = platform.load(samples(201))
    platform.server.requests.clear()
    assert len(pulled(candidate)) == 201
    assert requests_to(platform, "experiment-items" if platform.v4 else "observations") == 3
    assert len(platform.server.requests) <= (9 if platform.v4 else 14)


def test_the_same_experiment_twice_is_refused(platform):
    source = platform.experiment("only", platform.dataset([{"input": "Q"}]), ["A"])
    with pytest.raises(InputError):
        bothways.compare(source, f"langfuse:{platform.ids['only']}", judge=prefers_longer)


def test_the_base_url_outranks_the_host_which_also_works(v4, monkeypatch):
    v4.experiment("e", v4.dataset([{"input": "Q"}]), ["A"])
    monkeypatch.setenv("LANGFUSE_HOST", "http://127.0.0.1:9")
    url = pulled("e")[0].url.partition("/project/")[0]
    monkeypatch.delenv("LANGFUSE_BASE_URL")
    monkeypatch.setenv("LANGFUSE_HOST", f"{url}/")
    assert len(pulled("e")) == 1


def test_a_misspelt_setting_is_an_input_error(v4):
    with pytest.raises(InputError, match="no setting 'wiat'"):
        adapter(platforms={"langfuse": {"wiat": 1}}).pull("e", alone=False)


def test_an_uploaded_image_is_not_shown_as_the_reference(platform):
    token = "@@@langfuseMedia:type=image/png|id=abc|source=bytes@@@"
    source = platform.experiment("e", platform.dataset([{"input": "Draw.", "expectedOutput": token}]), ["A"])
    assert pulled(source)[0].problem == "attachment"
