"""Seconds until report.html shows its pairs in headless Chromium, for 10,000 pairs of 1 KB."""

import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from benchmarks.rig import BOTHWAYS, timed, write_pairs

OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def opening(browser, path):
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("#pairs details")
        return time.perf_counter() - started


def main():
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        timed([BOTHWAYS, "run", write_pairs(folder / "pairs.jsonl", 10_000), "--judge", "recorded"], folder)
        path = folder / "out/report.html"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        seconds = median(opening(browser, path) for _ in range(5))
        print(
            f"| Opening `report.html`, 10,000 pairs, {path.stat().st_size / 1e6:.0f} MB | {seconds:.1f} s | 2 s |"
        )


if __name__ == "__main__":
    main()
