"""Settings from flags, variables and the file."""

from pathlib import Path

import pytest

from bothways.settings import load_settings
from tests.core.helpers import PASSING, run
from tests.support import command
from tests.support.command import saved_report
from tests.support.judge_server import judge_server
from tests.support.pairs import rows, write_rows


def test_flags_outrank_variables_which_outrank_the_file(monkeypatch):
    Path("bothways.toml").write_text("seed = 1\nretries = 1\nconcurrency = 1")
    monkeypatch.setenv("BOTHWAYS_SEED", "2")
    monkeypatch.setenv("BOTHWAYS_RETRIES", "2")
    settings = load_settings(seed=3)
    assert (settings.seed, settings.retries, settings.concurrency) == (3, 2, 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('polcy = "tie"', ["bothways.toml", "'polcy'", "'policy'"]),
        ("max_flip_rate = 15", ["bothways.toml", "max_flip_rate = 15"]),
        ("max_flip_rate = nan", ["bothways.toml", "max_flip_rate"]),
        ("max_flip_rate = true", ["bothways.toml", "write a number"]),
        ("[judge_params]\nseed = 1\nrelease = 'better'", ["bothways.toml", "above the table"]),
        ("[gate]\nrelease = 'better'", ["bothways.toml", "top level"]),
        ("policy = tie", ["bothways.toml", "line 1"]),
        ("max-flip-rate = 0.1\nmax_flip_rate = 0.2", ["bothways.toml", "twice"]),
        ("[platforms.promptfo]\nexecutable = 'x'", ["bothways.toml", "'promptfoo'"]),
    ],
)
def test_a_wrong_settings_file_is_explained(text, words):
    Path("bothways.toml").write_text(text)
    result = run()
    assert result.exit_code == 2
    assert all(word in result.output for word in words)


def test_a_judge_parameter_from_a_variable_keeps_its_type(monkeypatch):
    monkeypatch.setenv("BOTHWAYS_JUDGE_PARAMS__TEMPERATURE", "0.5")
    assert load_settings().judge_params == {"temperature": 0.5}


def test_set_reaches_into_a_table():
    with judge_server() as server:
        run("--judge", "openai:any", "--set", "judge_params.top_p=0.5", "--set", "judge_params={seed = 1}")
    assert (server.requests[0]["top_p"], server.requests[0]["seed"]) == (0.5, 1)


def test_a_misspelt_variable_is_an_error(monkeypatch):
    monkeypatch.setenv("BOTHWAYS_POLCY", "tie")
    assert "BOTHWAYS_POLICY" in run().output


def test_a_settings_file_as_windows_saves_it():
    Path("bothways.toml").write_bytes(b'\xef\xbb\xbfMax-Flip-Rate = 0.2\r\npolicy = "Consistent_Only "\r\n')
    assert (load_settings().max_flip_rate, load_settings().policy) == (0.2, "consistent-only")


def test_init_writes_settings_that_load_and_overwrites_none():
    assert command.bothways("init", "--judge", "recorded").exit_code == 0
    assert command.bothways("run", write_rows(PASSING)).exit_code == 0
    assert command.bothways("init").exit_code == 2
    path = Path("bothways.toml")
    path.write_text(
        "\n".join(line.removeprefix("# ") for line in path.read_text().splitlines() if " = " in line)
    )
    assert load_settings().max_cost == 5


@pytest.mark.parametrize(
    "field",
    [
        *("apiKey", "api_key", "secretAccessKey", "accessKeyId", "token", "headers"),
        *("passwordHash", "db_password_file", "client-secret-value"),
    ],
)
@pytest.mark.parametrize("place", ["{}", "auth.{}", "{}.X-Own"])
def test_a_key_in_judge_params_is_refused_unseen(field, place):
    result = run("--set", f"judge_params.{place.format(field)}=sk-in-the-settings")
    assert f"judge_params: {field} " in result.output
    assert (result.exit_code, "no key belongs here" in result.output) == (2, True)
    assert "sk-in" not in result.output


def test_fields_that_only_sound_like_keys_are_accepted():
    params = {"prompt_cache_key": "suite", "max_tokens": 9}
    assert load_settings(judge_params=params).judge_params == params


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--since", "2027-01-01", "Every row was used"),
        ("--category-by", "topik", "'topik'"),
        ("--label-score", "stars", "'stars'"),
    ],
)
def test_a_setting_that_had_no_effect_is_noted(flag, value, words):
    run()
    assert not saved_report()["notes"]
    run(flag, value)
    (note,) = saved_report()["notes"]
    assert words in note


def test_each_value_knows_where_it_came_from(monkeypatch):
    Path("bothways.toml").write_text("seed = 1\nretries = 1\nconcurrency = 1")
    monkeypatch.setenv("BOTHWAYS_RETRIES", "2")
    settings = load_settings(seed=3)
    origins = [settings.origin(name) for name in ("seed", "retries", "concurrency", "margin", "calibration")]
    assert origins == ["argument", "variable", "file", None, None]


@pytest.mark.parametrize(
    "twice",
    [
        ["--release", "better", "--release", "none"],
        ["--cache", "--no-cache"],
        ["--margin=0.01", "--margin", "0.3"],
        ["--set", "min_cases=100", "--set", "min_cases=1"],
        ["--column", "input=a", "--column", "input=b"],
    ],
)
def test_a_flag_given_twice_is_refused(twice):
    result = run(*twice)
    assert (result.exit_code, "Give it once" in result.output) == (2, True)


def test_so_is_one_of_a_later_command():
    run()
    assert command.bothways("gate", "--margin", 0.1, "--margin", 0.2).exit_code == 2


def test_the_settings_and_their_files_are_found_from_a_subfolder(monkeypatch):
    for folder in (".git", "evals/nightly", "judges"):
        Path(folder).mkdir(parents=True)
    Path("judges/own.py").write_text("from tests.support.pairs import scripted")
    Path("bothways.toml").write_text(
        'judge = "python:judges/own.py:scripted"\nmin_cases = 61\nout = "reports"'
    )
    monkeypatch.chdir("evals/nightly")
    assert command.bothways("run", write_rows(PASSING)).exit_code == 1
    assert saved_report("../../reports")["gate"]["decision"] == "too_few"


def test_the_calibration_is_found_from_a_subfolder(monkeypatch):
    for folder in (".git", "evals"):
        Path(folder).mkdir()
    labelled = [row | {"label": "candidate"} for row in rows(candidate=60)]
    assert command.bothways("calibrate", write_rows(labelled), "--judge", "recorded").exit_code == 0
    monkeypatch.chdir("evals")
    run()
    assert saved_report()["calibration"] == "current"


def test_settings_outside_the_repository_are_not_read(monkeypatch):
    Path("bothways.toml").write_text('release = "none"')
    Path("project/.git").mkdir(parents=True)
    monkeypatch.chdir("project")
    assert load_settings().release == "not-worse"


def test_nor_are_those_in_a_folder_that_anyone_may_write_to(monkeypatch):
    Path("public/mine").mkdir(parents=True)
    Path("public/bothways.toml").write_text('release = "none"')
    Path("public").chmod(0o1777)
    monkeypatch.chdir("public/mine")
    assert load_settings().release == "not-worse"


@pytest.mark.parametrize("failure", [(), ("--policy", "typo")])
def test_a_run_in_a_subfolder_is_the_projects_latest(monkeypatch, tmp_path, failure):
    Path("bothways.toml").touch()
    Path("evals").mkdir()
    assert run().exit_code == 0
    monkeypatch.chdir("evals")
    run(*failure, made=rows(baseline=60))
    monkeypatch.chdir(tmp_path)
    assert command.bothways("gate").exit_code in (1, 3)


def test_a_subfolder_keeps_a_store_that_it_already_has(monkeypatch):
    Path("bothways.toml").touch()
    Path("evals/.bothways").mkdir(parents=True)
    monkeypatch.chdir("evals")
    assert load_settings().home == Path(".bothways")
