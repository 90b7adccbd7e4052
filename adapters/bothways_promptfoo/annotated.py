"""The annotated copy: of one eval with all its columns, or of a before and an after eval as two columns."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from bothways.atomic import replacing
from bothways.platforms.adapter import Push, RowScore
from bothways.terms import Side
from bothways_promptfoo.evals import Eval, digest
from bothways_promptfoo.results import Json, Results
from bothways_promptfoo.scores import Header, annotate


class Pulled(NamedTuple):
    """A column of an eval, and the variant that it is, if any."""

    source: Eval
    column: int
    side: Side | None


class Copy:
    def __init__(self, push: Push, variants: list[Pulled]) -> None:
        """`variants` ends with the candidate."""
        self._push, self._source = push, variants[-1].source
        self._original = self._source.head.id or f"eval-{self._source.content}"
        self.id = f"{self._original}-{push.prefix}"
        sides = {each.column: each.side for each in variants if each.source is self._source}
        self._merged = len(sides) < len(variants)
        whole = [Pulled(self._source, column, sides.get(column)) for column in self._source.columns]
        self._columns = variants if self._merged else whole
        self._rows = {
            (side, ref["test"]): (number, row)
            for number, row in enumerate(sorted(push.rows, key=_position))
            for side, ref in (("baseline", row.baseline), ("candidate", row.candidate))
            if ref
        }

    def write(self, path: Path) -> None:
        headers: defaultdict[int, Header] = defaultdict(Header)
        with replacing(path) as file:
            file.write(b'{"evalId":%s,"config":%s,' % (_encoded(self.id), _encoded(self._config())))
            file.write(b'"results":{"version":3,"timestamp":%s,"results":[\n' % _encoded(self._created()))
            for number, cell in enumerate(self._cells()):
                headers[cell["promptIdx"]].count(cell)
                file.write(b",\n" * bool(number) + _encoded(cell))
            columns = [self._column(each, headers[index]) for index, each in enumerate(self._columns)]
            file.write(b'\n],"prompts":%s}}\n' % _encoded(columns))

    def _cells(self) -> Iterator[Json]:
        places = defaultdict(list)
        for index, (source, column, side) in enumerate(self._columns):
            places[source, column].append((index, side))
        for source in dict.fromkeys(each.source for each in self._columns):
            for cell in Results(source.path, source.name).cells():
                for index, side in places[source, cell["promptIdx"]]:
                    yield self._scored(cell | {"promptIdx": index}, side)

    def _scored(self, cell: Json, side: Side | None) -> Json:
        if side:
            number, row = self._rows[side, cell["testIdx"]]
            annotate(cell, side, row, self._push.prefix)
            if self._merged:
                cell["testIdx"] = number
                # Its groups of repeats are numbered within each eval.
                cell.pop("repeatGroupId", None)
        return cell

    def _column(self, pulled: Pulled, header: Header) -> Json:
        column = pulled.source.columns[pulled.column]
        return {
            "raw": column.template or column.label,
            "label": f"{pulled.side}: {column.label}" if pulled.side else column.label,
            "provider": column.provider,
            "metrics": header.metrics(column.metrics, pulled.side, self._push),
        }

    def _config(self) -> Json:
        """Not the original's providers and variables, in which older releases saved keys."""
        head = self._source.head
        decision = f"{self._push.prefix}: {self._push.report.gate.decision}"
        comments = [(key, row.comment) for key, (_, row) in self._rows.items()]
        return {
            "description": f"{decision} · {head.description}" if head.description else decision,
            "tags": head.tags or {},
            "metadata": {"bothways_copy": {"of": self._original, "texts": digest([decision, comments])}},
        }

    def _created(self) -> str | None:
        """Just before the original, which so remains Promptfoo's latest eval."""
        created = self._source.head.created
        return (created - timedelta(milliseconds=1)).isoformat(timespec="milliseconds") if created else None


def _position(row: RowScore) -> tuple[bool, int]:
    """The after eval's order, then the tests that it no longer has."""
    return row.candidate is None, (row.candidate or row.baseline)["test"]


def _encoded(value: object) -> bytes:
    # The standard encoder, since JavaScript's strings may hold half of a surrogate pair.
    return json.dumps(value, separators=(",", ":"), default=str).encode()
