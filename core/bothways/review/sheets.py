"""Review in a spreadsheet: a blind sheet goes out, and comes back with answers."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from bothways.errors import InputError
from bothways.pairs.render import digest, storable
from bothways.report.view import RunView
from bothways.review.items import ANSWERS, Answer, Item
from bothways.review.queue import SAMPLE, Answers, Queue, every, sample
from bothways.review.reviewers import reviewer_named, shown_name
from bothways.tables import Record, column_name, read_records, write_table
from bothways.tables.cells import is_blank, keyword, name_in
from bothways.tables.records import missing_column, shown

_ID = "id"
_ANSWER = "better (A/B/tie)"
_REVIEWER = "reviewer"
_OUTPUTS = ("output A", "output B")
_CONTEXTS = ("context", "context A", "context B")
_ANSWERS = {answer.lower(): answer for answer in ANSWERS}
_ID_FORM = re.compile(r"(?:pair|sample-?\d+)-[0-9a-f]{20}(?:-\w+)?")


class _Row(NamedTuple):
    place: str
    id: str
    answer: Answer
    outputs: tuple[str, ...]
    # None where the sheet does not say.
    reviewer: str | None


class Sheet(NamedTuple):
    # For each queue that the ids name.
    answers: list[tuple[Queue, Answers]]
    # Answers about pairs that the run does not have.
    passed_over: int


def write_sheet(queue: Queue, items: Sequence[Item], path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists, and may hold answers. Import it, or give another name.")
    # The texts are read twice rather than held, since a sheet may have every pair of a large run.
    contexts = {
        name for item in items for name, text in _row(queue, item).items() if name in _CONTEXTS and text
    }
    unused = {*_CONTEXTS, *([] if queue.questions else ["question"])} - contexts
    header = [name for name in _row(queue, items[0]) if name not in unused]
    write_table(path, header, (itemgetter(*header)(_row(queue, item)) for item in items))


def _row(queue: Queue, item: Item) -> dict[str, str | None]:
    texts = queue.shown(item)
    return {
        _ID: item.id,
        "task": texts.task,
        "reference": texts.reference,
        **dict(zip((*_CONTEXTS, *_OUTPUTS), (*texts.contexts, texts.a, texts.b), strict=True)),
        "question": queue.question(item),
        _ANSWER: "",
    }


def read_sheet(view: RunView, path: Path, reviewer: str, *, named: bool) -> Sheet:
    """The whole sheet is checked before any answer is returned.

    Rows without a reviewer are those of `reviewer`. Unless the user `named` that reviewer, they change no label.
    """
    rows = list(_answered_rows(path))
    if not rows:
        raise InputError(f"{path} holds no answer. Write A, B or tie in the column {_ANSWER!r}, and save it.")
    kinds = sorted({row.id.startswith(SAMPLE) for row in rows})
    queues = [sample(view) if sampled else every(view) for sampled in kinds]
    known = [[row for row in rows if row.id in queue.places] for queue in queues]
    if not any(known):
        raise InputError(
            f"{path} answers no pair of run {view.run.id}. If the sheet is from another run, or a sample under "
            "another seed, name that run: `bothways review RUN --import FILE`."
        )
    answers = [
        (queue, _answers(queue, own, reviewer, named)) for queue, own in zip(queues, known, strict=True)
    ]
    return Sheet(answers, len(rows) - sum(map(len, known)))


def _answered_rows(path: Path) -> Iterator[_Row]:
    for record in read_records(path, expected=(_ID, _ANSWER)):
        if is_blank(answer := _cell(record, _ANSWER)):
            continue
        if not _ID_FORM.fullmatch(row_id := keyword(name_in(_cell(record, _ID)))):
            raise InputError(
                f"{record.place}: the id {shown(row_id)} is not one that bothways wrote. Restore it."
            )
        outputs = tuple(_gist(name_in(record.values.get(column_name(name)))) for name in _OUTPUTS)
        name = name_in(record.values.get(_REVIEWER)).strip()
        yield _Row(
            record.place, row_id, _answer(answer, record), outputs, reviewer_named(name) if name else None
        )


def _cell(record: Record, name: str) -> object:
    if column_name(name) not in record.values:
        raise missing_column(name, record, "Keep the header that `bothways review --export` wrote.")
    return record.values[column_name(name)]


def _answer(value: object, record: Record) -> Answer:
    if answer := _ANSWERS.get(keyword(str(value))):
        return answer
    raise InputError(
        f"{record.place}: {shown(value)} is not an answer. Write A, B or tie, or leave it empty. "
        "Numbers and variants' names are not guessed at."
    )


def _answers(queue: Queue, rows: list[_Row], reviewer: str, named: bool) -> Answers:
    written = {row.id: _written(queue, row) for row in rows}
    anywhere = set(written.values())
    first: dict[tuple[int, str], _Row] = {}
    for row in rows:
        _refuse_moved_outputs(row, written[row.id], anywhere)
        index = queue.places[row.id]
        other = first.setdefault((index, reviewer if row.reviewer is None else row.reviewer), row)
        if other.answer != row.answer:
            raise InputError(
                f"{row.place}: {row.id} is answered {row.answer} here and {other.answer} in {other.place}. "
                f"Keep one of the two. If two people answered, name them in a column {_REVIEWER!r}."
            )
        if row.reviewer is None and not named and queue.items[index].is_changed_by(reviewer, row.answer):
            raise InputError(
                f"{row.place}: {shown_name(reviewer)} has already given this pair another label. Say whose sheet "
                "this is with --reviewer NAME. Your own name changes your labels, and another's adds a vote."
            )
    return {place: row.answer for place, row in first.items()}


def _written(queue: Queue, row: _Row) -> tuple[str, ...]:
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
