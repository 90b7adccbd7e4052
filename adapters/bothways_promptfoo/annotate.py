"""Writes the annotated copy of an eval. Import recomputes nothing, so it needs cells and column totals."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from bothways.atomic import replacing
from bothways.platforms.adapter import Push, RowScore
from bothways.terms import Side
from bothways_promptfoo.evals import Eval, digest
from bothways_promptfoo.results import Json, Results


@dataclass(frozen=True)
class Pulled:
    """The column that a variant came from."""

    source: Eval
    column: int


class Copy:
    """Of one eval with all its columns, or of a before and an after eval as two columns."""

    def __init__(self, push: Push, sides: dict[Side, Pulled]) -> None:
        self._push, self._sides = push, sides
        contents = {each.source.content for each in sides.values()}
        columns = {each.column for each in sides.values()}
        self._merged = len(contents) > 1 or len(columns) < len(sides)
        source = sides["candidate"].source
        self._original = source.head.id or f"eval-{source.content}"
        self.id = f"{self._original}-{push.prefix}"
        rows = sorted(push.rows, key=_position)
        self._rows = {
            (side, ref["test"]): (number, row)
            for number, row in enumerate(rows)
            for side in sides
            if (ref := getattr(row, side))
        }
        self._totals: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._scores: defaultdict[int, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._results = {
            side: Results(each.source.path, each.source.name, keep_bulk=True)
            for side, each in sides.items()
            if self._merged or side == "candidate"
        }

    def write(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(b'{"evalId":%s,"results":{"version":3,"results":[\n' % _encoded(self.id))
            for number, cell in enumerate(self._cells()):
                file.write(b",\n" * bool(number) + _encoded(cell))
            # The head is known only now. Each of these closes an object that was opened above.
            file.write(b"\n]," + _encoded(self._rest_of_results())[1:])
            file.write(b"," + _encoded(self._rest_of_file())[1:] + b"\n")

    def _cells(self) -> Iterator[Json]:
        for index, (owner, results) in enumerate(self._results.items()):
            for cell in results.cells():
                side = self._side_of(owner, cell["promptIdx"])
                number, row = self._rows.get((side, cell["testIdx"]), (None, None)) if side else (None, None)
                if side and row:
                    self._annotate(cell, side, row)
                if self._merged and row:
                    cell = _without(cell, "repeatGroupId", "repeatIndex", "traceId")
                    cell |= {"testIdx": number, "promptIdx": index}
                if row or not self._merged:
                    self._count(cell)
                    yield cell

    def _side_of(self, owner: Side, column: int) -> Side | None:
        sides = [owner] if self._merged else self._sides
        return next((side for side in sides if self._sides[side].column == column), None)

    def _annotate(self, cell: Json, side: Side, row: RowScore) -> None:
        prefix = self._push.prefix
        win = 1 - row.win if side == "baseline" and row.win is not None else row.win
        scores = {f"{prefix}_win": win, f"{prefix}_flip": row.flip}
        own = _without(cell.get("namedScores"), *scores)
        cell["namedScores"] = own | {name: score for name, score in scores.items() if score is not None}
        cell["metadata"] = (cell.get("metadata") or {}) | {f"{prefix}_outcome": row.outcome or "not_judged"}
        if row.comment:
            # As one more assertion, the reasons would count in the cell's PASS and FAIL badge.
            grading = cell.get("gradingResult") or {"pass": cell.get("success"), "score": cell.get("score")}
            comment = "\n\n".join(filter(None, [grading.get("comment"), row.comment]))
            cell["gradingResult"] = grading | {"comment": comment}

    def _count(self, cell: Json) -> None:
        column, errored = cell["promptIdx"], cell.get("failureReason") == 2
        kind = "testPassCount" if cell.get("success") else "testErrorCount" if errored else "testFailCount"
        self._totals[column].update({kind: 1, "score": cell.get("score") or 0})
        for name, score in (cell.get("namedScores") or {}).items():
            self._scores[column][name].append(score or 0)

    def _rest_of_results(self) -> Json:
        results = self._results["candidate"]
        rest = {"prompts": [self._column(index, *place) for index, place in enumerate(self._places())]}
        with suppress(TypeError, ValueError):
            # Just before the original, which so remains Promptfoo's latest eval.
            created = datetime.fromisoformat(results.at("results.timestamp")) - timedelta(milliseconds=1)
            return rest | {"timestamp": created.isoformat(timespec="milliseconds")}
        return rest

    def _places(self) -> list[tuple[Side, int]]:
        """For each column of the copy, the side whose eval holds it and its number there."""
        if self._merged:
            return [(side, each.column) for side, each in self._sides.items()]
        return [("candidate", number) for number in range(max(self._sides["candidate"].source.columns) + 1)]

    def _column(self, index: int, owner: Side, number: int) -> Json:
        results, side = self._results[owner], self._side_of(owner, number)
        known = self._sides[owner].source.columns.get(number)
        saved = results.at("results.prompts") or results.at("results.table.head.prompts") or []
        label = known.label if known else ""
        column: Json = {"raw": label, "label": label, "provider": known and known.provider}
        column |= saved[number] if number < len(saved) else {}
        metrics = column.get("metrics") or self._with_scores(dict(self._totals[index]), self._scores[index])
        if side:
            metrics = self._with_figures(metrics, index, side)
        return column | {"label": f"{side}: {label}" if self._merged else label, "metrics": metrics}

    def _with_figures(self, metrics: Json, index: int, side: Side) -> Json:
        prefix, figures = self._push.prefix, self._push.figures
        summed = {name: self._scores[index][name] for name in (f"{prefix}_win", f"{prefix}_flip")}
        metrics = self._with_scores(metrics, summed)
        plain = ["slot_a_share", *(["win_rate_low", "win_rate_high"] if side == "candidate" else [])]
        metrics["namedScores"] |= {
            f"{prefix}_{name}": figures[name] for name in plain if figures[name] is not None
        }
        return metrics

    @staticmethod
    def _with_scores(metrics: Json, scores: dict[str, list[float]]) -> Json:
        """A header shows a sum over its count as a percentage, and a number with no count as it is."""
        sums = {name: sum(values) for name, values in scores.items() if values}
        counts = {name: len(scores[name]) for name in sums}
        added: Json = {"namedScores": sums, "namedScoresCount": counts, "namedScoreWeights": counts}
        return metrics | {key: _without(metrics.get(key), *scores) | new for key, new in added.items()}

    def _rest_of_file(self) -> Json:
        results = self._results["candidate"]
        config = results.at("config") or {}
        comments = digest([(key, row.comment) for key, (_, row) in self._rows.items()])
        mark = {"of": self._original, "content": digest([comments, _summary(self._push)])}
        config = config | {
            "description": " · ".join(
                filter(None, [_summary(self._push), str(config.get("description") or "")])
            ),
            "metadata": (config.get("metadata") or {}) | {"bothways_copy": mark},
        }
        kept = ("runtimeOptions", "blobAssets", *(() if self._merged else ("vars", "traces")))
        return {key: results.head[key] for key in kept if key in results.head} | {"config": config}


def _summary(push: Push) -> str:
    return f"{push.prefix}: {push.report.gate.decision}"


def _position(row: RowScore) -> tuple[bool, int]:
    """The after eval's order, then the tests that it no longer has."""
    return row.candidate is None, (row.candidate or row.baseline or {"test": 0})["test"]


def _without(values: Json | None, *keys: str) -> Json:
    return {key: value for key, value in (values or {}).items() if key not in keys}


def _encoded(value: object) -> bytes:
    # The standard encoder, since JavaScript's strings may hold half of a surrogate pair.
    return json.dumps(value, separators=(",", ":"), default=str).encode()
