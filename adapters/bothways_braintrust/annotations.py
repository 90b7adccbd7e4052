"""The smallest merges that make a trace hold a score. A trace that already holds it needs none."""

from collections.abc import Iterator, Sequence

from bothways.platforms.adapter import RowScore
from bothways_braintrust.spans import Span
from bothways_braintrust.table import Event


def native_scores(prefix: str, win: float | None, flip: int | None) -> dict[str, float | None]:
    """Braintrust counts a rise as an improvement, so a flip is scored as its opposite."""
    return {f"{prefix}_win": win, f"{prefix}_no_flip": None if flip is None else 1 - flip}


def merges(prefix: str, row: RowScore, root: Span, scored: Sequence[Span]) -> Iterator[Event]:
    """`scored` are child spans on which the in-process scorer left scores of the same names."""
    wanted = native_scores(prefix, row.win, row.flip)
    for span in scored:
        # A trace's score is the mean over its spans, so an outdated one would mix with the new.
        if outdated := {name: None for name in wanted if span.score(name) not in (None, wanted[name])}:
            yield _event(span, {"scores": outdated})
    changes = [
        _scores(wanted, root, scored),
        _metric(f"{prefix}_flip", row.flip, root),
        _tag(f"{prefix}_flip", bool(row.flip), root),
        _note(prefix, row, root),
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


def _metric(name: str, value: int | None, root: Span) -> Event:
    if root.metrics.get(name) == value:
        return {}
    if value is not None:
        return {"metrics": {name: value}}
    # A metric cannot be null. Replacing them all is the only way to drop one.
    others = {key: metric for key, metric in root.metrics.items() if key != name and metric is not None}
    return {"metrics": others, "_merge_paths": [["metrics"]]}


def _tag(tag: str, wanted: bool, root: Span) -> Event:
    if (tag in root.tags) == wanted:
        return {}
    # The user's tags go along, which is right whether the server joins lists or replaces them.
    return {"tags": [*root.tags, tag]} if wanted else {"_array_delete": [{"path": ["tags"], "delete": [tag]}]}


def _note(key: str, row: RowScore, root: Span) -> Event:
    """In metadata, since a Braintrust comment cannot be replaced and each push would add one."""
    note = {"outcome": row.outcome, "comment": row.comment} if row.outcome else None
    if root.metadata.get(key) == note:
        return {}
    return {"metadata": {key: note}, "_merge_paths": [["metadata", key]]}
