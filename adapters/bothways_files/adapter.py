"""Tells by its columns what a file holds."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from pathlib import Path

from bothways.errors import InputError
from bothways.pairs.columns import Columns
from bothways.pairs.output_rows import Read
from bothways.pairs.outputs import Rows, Variant
from bothways.pairs.table_kinds import both_variants_in, every_variant_in, has_chosen_sides, table_content
from bothways.platforms.adapter import Adapter
from bothways.tables import ColumnsError, Record, read_records
from bothways.tables.chunks import read_ahead
from bothways.tables.read import has_more_rows, name_of
from bothways_files import arena_hard, fastchat
from bothways_files.answer_files import answer_records, is_answer_file
from bothways_files.judgments import Format, rows_from_judgments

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
        read, source = self._reader(locator), name_of(locator)
        records = read()
        first = next(records)
        if judgments := _judgment_format(first):
            if not alone:
                raise both_variants_in(source)
            return rows_from_judgments(lambda: map(judgments.parse, read()), source, self.settings)
        content = table_content(first, read_ahead(records), read, self.settings, alone=alone)
        if not isinstance(content, Rows):
            return _of_file(content, locator)
        expected = Columns(self.settings).expected
        if has_more_rows(locator, self.settings.max_pairs, expected=expected):
            raise self.settings.too_many_pairs(source)
        return replace(content, rows=read_ahead(content.rows))

    def every_variant(self, locator: str) -> Sequence[Variant] | Rows:
        read = self._reader(locator)
        first = next(read())
        if _judgment_format(first):
            return self.pull(locator, alone=True)
        return _of_file(every_variant_in(first, read, self.settings), locator)

    def _reader(self, locator: str) -> Read:
        """Reads a file that has at least one row."""
        columns, source = Columns(self.settings), name_of(locator)

        def read() -> Iterator[Record]:
            return read_records(locator, expected=columns.expected)

        first = _first(read(), source)
        if _judgment_format(first) or has_chosen_sides(first, self.settings):
            return read
        _refuse_export(first.values.keys(), source)
        if is_answer_file(first) and not columns.layout(first).ours.keys() & {"input", "output"}:
            return lambda: answer_records(read(), locator)
        return read


def _judgment_format(first: Record) -> Format | None:
    return next((each for each in _JUDGMENT_FORMATS if each.marks <= first.values.keys()), None)


def _of_file(variants: Sequence[Variant], locator: str) -> list[Variant]:
    """A file that names no variant gives its own name to the one that it holds."""
    path = Path(locator)
    aliases = name_of(path.name), name_of(path.stem)
    return [
        replace(variant, identity=f"{path.resolve()}#{variant.name}")
        if variant.name
        else replace(variant, name=name_of(locator), identity=str(path.resolve()), aliases=aliases)
        for variant in variants
    ]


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
