"""Turns the rows of a file of pairs, or dicts with the same columns, into ready pairs."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from bothways import model
from bothways.errors import InputError
from bothways.model import Label, Verdict
from bothways.pairs.columns import BY_CRITERION, VERDICTS, Columns, Layout, located
from bothways.pairs.judgment_cells import label_word, parse_label, parse_verdict
from bothways.pairs.outputs import Output, Recorded, Row, Rows
from bothways.pairs.pair import Skipped
from bothways.pairs.render import as_data
from bothways.pairs.row_fields import RowFields, conversation, filled
from bothways.pairs.settings import SourceSettings
from bothways.tables.cells import keyword, name_in
from bothways.tables.records import ColumnsError, Record, column_name, listed, missing_column

# How the reports list an output that made no pair.
_SKIP_COLUMNS = {"skipped", "side", "unanswered"}
_BARE = {verdict: Recorded(verdict) for verdict in model.VERDICTS}
_MAY_BE_LABELS = frozenset(
    {
        "labels",
        "winner",
        "preference",
        "preferred",
        "choice",
        "better",
        "human",
        "annotation",
        "vote",
        "gold_label",
    }
)
_MIRRORED: dict[Label, Label] = {"baseline": "candidate", "candidate": "baseline", "tie": "tie"}


def rows_from_records(first: Record, rest: Iterator[Record], settings: SourceSettings) -> Rows:
    reader = _PairReader(first, settings)
    return Rows(
        rows=map(reader.row, reader.columns.checked(chain([first], rest))),
        baseline_name=reader.sides[0],
        candidate_name=reader.sides[1],
        unseen_columns=reader.columns.unseen,
    )


class _PairReader:
    def __init__(self, first: Record, settings: SourceSettings) -> None:
        given = Columns(settings)
        own = given.name("baseline"), given.name("candidate")
        chosen = {"baseline": settings.baseline, "candidate": settings.candidate}
        self.sides = column_name(settings.baseline or own[0]), column_name(settings.candidate or own[1])
        self._has_own_sides = self.sides == own
        # Labels and verdicts speak of the file's own baseline and candidate, whichever columns are chosen.
        self._mirrored = self.sides[0] == own[1] or self.sides[1] == own[0]
        has_both = all(located(given.mapped.get(side, side), first.values) for side in chosen)
        self._about_others = has_both and set(own) != set(self.sides)
        sides = {side: name for side, name in chosen.items() if name}
        for side, name in zip(chosen, self.sides, strict=True):
            # A column's own context goes wherever that column goes.
            role = dict(zip(own, chosen, strict=True)).get(name, name)
            if role != side and (has_both or f"{side}_context" not in given.layout(first).ours):
                sides[f"{side}_context"] = given.mapped.get(f"{role}_context", f"{role}_context")
        self.columns = Columns(settings, sides)
        self._fields = RowFields(self.columns)
        self._criteria = list(settings.criteria)
        self._recorded = settings.recorded
        self._meanings = {label_word(theirs): ours for theirs, ours in settings.label_values.items()}
        self._check(first, settings)

    def row(self, record: Record) -> Row | Skipped:
        if record.values.keys() >= _SKIP_COLUMNS and name_in(record.values["skipped"]):
            return self._skipped(record)
        layout = self.columns.layout(record)
        cells = layout.cells(record)
        shared = self._fields.shared(record, layout, cells)
        if "history" in cells:
            shared["input"] = conversation(cells["history"], shared["input"]) or shared["input"]
        row = Row(baseline=Output(**shared), candidate=Output(**shared), place=record.place)
        if "label" not in cells and "label" not in self.columns.mapped:
            _refuse_unused_labels(record, layout)
        if not self._about_others:
            self._add_judgments(row, cells)
        judged = bool(row.baseline_first or row.candidate_first)
        row.baseline.value = self._fields.answer("baseline", record, cells, judged=judged)
        row.candidate.value = self._fields.answer("candidate", record, cells, judged=judged)
        row.baseline.context = _context(cells.get("context"), cells.get("baseline_context"))
        row.candidate.context = _context(cells.get("context"), cells.get("candidate_context"))
        return row

    def _check(self, first: Record, settings: SourceSettings) -> None:
        found = self.columns.layout(first).ours
        if "input" not in found:
            raise self.columns.absent("input", first)
        for name in filter(None, (settings.baseline, settings.candidate)):
            if not located(name, first.values):
                raise missing_column(name, first, "Here --baseline and --candidate each name a column.")
        if self.sides[0] == self.sides[1]:
            raise ColumnsError(
                f"{first.place}: the column {self.sides[0]!r} is both the baseline and the candidate. With "
                f"--baseline and --candidate, choose two of {listed(first.values)}."
            )
        if self._recorded:
            self._check_criteria(first)

    def _check_criteria(self, first: Record) -> None:
        """An audit of only the first criterion would pass a candidate that lost on another."""
        suffix = f"_{VERDICTS[0]}"
        nested = as_data(first.values.get("criteria"))
        in_file = [name.removesuffix(suffix) for name in first.values if name.endswith(suffix)]
        if isinstance(nested, dict):
            in_file += [
                name for name, cells in nested.items() if isinstance(cells, dict) and VERDICTS[0] in cells
            ]
        mapped = set(map(column_name, self.columns.mapped.values()))
        in_file = [name for name in in_file if name + suffix not in mapped]
        if in_file and not self._criteria:
            flags = " ".join(f"--criterion {name}" for name in in_file)
            raise InputError(f"{first.place} holds verdicts for each of its criteria. Add {flags}.")

    def _skipped(self, record: Record) -> Skipped:
        if not self._has_own_sides:
            raise InputError(
                f"{record.place}: a skipped output cannot change sides, so losses could go uncounted. "
                "Leave out --baseline and --candidate, or run on the original sources."
            )
        cell = {name: name_in(value) for name, value in record.values.items()}
        return Skipped(
            reason=cell["skipped"],
            side="baseline" if keyword(cell["side"]) == "baseline" else "candidate",
            id=cell.get("id", ""),
            case=cell.get("case", ""),
            task=cell.get("input", ""),
            category=cell.get("category") or None,
            # Any unknown spelling counts as a loss.
            unanswered=keyword(cell["unanswered"]) not in ("false", "0", ""),
        )

    def _add_judgments(self, row: Row, cells: dict[str, Any]) -> None:
        row.label = self._label(cells.get("label"), row.place)
        verdicts = [parse_verdict(cells.get(column), row.place) for column in VERDICTS]
        by_criterion: list[dict[str, Verdict] | None] = [None, None]
        if self._criteria:
            found = {
                name: _criterion_cells(name, cells, first=name == self._criteria[0])
                for name in self._criteria
            }
            labels = {name: self._label(each["label"], row.place) for name, each in found.items()}
            row.labels = {name: label for name, label in labels.items() if label} or None
            row.label = labels[self._criteria[0]]
            by_criterion = [_verdicts(found, column, row.place) for column in VERDICTS]
            verdicts = [each[self._criteria[0]] if each else None for each in by_criterion]
        one = _recorded(verdicts[0], cells.get("raw_baseline_first"), by_criterion[0])
        other = _recorded(verdicts[1], cells.get("raw_candidate_first"), by_criterion[1])
        row.baseline_first, row.candidate_first = (other, one) if self._mirrored else (one, other)

    def _label(self, cell: Any, place: str) -> Label | None:
        label = parse_label(cell, place, self._meanings)
        return _MIRRORED[label] if label and self._mirrored else label


def _refuse_unused_labels(record: Record, layout: Layout) -> None:
    """Such a column may hold people's labels, which can block a pass, or another judge's verdicts."""
    for name in _MAY_BE_LABELS.intersection(layout.own):
        if (word := label_word(record.values[name])) in _MIRRORED:
            raise InputError(
                f"{record.place}: the column {name!r} holds {word!r}, as a label would. If people chose these, "
                f"add --column label={name}. To ignore them, add --column label="
            )


def _criterion_cells(name: str, cells: dict[str, Any], *, first: bool) -> dict[str, Any]:
    """From NAME_label and the like, or from the `criteria` object. The plain columns are the first criterion's."""
    nested = as_data(cells.get("criteria"))
    own = nested.get(name) if isinstance(nested, dict) else None
    flat = {column: cells[key] for column in BY_CRITERION if (key := f"{name}_{column}") in cells}
    found = (own if isinstance(own, dict) else {}) | flat
    # In a run's own rows, the plain columns repeat a criterion that may not be the first one now.
    fallback = cells if first and not isinstance(nested, dict) else {}
    return {column: found.get(column, fallback.get(column)) for column in BY_CRITERION}


def _verdicts(found: dict[str, dict[str, Any]], column: str, place: str) -> dict[str, Verdict] | None:
    """A criterion without a verdict leaves the others standing."""
    given = {name: parse_verdict(cells[column], place) for name, cells in found.items()}
    return {name: verdict or "INVALID" for name, verdict in given.items()} if any(given.values()) else None


def _recorded(verdict: Verdict | None, reply: Any, verdicts: dict[str, Verdict] | None) -> Recorded | None:
    if verdict is None:
        return None
    if reply is None and verdicts is None:
        return _BARE[verdict]
    return Recorded(verdict, reply if isinstance(reply, str) else name_in(reply), verdicts)


def _context(shared: Any, own: Any) -> Any:
    if own is None and shared is None:
        return None
    given = [part for part in (shared, own) if filled(part) is not None]
    return given if len(given) > 1 else next(iter(given), None)
