"""Starting Promptfoo, and each way in which that fails."""

import os
import subprocess
from pathlib import Path

import pytest

import bothways
from bothways.errors import InputError, ServiceError
from tests.promptfoo import confined, install
from tests.promptfoo.evals import cell, save


def compare(source="promptfoo:latest", push=False, **options):
    return bothways.compare(source, judge=lambda task, a, b: "A", push=push, platforms={"promptfoo": options})


@pytest.fixture
def source():
    return save("e.json", [cell(0, 0, "old"), cell(0, 1, "new")])


def test_without_promptfoo_an_id_gets_the_install_command_and_a_file_its_name(not_installed):
    with pytest.raises(InputError, match="npm install -g promptfoo"):
        compare()
    with pytest.raises(InputError, match=r"Cannot read result\.json"):
        compare("promptfoo:result.json")


def test_the_executable_setting_wins_and_an_id_stays_one_argument(stand_in, source):
    program = stand_in("json.dump(sys.argv[5:], open('seen', 'w')); shutil.copy('e.json', sys.argv[4])")
    chosen = program.rename(program.with_name("my promptfoo"))
    stand_in("sys.exit('the wrong one')")
    assert compare("promptfoo:--help; $(touch x)", executable=str(chosen)).pairs == 1
    assert Path("seen").read_text() == '["--", "--help; $(touch x)"]'
    with pytest.raises(InputError, match="'npx promptfoo' is not a program"):
        compare(executable="npx promptfoo")


def test_promptfoos_own_error_is_shown_without_keys(stand_in, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    stand_in(r"sys.exit('\x1b[31mRefused ' + os.environ['OPENAI_API_KEY'] + '\x1b[0m\n    at main.js:1')")
    with pytest.raises(InputError, match=r"export 'latest' \(exit status 1\):\nRefused \[redacted\]$"):
        compare()


def test_a_hung_promptfoo_is_ended(stand_in):
    stand_in("open('pid', 'w').write(str(os.getpid())); time.sleep(60)")
    with pytest.raises(ServiceError, match="in 2 s"):
        compare(timeout=2)
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_an_import_that_stored_less_is_no_success(stand_in, source):
    stand_in("if sys.argv[1] == 'export': shutil.copy('e.json', sys.argv[4])")
    with pytest.raises(ServiceError, match="pending"):
        compare(source, push=True)


def test_a_failed_import_leaves_the_run_incomplete(stand_in, source):
    stand_in("sys.exit('SQLITE_FULL: database or disk is full')")
    with pytest.raises(ServiceError, match="SQLITE_FULL"):
        compare(source, push=True)


def test_an_old_node_is_named_with_the_version_needed(platform, monkeypatch):
    Path("old.cjs").write_text("Object.defineProperty(process, 'version', {value: 'v20.1.0'})")
    monkeypatch.setenv("NODE_OPTIONS", "--require ./old.cjs")
    with pytest.raises(InputError, match=r"(?s)Node.js is too old.*v20\.1\.0.*>=22"):
        compare()


def test_a_launcher_cannot_download_promptfoo(platform, stand_in, monkeypatch, tmp_path):
    npx = [*confined.prefix(), "node", str(install.NPM / "npx-cli.js"), "-y", "promptfoo@latest"]
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "cache"))
    stand_in(f"os.execvp({npx[0]!r}, {npx!r})")
    with pytest.raises(InputError, match="launcher that wants to download"):
        compare(timeout=60)


def test_the_tests_promptfoo_reaches_no_other_machine(platform):
    script = "console.log(process.env.HTTPS_PROXY ?? Object.keys(os.networkInterfaces()).join())"
    clean = {name: value for name, value in os.environ.items() if name != "HTTPS_PROXY"}
    found = subprocess.run(
        [*confined.prefix(), "node", "-e", script], capture_output=True, text=True, env=clean
    )
    assert found.stdout.strip() in ("lo", confined.DEAD_PROXY["HTTPS_PROXY"])
