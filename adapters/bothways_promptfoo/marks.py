"""What bothways wrote in a copy, in a form that tells whether Promptfoo holds the same."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bothways_promptfoo.evals import digest
from bothways_promptfoo.results import Json, Results


class Marks:
    def __init__(self) -> None:
        self.cells: set[tuple[Any, ...]] = set()
        self._head = ""

    def add_cell(self, cell: Json) -> None:
        self.cells.add((cell["testIdx"], cell["promptIdx"], *_scores(cell)))

    def add_head(self, headers: Sequence[Json], about: Any) -> None:
        self._head = digest([[_scores(header.get("metrics") or {}) for header in headers], about])

    def missing_from(self, other: "Marks") -> int:
        return len(self.cells - other.cells) + (self._head != other._head)


class StoredCopy:
    """A copy as Promptfoo exported it, or as an earlier push wrote it."""

    def __init__(self, path: Path) -> None:
        self.path, self.marks = path, Marks()
        results = Results(path, str(path))
        for cell in results.cells():
            self.marks.add_cell(cell)
        self.id = results.at("evalId")
        self.headers: list[Json] = results.at("results.prompts") or []
        self._about: Json = results.at("config.metadata.bothways_copy") or {}
        self.marks.add_head(self.headers, self._about)

    def candidates(self, content: str) -> dict[int, Json]:
        """The scored columns by their number in the original, if that still has the same outputs."""
        found = self._about["candidates"] if self._about.get("content") == content else {}
        return {int(index): record for index, record in found.items()}


def _scores(holder: Json) -> list[tuple[str, float]]:
    # JavaScript writes 1.0 as 1.
    scores = holder.get("namedScores") or {}
    return sorted((name, float(score)) for name, score in scores.items() if name.startswith("bothways"))
