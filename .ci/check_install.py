"""Installs bothways as users do, outside the checkout, and runs the main job: `check_install.py NEWEST_PYTHON`."""

import json
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
DEMO = (
    f"promptfoo:{ROOT}/examples/demo/results.json",
    "--judge",
    f"python:{ROOT}/examples/demo/judges.py:checks_facts",
)
MISSING_EXTRAS = {
    "braintrust": ("braintrust:project/old", "braintrust:project/new", "--judge", "openai:any"),
    "pydantic-ai": (DEMO[0], "--judge", "pydantic-ai:test"),
    "batch": (DEMO[0], "--judge", "openai:any", "--batch"),
}
NOWHERE = dict.fromkeys(("OPENAI_BASE_URL", "BRAINTRUST_APP_URL"), "http://127.0.0.1:9") | {
    "BRAINTRUST_API_KEY": "none"
}
TEST_TOOLS = ("pytest", "hypothesis", "jsonschema", "markdown-it-py")
TESTS_AT_LOWER_BOUNDS = (
    "tests/core/test_interfaces.py",
    "tests/core/test_settings.py",
    "tests/core/test_moments.py",
    "tests/core/test_runner.py",
    "tests/core/test_fewer_calls.py",
    "tests/tables",
    "tests/judges/test_prices.py",
    "tests/judges/test_batch.py",
    "tests/braintrust/test_contract.py",
    "tests/langfuse/test_contract.py",
)


def run(*command, cwd, status=0, env=None):
    done = subprocess.run(
        command, cwd=cwd, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode != status:
        sys.exit(
            f"{' '.join(map(str, command))} exited {done.returncode}, not {status}:\n{done.stdout[-8000:]}"
        )
    return done.stdout


def lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (
        line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines
    )
    return [line.replace(">=", "==") for line in (*project["dependencies"], *extras) if ">=" in line]


def check(name, python, requirements):
    with TemporaryDirectory() as folder:
        tools = Path(folder, "venv/bin")
        run(python, "-m", "venv", "venv", cwd=folder)
        run(tools / "pip", "install", "--quiet", "--no-compile", *requirements, cwd=folder)
        formats = ("--format", "markdown", "--format", "junit", "--format", "csv")
        run(tools / "bothways", "run", *DEMO, *formats, cwd=folder)
        assert json.loads(Path(folder, "out/bias_report.json").read_text())["pairs"] == 80
        if "no extras" in name:
            for extra, arguments in MISSING_EXTRAS.items():
                message = run(tools / "bothways", "run", *arguments, cwd=folder, status=2, env=NOWHERE)
                assert re.search(rf"pip install .*\[{extra}\]", message), message
        if "lower bounds" in name:
            run(
                tools / "python",
                "-m",
                "pytest",
                "-q",
                "-p",
                "no:cacheprovider",
                *TESTS_AT_LOWER_BOUNDS,
                cwd=ROOT,
            )
    print(f"ok: {name}", flush=True)


def main(newest, *wanted):
    with TemporaryDirectory() as dist:
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", dist, cwd=ROOT)
        (wheel,) = Path(dist).glob("*.whl")
        git = f"git+{ROOT.as_uri()}"
        checks = [
            (
                "wheel, oldest Python, all extras at their lower bounds",
                sys.executable,
                [f"{wheel}[all]", *lower_bounds(), *TEST_TOOLS],
            ),
            ("wheel, newest Python, no extras", newest, [wheel]),
            ("git URL, oldest Python, no extras", sys.executable, [git]),
            ("git URL, newest Python, all extras", newest, [f"bothways[all] @ {git}"]),
        ]
        with ThreadPoolExecutor(2) as pool:
            list(
                pool.map(
                    lambda each: check(*each),
                    [each for each in checks if all(word in each[0] for word in wanted)],
                )
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
