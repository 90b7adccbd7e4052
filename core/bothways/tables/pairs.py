"""Turns the rows of a file of pairs, or dicts with the same columns, into ready pairs."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

from bothways.errors import InputError
from bothways.model import Label
from bothways.pairs.outputs import Output, Recorded, Row, Rows
from bothways.pairs.pair import Skipped
from bothways.tables.cells import keyword, name_in, parse_label, parse_verdict
from bothways.tables.columns import Columns, answer, missing_column
from bothways.tables.records import ColumnsError, Record, column_name, listed, record_from_dict

if TYPE_CHECKING:
    from bothways.settings import Settings

__all__ = ["parse_label", "rows_from_dicts", "rows_from_records"]

# How the reports list an output that made no pair.
_SKIP_COLUMNS = {"skipped", "side", "unanswered"}
_MIRRORED: dict[Label | None, Label] = {"baseline": "candidate", "candidate": "baseline", "tie": "tie"}


def rows_from_dicts(dicts: Iterable[Mapping[str, Any]], settings: "Settings") -> Rows:
    records = (record_from_dict(row, f"pairs[{index}]") for index, row in enumerate(dicts))
    if (first := next(records, None)) is None:
        raise InputError("There are no pairs. Pass dicts with the keys input, baseline and candidate.")
    return rows_from_records(first, records, settings)


def rows_from_records(first: Record, rest: Iterator[Record], settings: "Settings") -> Rows:
    reader = _PairReader(first, settings)
    rows = map(reader.row, reader.columns.checked(chain([first], rest)))
    return Rows(rows=rows, baseline_name=reader.sides[0], candidate_name=reader.sides[1])


class _PairReader:
    def __init__(self, first: Record, settings: "Settings") -> None:
        self.columns = Columns(settings)
        self.columns.require(first, "input")
        own, self.sides = self.columns.own_sides, self.columns.sides
        for name in filter(None, (settings.baseline, settings.candidate)):
            if column_name(name) not in first.values:
                raise missing_column(name, first, "Here --baseline and --candidate each name a column.")
        if self.sides[0] == self.sides[1]:
            raise ColumnsError(
                f"{first.place}: the column {self.sides[0]!r} is both the baseline and the candidate. With "
                f"--baseline and --candidate, choose two of {listed(first.values)}."
            )
        # Labels and verdicts speak of the file's own baseline and candidate, whichever columns are chosen.
        self._mirrored = self.sides[0] == own[1] or self.sides[1] == own[0]
        self._about_others = set(own) <= first.values.keys() and set(own) != set(self.sides)

    def row(self, record: Record) -> Row | Skipped:
        if record.values.keys() >= _SKIP_COLUMNS and name_in(record.values["skipped"]):
            return self._skipped(record)
        label, verdicts = self._judgements(record)
        shared = self.columns.shared_fields(record, self.sides)
        baseline = self.columns.require(record, "baseline", self.sides[0])
        candidate = self.columns.require(record, "candidate", self.sides[1])
        # A verdict shows that an empty cell was judged as an empty output.
        if verdicts == (None, None):
            baseline, candidate = answer(baseline, record), answer(candidate, record)
        return Row(
            baseline=Output(value=baseline, **shared),
            candidate=Output(value=candidate, **shared),
            place=record.place,
            label=label,
            baseline_first=verdicts[0],
            candidate_first=verdicts[1],
        )

    def _skipped(self, record: Record) -> Skipped:
        if self.sides != self.columns.own_sides:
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

    def _judgements(self, record: Record) -> tuple[Label | None, tuple[Recorded | None, Recorded | None]]:
        if self._about_others:
            return None, (None, None)
        label = parse_label(self.columns.get(record, "label"), record.place)
        one = self._recorded(record, "verdict_baseline_first", "raw_baseline_first")
        other = self._recorded(record, "verdict_candidate_first", "raw_candidate_first")
        return (_MIRRORED.get(label), (other, one)) if self._mirrored else (label, (one, other))

    def _recorded(self, record: Record, verdict_column: str, reply_column: str) -> Recorded | None:
        verdict = parse_verdict(self.columns.get(record, verdict_column), record.place)
        if verdict is None:
            return None
        reply = self.columns.get(record, reply_column)
        return Recorded(verdict, reply if isinstance(reply, str) else name_in(reply))
