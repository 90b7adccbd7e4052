"""Where the viewer looks for scores. An import recomputes nothing, so headers need their own totals."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bothways.model import Side
from bothways.platforms.adapter import Push, RowScore
from bothways_promptfoo.model import ERRORED
from bothways_promptfoo.results import Json

# The figures that the header shows as totals of its cells.
_SUMMED = {"win_rate", "flip_rate"}


class Scores:
    """The scores of one column: one side of a comparison, with a push for each criterion."""

    def __init__(self, pushes: Sequence[Push], side: Side) -> None:
        self._pushes, self._side = pushes, side
        self._rows = [
            {ref["test"]: row for row in push.rows if (ref := getattr(row, side))} for push in pushes
        ]
        self.decision = pushes[0].decision

    def comments(self) -> list[tuple[int, str]]:
        return [(test, self._comment(test)) for test in sorted(self._rows[0])]

    def add_to_cell(self, cell: Json) -> None:
        for push, rows in zip(self._pushes, self._rows, strict=True):
            row = rows.get(cell["testIdx"]) or RowScore(candidate=None)
            _add(cell, "namedScores", self._named(push, row))
            _add(cell, "metadata", {f"{push.prefix}_outcome": row.outcome or "not_judged"})
        if ours := self._comment(cell["testIdx"]):
            # As one more assertion, the reasons would count in the cell's PASS and FAIL badge.
            grading = cell.get("gradingResult") or {"pass": cell.get("success"), "score": cell.get("score")}
            comment = "\n\n".join(filter(None, [grading.get("comment"), ours]))
            cell["gradingResult"] = grading | {"comment": comment}

    def add_to_header(self, metrics: Json) -> None:
        for push in self._pushes:
            # From the rows, since an unanswered test may have no cell.
            values = defaultdict(list)
            for row in push.rows:
                for name, value in self._named(push, row).items():
                    values[name].append(value)
            _add_totals(metrics, values)
            # A number without a count is shown as it is.
            names = push.figures.keys() - _SUMMED if self._side == "candidate" else {"slot_a_share"}
            figures = {f"{push.prefix}_{name}": push.figures.get(name) for name in sorted(names)}
            _add(metrics, "namedScores", figures)

    def _named(self, push: Push, row: RowScore) -> dict[str, float]:
        if self._side == "baseline" and row.win is not None:
            row = replace(row, win=1 - row.win)
        return row.values(push.prefix)

    def _comment(self, test: int) -> str:
        comments = {
            push.criterion: rows[test].comment
            for push, rows in zip(self._pushes, self._rows, strict=True)
            if test in rows and rows[test].comment
        }
        # With criteria, the plain scores repeat those of the first.
        named = [f"{criterion}\n{comment}" for criterion, comment in comments.items() if criterion]
        return "\n\n".join(named or comments.values())


class Totals:
    """Promptfoo's own totals of a column, for a file that has only cells."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter(testPassCount=0, testFailCount=0, testErrorCount=0)
        self._scores: defaultdict[str, list[float]] = defaultdict(list)

    def count(self, cell: Json) -> None:
        failure = "testErrorCount" if cell.get("failureReason") == ERRORED else "testFailCount"
        self._counts["testPassCount" if cell.get("success") else failure] += 1
        self._counts["score"] += cell.get("score") or 0
        for name, score in (cell.get("namedScores") or {}).items():
            self._scores[name].append(score or 0)

    def metrics(self) -> Json:
        metrics: Json = dict(self._counts)
        _add_totals(metrics, self._scores)
        return metrics


def _add_totals(metrics: Json, values: Mapping[str, list[float]]) -> None:
    """A sum with a count is shown as a percentage."""
    _add(metrics, "namedScores", {name: sum(each) for name, each in values.items()})
    for key in ("namedScoresCount", "namedScoreWeights"):
        _add(metrics, key, {name: len(each) for name, each in values.items()})


def _add(holder: Json, key: str, values: Mapping[str, object]) -> None:
    if given := {name: value for name, value in values.items() if value is not None}:
        holder[key] = (holder.get(key) or {}) | given
