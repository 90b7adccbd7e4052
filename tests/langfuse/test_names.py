"""The ways in which people name an experiment."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bothways
from bothways import InputError
from bothways.platforms.contract import prefers_longer
from bothways_langfuse.names import read_link
from tests.langfuse.helpers import pulled, samples
from tests.support.command import bothways as command

UI = "https://langfuse.example/project/demo-project"


def answers(source):
    return [output.value for output in pulled(source)]


def test_an_experiments_name_means_its_latest_run_unless_a_run_has_that_very_name(platform):
    items = platform.dataset([{"input": "Q"}])
    for name in ("qa - 2027-01-01T10:00:00.1Z", "qa - 2027-01-02T10:00:00.1Z", "qa - draft"):
        platform.experiment(name, items, [name])
    assert answers("qa") == ["qa - 2027-01-02T10:00:00.1Z"]
    platform.experiment("qa", items, ["exact"])
    assert answers("qa") == ["exact"]


@pytest.mark.parametrize("suffix", ["", " - 2027-01-02T10:00:00.100000Z"])
def test_the_dataset_tells_equal_names_apart(platform, suffix):
    datasets = [platform.dataset([{"input": "Q"}]) for _ in range(2)]
    for items, answer in zip(datasets, "AB", strict=True):
        platform.rows.clear()
        platform.experiment(f"nightly{suffix}", items, [answer])
    assert [answers(f"{items[0]['datasetName']}/nightly") for items in datasets] == [["A"], ["B"]]
    with pytest.raises(InputError, match="Write DATASET/NAME"):
        answers("nightly")


def test_the_link_to_a_comparison_is_a_source(v4):
    v4.load(samples(3))
    old, new = v4.ids.values()
    report = bothways.compare(
        f"langfuse:{UI}/experiments/results?c={new}&baseline={old}", judge=prefers_longer
    )
    assert (report.candidate.name, report.wins) == (v4.candidate, 2)


def test_the_link_to_one_run_is_a_source(platform):
    platform.experiment("e", platform.dataset([{"input": "Q"}]), ["A"])
    run = platform.ids["e"]
    for page in (
        f"experiments/results?baseline={run}&layout=list",
        f"datasets/d/runs/{run}",
        f"datasets/d/compare?runs={run}",
    ):
        assert answers(f"{UI}/{page}") == ["A"]


def test_a_link_to_another_project_or_page_is_refused_without_its_credentials(v4):
    with pytest.raises(InputError, match="project other, but the keys"):
        answers("https://langfuse.example/project/other/experiments/results?baseline=a")
    result = command(
        "run", "langfuse:https://me:hunter2hunter2@langfuse.example/project/p/traces", "--judge", "openai:m"
    )
    assert (result.exit_code, "hunter2" in result.output) == (2, False)
    assert "does not show a Langfuse experiment" in result.output


@given(st.text())
def test_any_link_is_read_or_refused(text):
    for spelling in (f"https://{text}", f"{UI}/experiments/results?{text}"):
        try:
            assert read_link(spelling).experiments
        except InputError as error:
            assert "does not show" in str(error)
