"""The manual's commands and code run, its links lead somewhere, and its generated pages are current."""

import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from bothways.cli import app
from bothways.platforms.contract import Sample
from bothways.settings import load_settings
from bothways.tables import write_table
from tests.braintrust.harness import braintrust_platform
from tests.langfuse.harness import langfuse_platform
from tests.support.command import bothways, saved_report
from tests.support.judge_server import judge_server
from tests.support.paths import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])
# These need data that only their platform's own tests set up. Here they are parsed and not run.
ELSEWHERE = re.compile(
    r"traces\?|logs\?|export\.csv|promptfoo:(latest|before|bedrock|file)|terse|--send|--fetch"
    # These wait for a person.
    r"|review(?!.*--(ex|im)port)"
)


def each_page(having):
    pages = list(filter(having, PAGES))
    return pytest.mark.parametrize("page", pages, ids=[str(page.relative_to(ROOT)) for page in pages])


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("bothways ")]


def settings_examples(page):
    return [text for text in blocks(page, "toml") if "project" not in tomllib.loads(text)]


def links(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8"))


@pytest.fixture
def workspace(monkeypatch):
    """The files that the manual names, a first run, and a function that fills in a command's placeholders."""
    Path("examples").symlink_to(ROOT / "examples")
    shutil.copy("examples/demo/results.json", ".")
    Path("revised.txt").write_text("Prefer the complete answer.")
    labelled = [
        (f"Question {n}?", *(f"Answer {n}.", f"A fuller answer {n}.")[:: 1 if n % 3 else -1])
        for n in range(80)
    ]
    rows = [(*row, "candidate" if n % 3 else "baseline") for n, row in enumerate(labelled)]
    for name in ("pairs.csv", "gold.csv"):
        write_table(name, ["input", "baseline", "candidate", "label"], rows)
    Path("bothways.toml").write_text('judge = "openai:MODEL"')
    with (
        judge_server(),
        langfuse_platform(monkeypatch) as langfuse,
        braintrust_platform(monkeypatch) as braintrust,
    ):
        bothways("run", "pairs.csv", "--out", "other-machine")
        bothways("run", "pairs.csv", "--no-cache")
        shutil.copytree("out", "reports-from-ci")
        runs = dict.fromkeys(("RUN", "EARLIER_RUN"), saved_report("other-machine")["run"]) | {
            "LATER_RUN": saved_report()["run"]
        }

        def filled(line):
            words = [runs.get(word, word) for word in shlex.split(line, comments=True)[1:]]
            for prefix, platform in (("langfuse:", langfuse), ("braintrust:", braintrust)):
                if prefix in line:
                    words[1:3] = platform.load([Sample(*row) for row in labelled[:5]])
            return words

        yield filled


@each_page(commands)
def test_commands_run(page, workspace):
    for line in commands(page):
        if ELSEWHERE.search(line):
            name, *words = shlex.split(line, comments=True)[1:]
            get_command(app).commands[name].make_context(name, words)
        else:
            if "--export" in line:
                line = line.replace("--export", "--sample 3 --export")
            result = bothways(*workspace(line))
            # An untouched sheet has no answer to import.
            promised = [int(status) for status in re.findall(r"# exits (\d)", line)] or (0, 1)
            assert result.exit_code in promised or ("--import" in line and "answer" in result.output), (
                f"{line}\n{result.output}"
            )


def test_the_python_page_runs(capsys):
    exec("\n".join(blocks(ROOT / "docs/python.md", "python")), {"__name__": "manual"})
    assert capsys.readouterr().out.startswith("pass 1.0")


@each_page(settings_examples)
def test_settings_examples_load(page):
    for text in settings_examples(page):
        Path("bothways.toml").write_text(text)
        assert load_settings().model_fields_set


@each_page(links)
def test_links_lead_somewhere(page):
    for target in links(page):
        file, _, anchor = target.partition("#")
        path = page.parent / file if file else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ], target


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "Run `make docs`."
