"""Review in a spreadsheet: a blind sheet goes out, and comes back with answers."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bothways.errors import InputError
from bothways.pairs.render import digest, storable
from bothways.report.view import RunView
from bothways.review.items import ANSWERS, Answer
from bothways.review.queue import SAMPLE, Queue, every, sample
from bothways.tables import Record, column_name, read_records, write_table
from bothways.tables.cells import is_blank, keyword, name_in
from bothways.tables.columns import missing_column
from bothways.tables.records import shown

_ID = "id"
_ANSWER = "better (A/B/tie)"
_OUTPUTS = ("output A", "output B")
_ANSWERS = {answer.lower(): answer for answer in ANSWERS}


class _Row(NamedTuple):
    place: str
    id: str
    answer: Answer
    outputs: tuple[str, ...]


def write_sheet(queue: Queue, path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists, and may hold answers. Import it, or give another name.")
    showings = ((item.id, queue.shown(item)) for item in queue.unanswered)
    rows = ((name, s.task, s.reference, s.a, s.b, "") for name, s in showings)
    write_table(path, (_ID, "task", "reference", *_OUTPUTS, _ANSWER), rows)


def read_sheet(view: RunView, path: Path) -> list[tuple[Queue, dict[int, Answer]]]:
    """The answers for each queue that the ids name. The whole sheet is checked before any is returned."""
    kinds: dict[bool, list[_Row]] = {}
    for row in _answered_rows(path):
        kinds.setdefault(row.id.startswith(SAMPLE), []).append(row)
    if not kinds:
        raise InputError(f"{path} holds no answer. Write A, B or tie in the column {_ANSWER!r}, and save it.")
    queues = [(sample(view) if sampled else every(view), rows) for sampled, rows in kinds.items()]
    return [(queue, _answers(queue, rows)) for queue, rows in queues]


def _answered_rows(path: Path) -> Iterator[_Row]:
    for record in read_records(path, expected=(_ID, _ANSWER)):
        if not is_blank(answer := _cell(record, _ANSWER)):
            outputs = tuple(_gist(name_in(record.values.get(column_name(name)))) for name in _OUTPUTS)
            yield _Row(record.place, keyword(name_in(_cell(record, _ID))), _answer(answer, record), outputs)


def _cell(record: Record, name: str) -> object:
    if column_name(name) not in record.values:
        raise missing_column(name, record, "Keep the header that `bothways review --export` wrote.")
    return record.values[column_name(name)]


def _answer(value: object, record: Record) -> Answer:
    if answer := _ANSWERS.get(keyword(str(value))):
        return answer
    raise InputError(
        f"{record.place}: {shown(value)} is no answer. Write A, B or tie, or leave it empty. "
        "Numbers and variants' names are not guessed at."
    )


def _answers(queue: Queue, rows: list[_Row]) -> dict[int, Answer]:
    written = {row.id: _written(queue, row) for row in rows}
    anywhere = set(written.values())
    first: dict[str, _Row] = {}
    for row in rows:
        _refuse_moved_outputs(row, written[row.id], anywhere)
        if (other := first.setdefault(row.id, row)).answer != row.answer:
            raise InputError(
                f"{row.place}: {row.id} is answered {row.answer} here and {other.answer} in {other.place}. "
                "Keep one of the two."
            )
    return {queue.places[name]: row.answer for name, row in first.items()}


def _written(queue: Queue, row: _Row) -> tuple[str, ...]:
    if row.id not in queue.places:
        raise InputError(
            f"{row.place}: the id {shown(row.id)} is no pair of run {queue.view.run.id}. If the sheet is from "
            "another run, or a sample under another seed, name that run: `bothways review RUN --import FILE`. "
            "Otherwise restore the id."
        )
    showing = queue.shown(queue.items[queue.places[row.id]])
    return _gist(showing.a), _gist(showing.b)


def _refuse_moved_outputs(row: _Row, written: tuple[str, ...], anywhere: set[tuple[str, ...]]) -> None:
    """A spreadsheet rewrites dates and numbers, so only text that belongs in another cell is refused."""
    (a, b), (written_a, written_b) = row.outputs, written
    if written_a != written_b and a != b and (a == written_b or b == written_a):
        raise InputError(
            f"{row.place}: outputs A and B were exchanged, so it is unclear which one the answer means. "
            "Put them back, and check the answers."
        )
    if row.outputs != written and row.outputs in anywhere:
        raise InputError(
            f"{row.place}: these outputs belong to another id, as after sorting only some columns. Undo that."
        )


def _gist(text: str) -> str:
    """What survives a spreadsheet, which changes white space and may keep the apostrophe that guards a formula."""
    plain = "".join(unicodedata.normalize("NFC", text).split()).lstrip("'")
    return digest(storable(plain))
