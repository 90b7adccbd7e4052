"""Tells by its columns what a file holds."""

from collections.abc import Iterator, Sequence, Set

from bothways.errors import InputError
from bothways.pairs.outputs import Rows, Variant
from bothways.platforms.adapter import Adapter
from bothways.tables import ColumnsError, Record, read_records
from bothways.tables.columns import Columns
from bothways.tables.pairs import rows_from_records
from bothways_files import arena_hard, fastchat
from bothways_files.judgments import rows_from_judgments
from bothways_files.variants import variants_in

_JUDGMENT_FORMATS = (fastchat.FORMAT, arena_hard.FORMAT)
# Columns that together mark a platform's export.
_EXPORTS = (
    ("promptfoo", {"results", "config"}),
    ("promptfoo", {"testidx", "promptidx"}),
    ("promptfoo", {"named_scores", "grader_reason"}),
    ("langfuse", {"sessionid", "userid", "environment", "release"}),
    ("braintrust", {"root_span_id", "span_id"}),
    ("braintrust", {"expected", "scores", "metrics", "created"}),
)


class FilesAdapter(Adapter):
    def pull(self, locator: str, *, alone: bool) -> Sequence[Variant] | Rows:
        columns = Columns(self.settings)

        def read() -> Iterator[Record]:
            return read_records(locator, expected=columns.expected)

        records = read()
        first = _first(records, locator)
        names = first.values.keys()
        if judgments := next((each for each in _JUDGMENT_FORMATS if each.marks <= names), None):
            _require_alone(locator, alone)
            return rows_from_judgments(lambda: map(judgments.parse, read()), locator, self.settings)
        if not set(columns.sides) <= names:
            _refuse_export(names, locator)
            if columns.name("output") in names or not (alone or set(columns.own_sides) <= names):
                return variants_in(read, first, locator, columns)
        _require_alone(locator, alone)
        return rows_from_records(first, records, self.settings)


def _first(records: Iterator[Record], locator: str) -> Record:
    try:
        return next(records)
    except StopIteration:
        raise InputError(f"{locator} has no rows of data. Export or save it again.") from None
    except ColumnsError as error:
        _refuse_export(error.columns, locator)
        raise


def _refuse_export(names: Set[str], locator: str) -> None:
    """Read as a plain table, an export would give inner spans and failed rows as outputs."""
    for prefix, marks in _EXPORTS:
        if marks <= names:
            raise InputError(
                f"{locator} looks like an export from {prefix.title()}. Add its prefix: {prefix}:{locator}"
            )


def _require_alone(locator: str, alone: bool) -> None:
    if not alone:
        raise InputError(
            f"{locator} holds both variants' outputs, so it must be the only SOURCE. To compare two files, "
            "give each the columns input and output."
        )
