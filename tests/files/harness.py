"""Files as a platform for the contract tests."""

import json
from pathlib import Path

from bothways.tables import write_table


def save(name, rows):
    path = Path(name)
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows), encoding="utf-8")
    else:
        write_table(path, list(rows[0]), [list(row.values()) for row in rows])
    return name


class FilesPlatform:
    """`layout` is "pairs", "variant column" or "two files"."""

    def __init__(self, layout="pairs", suffix=".jsonl"):
        self.layout, self.suffix = layout, suffix

    def load(self, samples):
        return [save(name + self.suffix, rows) for name, rows in self._tables(samples).items()]

    def scores(self, prefix):
        return {"win": [], "flip": []}

    def users_data(self):
        return {path.name: path.read_bytes() for path in Path().glob(f"*{self.suffix}")}

    def _tables(self, samples):
        sides = {
            side: [
                {"input": sample.input, "output": getattr(sample, side), "trial": n}
                for n, sample in enumerate(samples)
            ]
            for side in ("baseline", "candidate")
        }
        return {
            "pairs": {"pairs": [sample._asdict() for sample in samples]},
            "variant column": {"outputs": [row | {"variant": side} for side in sides for row in sides[side]]},
            "two files": sides,
        }[self.layout]
