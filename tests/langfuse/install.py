"""Installs Langfuse's SDK 4 under .tools/, so that the tests run it beside the environment's SDK 5."""

import subprocess
import sys
from pathlib import Path

VERSION = "4.18.0"
SDK4 = Path(__file__).resolve().parents[2] / ".tools" / "langfuse-sdk4"


def installed():
    return (SDK4 / f"langfuse-{VERSION}.dist-info").is_dir()


if __name__ == "__main__" and not installed():
    # Both SDKs have the same dependencies, so the environment's serve.
    options = ["--quiet", "--no-deps", "--upgrade", "--target", str(SDK4)]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, f"langfuse=={VERSION}"], check=True)
