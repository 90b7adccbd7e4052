"""Prints the afterAll hook: `python -m bothways_promptfoo.hook > bothways.cjs`."""

from pathlib import Path

if __name__ == "__main__":
    print(Path(__file__).with_suffix(".cjs").read_text(encoding="utf-8"), end="")
