"""The smallest merges that make a trace hold its scores. A trace that already holds them needs none."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bothways.platforms.adapter import RowScore
from bothways_braintrust.spans import Span
from bothways_braintrust.table import Event

UNSCORED = RowScore(candidate=None)
# In a criterion's metadata, this key holds the prefix of its comparison. A later push finds it by that.
CRITERION_OF = "criterion_of"


def native_scores(prefix: str, row: RowScore) -> dict[str, float | None]:
    """Braintrust counts a rise as an improvement, so a flip is scored as its opposite."""
    return {f"{prefix}_win": row.win, f"{prefix}_no_flip": None if row.flip is None else 1 - row.flip}


def is_scored(row: RowScore) -> bool:
    return row.outcome is not None or row.win is not None


def note_of(row: RowScore) -> dict[str, Any]:
    return {"outcome": row.outcome or ("unanswered" if is_scored(row) else None), "comment": row.comment}


def criteria_in(metadata: Mapping[str, Any], base: str) -> list[str]:
    """The prefixes of the criteria that an earlier push of this comparison wrote."""
    return [
        key for key, held in metadata.items() if isinstance(held, dict) and held.get(CRITERION_OF) == base
    ]


def merges(base: str, rows: Mapping[str, RowScore], root: Span, scored: Sequence[Span]) -> Iterator[Event]:
    """`rows` are by prefix. `scored` are child spans on which the in-process scorer left this comparison's scores."""
    rows = dict.fromkeys(criteria_in(root.metadata, base), UNSCORED) | dict(rows)
    wanted = {
        name: value for prefix, row in rows.items() for name, value in native_scores(prefix, row).items()
    }
    for span in scored:
        # A trace's score is the mean over its spans, so an outdated one would mix with the new.
        ours = [n for n in span.scores if n in wanted or span.span_attributes.get("name") == base]
        if outdated := {name: None for name in ours if span.score(name) not in (None, wanted.get(name))}:
            yield _event(span, {"scores": outdated})
    flips = {f"{prefix}_flip": row.flip for prefix, row in rows.items()}
    changes = [
        _scores(wanted, root, scored),
        _metrics(flips, root),
        _tags(flips, root),
        _notes(base, rows, root),
    ]
    if any(changes):
        yield _event(root, *changes)


def _event(span: Span, *changes: Event) -> Event:
    event: Event = {"id": span.id, "span_id": span.span_id, "root_span_id": span.root_span_id}
    paths = [path for change in changes for path in change.get("_merge_paths", [])]
    for change in changes:
        event |= change
    return event | {"_merge_paths": paths} if paths else event


def _scores(wanted: dict[str, float | None], root: Span, scored: Sequence[Span]) -> Event:
    """Each score is billed, so only those that differ are sent. Null is Braintrust's "no score"."""
    changed = {
        name: value
        for name, value in wanted.items()
        if root.score(name) != value
        and (root.score(name) is not None or all(span.score(name) != value for span in scored))
    }
    return {"scores": changed} if changed else {}


def _metrics(flips: Mapping[str, float | None], root: Span) -> Event:
    changed = {name: flip for name, flip in flips.items() if root.metrics.get(name) != flip}
    if None not in changed.values():
        return {"metrics": changed} if changed else {}
    # A metric cannot be null. Replacing them all is the only way to drop one.
    kept = {name: value for name, value in (root.metrics | changed).items() if value is not None}
    return {"metrics": kept, "_merge_paths": [["metrics"]]}


def _tags(flips: Mapping[str, float | None], root: Span) -> Event:
    added = [tag for tag, flip in flips.items() if flip and tag not in root.tags]
    removed = [tag for tag, flip in flips.items() if not flip and tag in root.tags]
    # The user's tags go along, which is right whether the server joins lists or replaces them.
    event: Event = {"tags": [*(tag for tag in root.tags if tag not in removed), *added]} if added else {}
    return event | {"_array_delete": [{"path": ["tags"], "delete": removed}]} if removed else event


def _notes(base: str, rows: Mapping[str, RowScore], root: Span) -> Event:
    """In metadata, since a Braintrust comment cannot be replaced and each push would add one."""
    notes = {
        prefix: note_of(row) | ({} if prefix == base else {CRITERION_OF: base}) if is_scored(row) else None
        for prefix, row in rows.items()
    }
    changed = {prefix: note for prefix, note in notes.items() if root.metadata.get(prefix) != note}
    return {"metadata": changed, "_merge_paths": [["metadata", key] for key in changed]} if changed else {}
