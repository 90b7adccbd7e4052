"""The CI examples' own shell steps, with the real Promptfoo, git, curl and jq."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.promptfoo.ci_runners import GITHUB, OTHERS, GitHub, GitLab, comments_api, git
from tests.support.judge_server import judge_server, longer
from tests.support.loopback import serving
from tests.support.paths import TOOLS

CONFIG = {
    "prompts": ["file://brief.txt", "file://formal.txt"],
    "providers": ["echo"],
    "tests": [{"vars": {"q": f"Question {number}?"}} for number in range(50)],
    # It fails on some outputs, which must not stop a job.
    "defaultTest": {"assert": [{"type": "not-contains", "value": "7"}]},
}
FIRST_EVAL = {
    "promptfooconfig.yaml": yaml.safe_dump(CONFIG),
    "brief.txt": "In brief: {{q}}",
    "formal.txt": "Formally: {{q}}",
}


def commit(branch, files):
    if branch != "main":
        git("checkout", "--quiet", "-B", branch, "main")
    for name, text in files.items():
        Path("origin", name).write_text(text)
    git("add", ".")
    git("commit", "--message", branch)
    git("checkout", "--quiet", "main")
    return branch


@pytest.fixture
def comments():
    return [dict(OTHERS)]


@pytest.fixture
def judge():
    with judge_server(longer) as server:
        yield server


@pytest.fixture(params=[GitHub, GitLab])
def service(request, platform, judge, comments):
    git("init", "--initial-branch", "main", "origin", folder=".")
    commit("main", {"README.md": "An app."})
    with serving(comments_api(comments)) as url:
        yield request.param(url)


def test_pull_requests_are_compared_with_main(service, platform, judge, comments):
    def checked(branch):
        """Whether the job succeeded, and the evals and judge calls that it took."""
        evals, calls = len(platform.eval_ids()), len(judge.requests)
        return service.run(branch), len(platform.eval_ids()) - evals, len(judge.requests) - calls

    commit("main", FIRST_EVAL)
    commit("same", {"README.md": "A fine app."})
    # Main has no result yet.
    assert checked("same") == (True, 2, 0), service.log
    commit("main", {"LICENSE": "MIT"})
    assert checked("main") == (True, 1, 0), service.log

    commit("better", {"brief.txt": "In brief, and with an example: {{q}}"})
    assert checked("better") == (True, 1, 100), service.log
    assert "Decision: pass" in comments[-1]["body"]

    # One prompt gains as before, which does not make up for the other.
    commit("better", {"brief.txt": "In brief, and with an example: {{q}}", "formal.txt": "So: {{q}}"})
    assert checked("better") == (False, 1, 100), service.log
    assert "Decision: fail" in comments[-1]["body"].splitlines()[1]

    commit("broken", {"promptfooconfig.yaml": "providers: ["})
    assert not service.run("broken")
    assert [comments[0], len(comments)] == [OTHERS, 2] and "did not finish" in comments[1]["body"]


def test_the_pull_request_that_adds_the_eval_says_that_nothing_was_compared(service, comments):
    assert service.run("main"), service.log
    assert service.run(commit("first", FIRST_EVAL)), service.log
    assert "Nothing was compared" in comments[1]["body"]


def test_a_fork_fails_and_is_told_why(service, comments):
    assert not service.run(commit("first", FIRST_EVAL), fork=True)
    assert "Forks get no secrets" in service.log and comments == [OTHERS]


def test_the_github_example_passes_actionlint():
    actionlint = shutil.which("actionlint") or shutil.which("actionlint", path=TOOLS / "actionlint" / "bin")
    if not actionlint:
        pytest.skip("needs actionlint")
    result = subprocess.run([actionlint, GITHUB], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
