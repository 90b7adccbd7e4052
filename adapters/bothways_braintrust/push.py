"""Reads the rows as they are now, merges what differs, and reads them again.

Nothing is remembered between pushes, so any machine can repeat, finish or replace one.
"""

import time
from dataclasses import dataclass, field
from typing import Any

from bothways.errors import InputError
from bothways.platforms.adapter import Push, Receipt, RowScore
from bothways_braintrust import btql, catalog
from bothways_braintrust.annotations import merges, native_scores
from bothways_braintrust.spans import Span, by_trace
from bothways_braintrust.table import Event, Table

_COLUMNS = (
    *("span_id", "root_span_id", "span_parents", "input", "output"),
    *("scores", "metrics", "metadata", "tags"),
)
_UNSCORED = RowScore(candidate=None)
# Seconds before each read that confirms a write. A busy plane may show it late.
_READ_BACK_PAUSES = (0, 1, 3)
# A PATCH can neither remove a key nor set it to null, so a missing figure must overwrite the last one.
_NO_FIGURE = "none"


@dataclass
class _Plan:
    events: list[Event] = field(default_factory=list)
    # Rows with an outcome that already hold it.
    settled: int = 0
    # Rows that need a merge, with an outcome or without.
    unsettled: int = 0
    # Rows with an outcome that were deleted, or run again, after the pull.
    gone: int = 0


def push_scores(table: Table, push: Push) -> Receipt:
    plan = _plan(table, push)
    lines = [_written(plan, push), *_gone(plan, table, push)]
    if push.dry_run:
        return Receipt(lines=lines, url=table.address.url)
    if plan.events:
        table.merge(plan.events)
        plan = _read_back(table, push)
    pending = plan.unsettled
    if not pending and table.address.kind == "experiment" and not _summarise(table, push):
        pending = 1
        lines.append("The experiment's metadata does not show the figures yet.")
    return Receipt(confirmed=plan.settled, pending=pending, lines=lines, url=table.address.url)


def _plan(table: Table, push: Push) -> _Plan:
    rows = {row.candidate["id"]: row for row in push.rows if row.candidate}
    spans = _read(table, push.prefix, list(rows.values()))
    scored = by_trace(span for span in spans if not span.is_root)
    plan = _Plan(gone=sum(row.outcome is not None for row in rows.values()))
    for root in (span for span in spans if span.is_root):
        row = rows.get(root.id, _UNSCORED)
        if row.outcome and row.candidate["digest"] != root.digest:
            row = _UNSCORED
        events = list(merges(push.prefix, row, root, scored.get(root.root_span_id, [])))
        plan.events += events
        plan.unsettled += bool(events)
        plan.settled += bool(row.outcome and not events)
        plan.gone -= bool(row.outcome)
    return plan


def _read(table: Table, prefix: str, rows: list[RowScore]) -> list[Span]:
    """All of an experiment, since a row outside this run may hold an old score. Of logs, only the run's."""
    where = btql.any_of(btql.IS_ROOT, *map(btql.has_score, native_scores(prefix, None, None)))
    if table.address.kind == "experiment":
        return table.read(_COLUMNS, where)
    return table.read_traces(sorted({row.candidate["trace"] for row in rows}), _COLUMNS, where)


def _read_back(table: Table, push: Push) -> _Plan:
    """Never writes again: a score that is only late would be billed twice."""
    for pause in _READ_BACK_PAUSES:
        time.sleep(pause)
        if not (plan := _plan(table, push)).events:
            break
    return plan


def _written(plan: _Plan, push: Push) -> str:
    billed = sum(value is not None for event in plan.events for value in event.get("scores", {}).values())
    return (
        f"{'Would send' if push.dry_run else 'Sent'} {billed:,} billable scores, changing "
        f"{plan.unsettled:,} rows; {plan.settled:,} were up to date."
    )


def _gone(plan: _Plan, table: Table, push: Push) -> list[str]:
    if not plan.gone:
        return []
    cause = f"{plan.gone:,} judged rows of {table.address.url} were deleted or changed after the pull"
    if plan.gone == sum(bool(row.candidate and row.outcome) for row in push.rows):
        raise InputError(f"All {cause}. Run the comparison again.")
    return [f"{cause}. They get no score, so Braintrust's averages differ from the report's."]


def _summarise(table: Table, push: Push) -> bool:
    """Puts the figures in the experiment's metadata, and says whether it holds them."""
    account, experiment_id = table.account, table.address.id
    summary = _summary(push)

    def current() -> dict[str, Any]:
        return catalog.by_id(account, "experiment", experiment_id).metadata or {}

    def holds(metadata: dict[str, Any]) -> bool:
        return isinstance(held := metadata.get(push.prefix), dict) and summary.items() <= held.items()

    if holds(metadata := current()):
        return True
    # The user's keys go along, so that they survive even where the documented deep merge does not hold.
    body = {"metadata": metadata | {push.prefix: summary}}
    account.request(catalog.Entry, "PATCH", f"/v1/experiment/{experiment_id}", body)
    return holds(current())


def _summary(push: Push) -> dict[str, object]:
    report = push.report
    counts = ("cases", "pairs", "identical", "wins", "losses", "ties", "unresolved", "excluded")
    return {
        **{name: _NO_FIGURE if value is None else value for name, value in push.figures.items()},
        **{name: getattr(report, name) for name in counts},
        "decision": report.gate.decision,
        "baseline": report.baseline.name,
        "judge": report.judge.name,
    }
