"""Where the viewer looks for scores. An import recomputes nothing, so headers need their own totals."""

from collections import Counter, defaultdict

from bothways.platforms.adapter import Push, RowScore
from bothways.terms import Side
from bothways_promptfoo.results import Json


def annotate(cell: Json, side: Side, row: RowScore, prefix: str) -> None:
    win = 1 - row.win if side == "baseline" and row.win is not None else row.win
    _add(cell, "namedScores", {f"{prefix}_win": win, f"{prefix}_flip": row.flip})
    _add(cell, "metadata", {f"{prefix}_outcome": row.outcome or "not_judged"})
    if row.comment:
        # As one more assertion, the reasons would count in the cell's PASS and FAIL badge.
        grading = cell.get("gradingResult") or {"pass": cell.get("success"), "score": cell.get("score")}
        comment = "\n\n".join(filter(None, [grading.get("comment"), row.comment]))
        cell["gradingResult"] = grading | {"comment": comment}


class Header:
    """The totals of one column."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter(testPassCount=0, testFailCount=0, testErrorCount=0)
        self._scores: defaultdict[str, list[float]] = defaultdict(list)

    def count(self, cell: Json) -> None:
        failure = "testErrorCount" if cell.get("failureReason") == 2 else "testFailCount"
        self._counts.update(
            {"testPassCount" if cell.get("success") else failure: 1, "score": cell.get("score") or 0}
        )
        for name, score in (cell.get("namedScores") or {}).items():
            self._scores[name].append(score or 0)

    def metrics(self, saved: Json | None, side: Side | None, push: Push) -> Json:
        """Promptfoo's own totals stay as they are. JSONL and CSV have none."""
        metrics = dict(saved or self._counts)
        ours = (f"{push.prefix}_win", f"{push.prefix}_flip")
        summed = {name: values for name, values in self._scores.items() if name in ours or not saved}
        # A sum with a count is shown as a percentage, and a number without one as it is.
        _add(metrics, "namedScores", {name: sum(values) for name, values in summed.items()})
        for key in ("namedScoresCount", "namedScoreWeights"):
            _add(metrics, key, {name: len(values) for name, values in summed.items()})
        if side:
            names = ("slot_a_share", *(("win_rate_low", "win_rate_high") if side == "candidate" else ()))
            _add(metrics, "namedScores", {f"{push.prefix}_{name}": push.figures[name] for name in names})
        return metrics


def _add(holder: Json, key: str, values: Json) -> None:
    if given := {name: value for name, value in values.items() if value is not None}:
        holder[key] = (holder.get(key) or {}) | given
