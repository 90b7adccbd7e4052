"""The annotated copy of an eval: all its columns, and beside them any baselines from other evals."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from pathlib import Path

from bothways.platforms.adapter import Push
from bothways.tables.atomic import replacing
from bothways_promptfoo.evals import Eval, digest
from bothways_promptfoo.marks import Marks, StoredCopy
from bothways_promptfoo.results import Json, Results
from bothways_promptfoo.scores import Scores, Totals
from bothways_promptfoo.variants import Ref


@dataclass(eq=False)
class _Column:
    """A column of the copy."""

    source: Eval
    index: int
    role: str | None = None
    scores: Scores | None = None
    # For a column of another eval, the row of the copy that each paired test belongs in.
    rows: dict[int, int] | None = None
    totals: Totals = field(default_factory=Totals)


def copy_id(source: Eval, prefix: str) -> str:
    return f"{_original(source)}-{prefix}"


class Copy:
    def __init__(
        self, pushes: Sequence[Push], evals: dict[str, Eval], prefix: str, earlier: StoredCopy | None
    ) -> None:
        """The candidates of `pushes` are columns of one eval. `evals` holds each eval by its content."""
        self._source, self._prefix = evals[pushes[0].candidate["content"]], prefix
        by_column: defaultdict[int, list[Push]] = defaultdict(list)
        for push in pushes:
            by_column[push.candidate["column"]].append(push)
        self._own = {index: _Column(self._source, index) for index in self._source.columns}
        for index, each in by_column.items():
            self._own[index].role, self._own[index].scores = "candidate", Scores(each, "candidate")

        baselines = {_baseline_place(each[0]) for each in by_column.values()}
        # A push for one candidate leaves the scores that other candidates already have.
        self._earlier = earlier
        self._kept = {
            index: record
            for index, record in (earlier.candidates(self._source.content) if earlier else {}).items()
            if index in self._own and index not in by_column and index not in baselines
        }
        self._columns = list(self._with_baselines(by_column, evals))

    def write(self, path: Path) -> Marks:
        marks = Marks()
        with replacing(path) as file:
            file.write(b'{"evalId":%s,' % _encoded(copy_id(self._source, self._prefix)))
            file.write(b'"results":{"version":3,"timestamp":%s,"results":[\n' % _encoded(self._created()))
            for number, cell in enumerate(self._cells()):
                marks.add_cell(cell)
                file.write(b",\n" * bool(number) + _encoded(cell))
            headers, config = [self._header(column) for column in self._columns], self._config()
            marks.add_head(headers, config["metadata"]["bothways_copy"])
            file.write(b'\n],"prompts":%s},"config":%s}\n' % (_encoded(headers), _encoded(config)))
        return marks

    def _with_baselines(self, by_column: dict[int, list[Push]], evals: dict[str, Eval]) -> Iterator[_Column]:
        """A baseline from another eval stands just before its first candidate."""
        uses = Counter(_baseline_place(each[0]) for each in by_column.values())
        shown = set()
        for index, column in self._own.items():
            pushes = by_column.get(index)
            if pushes and (place := _baseline_place(pushes[0])) is not None and place not in shown:
                shown.add(place)
                if isinstance(place, int):
                    baseline = self._own[place]
                else:
                    ref: Ref = pushes[0].baseline
                    baseline = _Column(evals[ref["content"]], ref["column"], rows=_paired_rows(pushes[0]))
                    yield baseline
                baseline.role = baseline.role or "baseline"
                # Against several candidates, a baseline has no single result to show.
                if uses[place] == 1 and not self._kept and not baseline.scores:
                    baseline.scores = Scores(pushes, "baseline")
            yield column

    def _cells(self) -> Iterator[Json]:
        fresh = [column for column in self._columns if not self._kept_record(column)]
        spare_rows = count(self._source.last_test + 1)
        for source in dict.fromkeys(column.source for column in fresh):
            unpaired: defaultdict[int, int] = defaultdict(spare_rows.__next__)
            places = defaultdict(list)
            for column in fresh:
                if column.source is source:
                    places[column.index].append((self._columns.index(column), column))
            for cell in source.raw_cells():
                for position, column in places[cell["promptIdx"]]:
                    yield _placed(cell | {"promptIdx": position}, column, unpaired)
        if self._earlier and self._kept:
            moved = {each["at"]: self._columns.index(self._own[index]) for index, each in self._kept.items()}
            for cell in Results(self._earlier.path, str(self._earlier.path)).cells():
                if cell["promptIdx"] in moved:
                    yield cell | {"promptIdx": moved[cell["promptIdx"]]}

    def _kept_record(self, column: _Column) -> Json | None:
        return self._kept.get(column.index) if column.rows is None else None

    def _header(self, column: _Column) -> Json:
        if self._earlier and (record := self._kept_record(column)):
            return self._earlier.headers[record["at"]]
        original = column.source.columns[column.index]
        # Promptfoo's own totals stay as they are. JSONL and CSV have none.
        metrics = dict(original.metrics or column.totals.metrics())
        if column.scores:
            column.scores.add_to_header(metrics)
        return {
            "raw": original.template or original.label,
            "label": f"{column.role}: {original.label}" if column.role else original.label,
            "provider": original.provider,
            "metrics": metrics,
        }

    def _config(self) -> Json:
        """It leaves out the original's providers and variables, in which older releases of Promptfoo saved keys."""
        source = self._source
        candidates: dict[str, Json] = {}
        for position, column in enumerate(self._columns):
            if column.role == "candidate" and column.scores:
                record = {"decision": column.scores.decision, "texts": digest(column.scores.comments())}
            else:
                record = self._kept_record(column) or {}
            if record:
                candidates[str(column.index)] = record | {"at": position}
        decision = f"{self._prefix}: {', '.join(each['decision'] for each in candidates.values())}"
        about = {
            "of": _original(source),
            "content": source.content,
            "candidates": candidates,
            "pending": max(map(source.pending, source.columns)),
        }
        return {
            "description": f"{decision} · {source.head.description}" if source.head.description else decision,
            "tags": source.head.tags or {},
            "metadata": {"bothways_copy": about},
        }

    def _created(self) -> str | None:
        """A time just before the original's, so that the original remains Promptfoo's latest eval."""
        created = self._source.head.created
        return (created - timedelta(milliseconds=1)).isoformat(timespec="milliseconds") if created else None


def _original(source: Eval) -> str:
    return source.head.id or f"eval-{source.content}"


def _baseline_place(push: Push) -> int | str | None:
    """The baseline's column in the candidate's eval, or a name for a column of another eval."""
    if not push.baseline:
        return None
    is_same_eval = push.baseline | {"column": None} == push.candidate | {"column": None}
    return int(push.baseline["column"]) if is_same_eval else digest(push.baseline)


def _paired_rows(push: Push) -> dict[int, int]:
    return {
        row.baseline["test"]: row.candidate["test"] for row in push.rows if row.baseline and row.candidate
    }


def _placed(cell: Json, column: _Column, unpaired: defaultdict[int, int]) -> Json:
    column.totals.count(cell)
    if column.scores:
        column.scores.add_to_cell(cell)
    if column.rows is not None:
        test = cell["testIdx"]
        cell["testIdx"] = column.rows[test] if test in column.rows else unpaired[test]
        # Groups of repeats are numbered within each eval.
        cell.pop("repeatGroupId", None)
    return cell


def _encoded(value: object) -> bytes:
    # The standard encoder, since JavaScript's strings may hold half of a surrogate pair.
    return json.dumps(value, separators=(",", ":"), default=str).encode()
