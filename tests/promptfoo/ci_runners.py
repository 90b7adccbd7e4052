"""Runs the shell steps of the CI examples. It stands in for the rest: checkouts, caches and the comments' API."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from string import Template

import yaml
from aiohttp import web

from tests.support.paths import ROOT

GITHUB, GITLAB = (ROOT / "examples" / "ci" / name for name in ("github-actions.yml", "gitlab-ci.yml"))
TOKEN, NUMBER = "token-for-comments", "7"
OTHERS = {"id": 1, "body": "Coverage: 90%", "user": {"type": "Bot"}}


def git(*arguments, folder="origin"):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def comments_api(comments):
    """GitHub's issue comments and GitLab's merge request notes, kept in `comments`."""

    async def handle(request):
        if TOKEN not in (request.headers.get("PRIVATE-TOKEN"), request.headers.get("Authorization", "")[7:]):
            raise web.HTTPUnauthorized
        if request.method == "POST":
            comments.append({"id": len(comments) + 1, "user": {"type": "Bot"}} | await request.json())
        elif request.method != "GET":
            comments[int(request.match_info["id"]) - 1].update(await request.json())
        return web.json_response(comments)

    github, gitlab = "/repos/team/app/issues", f"/projects/3/merge_requests/{NUMBER}/notes"
    app = web.Application()
    for path in (f"{github}/{NUMBER}/comments", gitlab):
        app.add_routes([web.get(path, handle), web.post(path, handle)])
    app.add_routes([web.patch(github + "/comments/{id}", handle), web.put(gitlab + "/{id}", handle)])
    return app


@dataclass
class Service:
    api: str
    log: str = ""
    # The folder of the latest job.
    folder: Path = Path()
    # By (scope, key), oldest first.
    caches: dict = field(default_factory=dict)
    numbers: count = field(default_factory=count)

    def check_out(self, branch):
        self.folder, self.log = Path(f"job-{next(self.numbers)}").absolute(), ""
        git("clone", "--quiet", "origin", self.folder, folder=".")
        git("checkout", "--quiet", "--detach", f"origin/{branch}", folder=self.folder)

    def shell(self, script, variables):
        done = subprocess.run(
            ["bash", "-e", "-c", script],
            cwd=self.folder,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.log += done.stdout
        return done.returncode == 0

    def save(self, scope, key, path):
        if (self.folder / path).exists():
            self.caches[scope, key] = shutil.copytree(self.folder / path, f"cache-{next(self.numbers)}")

    def restore(self, scope, key, path):
        if found := self.caches.get((scope, key)):
            shutil.copytree(found, self.folder / path)
        return bool(found)


class GitHub(Service):
    def run(self, branch, *, fork=False):
        """Whether the job succeeded, on a push to main or on a pull request from `branch`."""
        workflow = yaml.safe_load(GITHUB.read_text())
        assert workflow["permissions"]["pull-requests"] == "write"
        self.check_out("main")
        if branch != "main":
            git("merge", "--no-ff", "--no-edit", f"origin/{branch}", folder=self.folder)
        output = self.folder.with_suffix(".output")
        known = {
            "github.event_name": "push" if branch == "main" else "pull_request",
            "github.event.pull_request.number": NUMBER,
            "github.run_id": self.folder.name,
            "github.run_attempt": "1",
            "github.token": TOKEN,
            "secrets.OPENAI_API_KEY": "" if fork else os.environ["OPENAI_API_KEY"],
        }
        variables = workflow["env"] | {
            "OPENAI_API_KEY": "",
            "GITHUB_API_URL": self.api,
            "GITHUB_REPOSITORY": "team/app",
            "GITHUB_EVENT_NAME": known["github.event_name"],
            "GITHUB_SHA": git("rev-parse", "HEAD", folder=self.folder),
            "GITHUB_OUTPUT": str(output),
        }
        succeeded = True
        for step in workflow["jobs"]["compare"]["steps"]:
            if step.get("name") == "Install" or not _holds(step.get("if", ""), known, succeeded):
                continue
            output.write_text("")
            passed = self._step(step, branch, known, variables, output)
            succeeded &= passed
            known[f"steps.{step.get('id')}.outcome"] = "success" if passed else "failure"
            for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
                known[f"steps.{step.get('id')}.outputs.{name}"] = value
        return succeeded

    def _step(self, step, branch, known, variables, output):
        given = {
            name: re.sub(r"\$\{\{ (.*?) }}", lambda found: known[found[1]], str(value))
            for name, value in (step.get("with") or step.get("env") or {}).items()
        }
        if "run" in step:
            return self.shell(step["run"], variables | given)
        if "cache/save" in step["uses"]:
            self.save(branch, given["key"], given["path"])
        elif "cache/restore" in step["uses"]:
            # A pull request sees its own caches and main's.
            found = [
                (scope, key)
                for scope, key in reversed(self.caches)
                if scope in (branch, "main") and key.startswith(given.get("restore-keys", given["key"]))
            ]
            if found and self.restore(*found[0], given["path"]):
                output.write_text(f"cache-hit={str(found[0][1] == given['key']).lower()}")
        return True


def _holds(condition, known, succeeded):
    parts = [part for part in condition.strip("${} ").split(" && ") if part]
    comparisons = [part.split() for part in parts if part not in ("always()", "!cancelled()")]
    return (succeeded or len(comparisons) < len(parts)) and all(
        (known.get(name, "") == value.strip("'")) == (sign == "==") for name, sign, value in comparisons
    )


class GitLab(Service):
    def run(self, branch, *, fork=False):
        job = yaml.safe_load(GITLAB.read_text())["bothways"]
        self.check_out(branch)
        variables = job["variables"] | {
            "CI_API_V4_URL": self.api,
            "CI_DEFAULT_BRANCH": "main",
            "CI_COMMIT_REF_SLUG": branch,
            "CI_COMMIT_SHA": git("rev-parse", branch),
            "CI_MERGE_REQUEST_IID": "" if branch == "main" else NUMBER,
            "CI_MERGE_REQUEST_PROJECT_ID": "3",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": git("merge-base", "main", branch),
            **({"OPENAI_API_KEY": "", "GITLAB_TOKEN": ""} if fork else {"GITLAB_TOKEN": TOKEN}),
        }
        for name, value in job["rules"][branch == "main"]["variables"].items():
            variables[name] = Template(value).substitute(variables)

        def place(cache, key):
            protected = branch == "main" and not cache.get("unprotect")
            return protected, Template(key).substitute(variables), cache["paths"][0]

        for cache in job["cache"]:
            any(self.restore(*place(cache, key)) for key in [cache["key"], *cache.get("fallback_keys", [])])
        succeeded = self.shell("\n".join(job["script"]), variables)
        assert self.shell("\n".join(job["after_script"]), variables), self.log
        for cache in job["cache"]:
            if succeeded or cache.get("when") == "always":
                self.save(*place(cache, cache["key"]))
        return succeeded
