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
    pins = (line.replace(">=", "==") for line in (*project["dependencies"], *extras) if ">=" in line)
    # A constraint cannot name an extra.
    return [re.sub(r"\[.*\]", "", pin) for pin in pins]


def check(name, python, location, *, at_lower_bounds):
    """One clean environment: first without the extras, then with all of them."""
    with TemporaryDirectory() as folder:
        tools = Path(folder, "venv/bin")
        run(python, "-m", "venv", "venv", cwd=folder)
        Path(folder, "pins.txt").write_text("\n".join(lower_bounds() if at_lower_bounds else []))
        install = (tools / "pip", "install", "--quiet", "--no-compile", "-c", "pins.txt")
        run(*install, f"bothways @ {location}", cwd=folder)
        run_demo(tools, folder)
        for extra, arguments in MISSING_EXTRAS.items():
            message = run(tools / "bothways", "run", *arguments, cwd=folder, status=2, env=NOWHERE)
            assert re.search(rf"pip install .*\[{extra}\]", message), message
        run(*install, f"bothways[all] @ {location}", *(TEST_TOOLS if at_lower_bounds else ()), cwd=folder)
        run_demo(tools, folder)
        if at_lower_bounds:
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


def run_demo(tools, folder):
    formats = ("--format", "markdown", "--format", "junit", "--format", "csv")
    run(tools / "bothways", "run", *DEMO, *formats, cwd=folder)
    assert json.loads(Path(folder, "out/bias_report.json").read_text())["pairs"] == 80


def main(newest):
    with TemporaryDirectory() as dist, ThreadPoolExecutor(2) as pool:
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", dist, cwd=ROOT)
        (wheel,) = Path(dist).glob("*.whl")
        checks = [
            pool.submit(
                check,
                "wheel, oldest Python, lower bounds",
                sys.executable,
                wheel.as_uri(),
                at_lower_bounds=True,
            ),
            pool.submit(
                check, "git URL, newest Python", newest, f"git+{ROOT.as_uri()}", at_lower_bounds=False
            ),
        ]
        for each in checks:
            each.result()


if __name__ == "__main__":
    main(sys.argv[1])
