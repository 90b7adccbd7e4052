"""Time and memory to read a file of pairs: python -m benchmarks.read_files [ROWS]."""

import json
import sys
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bothways.pairs.outputs import Rows
from bothways.settings import Settings
from bothways.tables import write_table
from bothways_files import FilesAdapter

OUTPUT = 'An answer, with a "quote" and a line break, as outputs have.\n' * 16


def pairs(count: int) -> Iterator[dict[str, str]]:
    for n in range(count):
        yield {
            "id": str(n),
            "input": f"Question {n}?",
            "baseline": f"{OUTPUT}{n}",
            "candidate": f"{n}{OUTPUT}",
            "category": f"topic {n % 10}",
            "verdict_baseline_first": "A",
            "verdict_candidate_first": "B",
        }


def save(path: Path, count: int) -> None:
    if path.suffix == ".jsonl":
        with path.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(pair) + "\n" for pair in pairs(count))
    elif path.suffix == ".json":
        path.write_text(json.dumps(list(pairs(count))), encoding="utf-8")
    else:
        write_table(path, list(next(pairs(1))), (list(pair.values()) for pair in pairs(count)))


def read(path: Path) -> int:
    pulled = FilesAdapter(Settings()).pull(str(path), alone=True)
    assert isinstance(pulled, Rows)
    return sum(1 for _ in pulled.rows)


def measure(path: Path) -> str:
    start = time.process_time()
    count = read(path)
    seconds = time.process_time() - start
    tracemalloc.start()
    read(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"| {path.suffix} | {count:,} | {seconds:.2f} | {peak / 2**20:.1f} |"


def main(count: int) -> None:
    print("| Format | Pairs of 2 KB | CPU seconds | Peak Python heap, MB |\n| --- | --- | --- | --- |")
    for suffix in (".jsonl", ".json", ".csv"):
        with TemporaryDirectory() as folder:
            path = Path(folder, "pairs").with_suffix(suffix)
            save(path, count)
            print(measure(path))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
