"""Reads the rows as they are now, merges what differs, and reads them again.

Nothing is remembered between pushes, so any machine can repeat, finish or replace one.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bothways.errors import InputError
from bothways.platforms.adapter import Push, Receipt, RowScore
from bothways_braintrust import btql, catalog
from bothways_braintrust.annotations import (
    CRITERION_OF,
    UNSCORED,
    criteria_in,
    is_scored,
    merges,
    native_scores,
)
from bothways_braintrust.spans import Span, by_trace
from bothways_braintrust.table import Event, Table

_COLUMNS = (
    *("span_id", "root_span_id", "span_parents", "span_attributes", "input", "output"),
    *("scores", "metrics", "metadata", "tags"),
)
# Seconds before each read that confirms a write. A busy plane may show it late.
_READ_BACK_PAUSES = (0, 1, 3)
# A PATCH can neither remove a key nor set it to null, so a missing figure must overwrite the last one.
_NO_FIGURE = "none"


@dataclass
class _Plan:
    events: list[Event] = field(default_factory=list)
    # Scored rows that already hold their scores.
    settled: int = 0
    # Rows that need a merge, scored or not.
    unsettled: int = 0
    # Scored rows that were deleted, or run again, after the pull.
    gone: int = 0


def push_scores(table: Table, pushes: Sequence[Push]) -> Receipt:
    """One candidate's pushes, one for each criterion, in one pass over its rows."""
    dry_run = pushes[0].dry_run
    plan = _plan(table, pushes)
    metadata = _metadata(table)
    lines = [
        _sent_line(plan, dry_run=dry_run),
        *_gone_lines(plan, table, pushes),
        *_replaced_lines(metadata, pushes[0]),
    ]
    if dry_run:
        return Receipt(lines=lines, url=table.address.url)
    if plan.events:
        table.merge(plan.events)
        plan = _read_back(table, pushes)
    pending = plan.unsettled
    if not pending and table.address.kind == "experiment" and not _summarise(table, pushes):
        pending = 1
        lines.append("The experiment's metadata does not show the figures yet.")
    return Receipt(confirmed=plan.settled, pending=pending, lines=lines, url=table.address.url)


def _by_row(pushes: Sequence[Push]) -> dict[str, dict[str, RowScore]]:
    """Each row's scores, by its id and their prefix."""
    rows: dict[str, dict[str, RowScore]] = {}
    for push in pushes:
        for row in (row for row in push.rows if row.candidate):
            rows.setdefault(row.candidate["id"], {})[push.prefix] = row
    return rows


def _any_scored(scores: dict[str, RowScore]) -> bool:
    return any(map(is_scored, scores.values()))


def _plan(table: Table, pushes: Sequence[Push]) -> _Plan:
    rows, spans = _by_row(pushes), _read(table, pushes)
    scored = by_trace(span for span in spans if not span.is_root)
    nothing = dict.fromkeys((push.prefix for push in pushes), UNSCORED)
    plan = _Plan(gone=sum(map(_any_scored, rows.values())))
    for root in (span for span in spans if span.is_root):
        scores = rows.get(root.id, {})
        if scores and next(iter(scores.values())).candidate["digest"] != root.digest:
            scores = {}
        events = list(
            merges(pushes[0].base_prefix, nothing | scores, root, scored.get(root.root_span_id, []))
        )
        plan.events += events
        plan.unsettled += bool(events)
        plan.settled += _any_scored(scores) and not events
        plan.gone -= _any_scored(scores)
    return plan


def _read(table: Table, pushes: Sequence[Push]) -> list[Span]:
    """All of an experiment, since a row outside this run may hold an old score. Of logs, only the run's."""
    names = (name for push in pushes for name in native_scores(push.prefix, UNSCORED))
    where = btql.any_of(btql.IS_ROOT, *map(btql.has_score, names))
    if table.address.kind == "experiment":
        return table.read(_COLUMNS, where)
    traces = {row.candidate["trace"] for row in pushes[0].rows if row.candidate}
    return table.read_traces(sorted(traces), _COLUMNS, where)


def _read_back(table: Table, pushes: Sequence[Push]) -> _Plan:
    """Never writes again: a score that is only late would be billed twice."""
    for pause in _READ_BACK_PAUSES:
        time.sleep(pause)
        if not (plan := _plan(table, pushes)).events:
            break
    return plan


def _sent_line(plan: _Plan, *, dry_run: bool) -> str:
    billed = sum(value is not None for event in plan.events for value in event.get("scores", {}).values())
    return (
        f"{'Would send' if dry_run else 'Sent'} {billed:,} billable scores, changing "
        f"{plan.unsettled:,} rows; {plan.settled:,} were up to date."
    )


def _gone_lines(plan: _Plan, table: Table, pushes: Sequence[Push]) -> list[str]:
    if not plan.gone:
        return []
    cause = f"{plan.gone:,} judged rows of {table.address.url} were deleted or changed after the pull"
    if plan.gone == sum(map(_any_scored, _by_row(pushes).values())):
        raise InputError(f"All {cause}. Run the comparison again.")
    return [f"{cause}. They get no score, so Braintrust's averages differ from the report's."]


def _replaced_lines(metadata: dict[str, Any], push: Push) -> list[str]:
    held = metadata.get(push.base_prefix)
    earlier = held.get("baseline") if isinstance(held, dict) else None
    if earlier in (None, push.baseline_name):
        return []
    verb = "would replace" if push.dry_run else "replace"
    return [f"The scores {verb} those against {earlier!r}. To keep both, use --name."]


def _metadata(table: Table) -> dict[str, Any]:
    if table.address.kind != "experiment":
        return {}
    return catalog.by_id(table.account, "experiment", table.address.id).metadata or {}


def _summarise(table: Table, pushes: Sequence[Push]) -> bool:
    """Puts the figures in the experiment's metadata, and says whether it holds them."""
    metadata = _metadata(table)
    wanted: dict[str, Any] = dict.fromkeys(criteria_in(metadata, pushes[0].base_prefix), _NO_FIGURE)
    wanted |= {push.prefix: _summary(push, metadata.get(push.prefix)) for push in pushes}
    if wanted.items() <= metadata.items():
        return True
    # The user's keys go along, so that they survive even where the documented deep merge does not hold.
    body = {"metadata": metadata | wanted}
    table.account.request(catalog.Entry, "PATCH", f"/v1/experiment/{table.address.id}", body)
    return wanted.items() <= _metadata(table).items()


def _summary(push: Push, held: object) -> dict[str, object]:
    report = push.report
    counts = ("cases", "pairs", "identical", "wins", "losses", "ties", "unresolved", "excluded")
    figures = {
        name: _NO_FIGURE if value is None else value
        for name, value in push.figures.items()
        # The gate's own win rate is rarely given, and would be noise as "none".
        if value is not None or not name.startswith("gate_")
    }
    return {
        **dict.fromkeys(held if isinstance(held, dict) else (), _NO_FIGURE),
        **figures,
        **{name: getattr(report, name) for name in counts},
        "decision": push.decision,
        "baseline": push.baseline_name,
        "judge": report.judge.name,
        **({CRITERION_OF: push.base_prefix} if push.criterion else {}),
    }
