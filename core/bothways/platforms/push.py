"""Turns a run into neutral scores, and hands them to the candidate's adapter."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bothways.errors import InputError, ServiceError
from bothways.judges.base import Reply
from bothways.judges.parse import reasons
from bothways.model import FLIPS, ORDERS, OVERALL, Order, Policy
from bothways.pairs.settings import SourceSettings
from bothways.platforms.adapter import Push, Receipt, RowScore
from bothways.platforms.score_names import refuse_taken_names
from bothways.platforms.settings import PushSettings
from bothways.platforms.sources import adapter_for
from bothways.report.model import Report
from bothways.report.view import RunView
from bothways.report.wording import excerpt
from bothways.resolve.outcomes import JudgedPair
from bothways.store.records import Plan, StoredVariant, finished

_REASON_CHARACTERS = 1500
_SHOWN = {"baseline_first": "Baseline in slot A", "candidate_first": "Candidate in slot A"}


def refuse_unpushable(candidate: StoredVariant) -> None:
    if candidate.unpushable:
        raise InputError(
            f"Scores cannot be pushed to {candidate.source}: {candidate.unpushable.rstrip('.')}. Leave out --push."
        )


def push(views: Sequence[RunView], settings: PushSettings, *, dry_run: bool = False) -> list[Receipt]:
    """Each platform gets all of a command's candidates at once, since some must write them together."""
    by_platform: defaultdict[str, list[Push]] = defaultdict(list)
    for view in views:
        plan, _ = finished(view.run)
        refuse_unpushable(plan.candidate)
        prefix = settings.score_prefix if settings.name else plan.prefix
        refuse_taken_names(view.store, view.run, prefix)
        by_platform[plan.candidate.platform].extend(
            _request(each, plan, prefix, settings, dry_run) for each in (view, *view.criteria.values())
        )
    commands = " and ".join(f"`bothways push {view.run.id}`" for view in views)
    again = f"{commands} {'finishes' if len(views) == 1 else 'finish'} it, with no judge call."
    return deliver(by_platform, settings, again)


def deliver(by_platform: Mapping[str, Sequence[Push]], settings: SourceSettings, again: str) -> list[Receipt]:
    """`again` is the sentence that says how to finish a push that failed."""
    dry_run = any(request.dry_run for requests in by_platform.values() for request in requests)
    try:
        receipts = [
            receipt
            for platform, requests in by_platform.items()
            for receipt in adapter_for(platform, settings).push_all(requests)
        ]
    except ServiceError as error:
        raise ServiceError(f"The push failed: {str(error).rstrip('.')}. {again}") from None
    if not dry_run and (pending := sum(receipt.pending for receipt in receipts)):
        confirmed = sum(receipt.confirmed for receipt in receipts)
        state = f"The push is incomplete: {confirmed:,} confirmed, {pending:,} pending."
        raise ServiceError(" ".join([state, *(line for each in receipts for line in each.lines), again]))
    return receipts


def row_score(
    pair: JudgedPair,
    replies: Mapping[Order, Reply],
    policy: Policy,
    baseline: str = "",
    criterion: str = OVERALL,
) -> RowScore:
    """`baseline` is the baseline's name, where it is known."""
    against = f" Baseline: {baseline}." if baseline else ""
    if pair.identical:
        comment = f"Outcome: tie.{against} The outputs are identical."
        return RowScore(candidate=None, win=pair.score(policy), outcome="tie", comment=comment)
    parts = [f"Outcome: {pair.outcome}.{against}"]
    for order in ORDERS:
        why = reasons(replies[order].text, criterion)
        if why == pair.verdict(order):
            why = ""
        if len(why) > _REASON_CHARACTERS:
            why = f"{why[:_REASON_CHARACTERS]} [cut; the report has the rest]"
        parts.append(f"{_SHOWN[order]}: verdict {pair.verdict(order)}. {why}".strip())
    flip = int(pair.outcome in FLIPS)
    return RowScore(
        candidate=None, win=pair.score(policy), flip=flip, outcome=pair.outcome, comment="\n\n".join(parts)
    )


def _request(view: RunView, plan: Plan, prefix: str, settings: PushSettings, dry_run: bool) -> Push:
    same_platform = plan.baseline.platform == plan.candidate.platform
    request = Push(
        report=view.report,
        candidate=plan.candidate.ref,
        baseline=plan.baseline.ref if same_platform else None,
        rows=[*_judged_rows(view, same_platform), *_skipped_rows(view, same_platform)],
        prefix=f"{prefix}_{view.criterion}" if view.criterion else prefix,
        criterion=view.criterion,
        dry_run=dry_run,
        out=settings.out,
    )
    request.figures = {**request.figures, **_deciding_figures(view.report)}
    return request


def _deciding_figures(report: Report) -> dict[str, float | None]:
    """The gate's own win rate, where the plain one would suggest another decision. None clears an older one."""
    names = ("gate_win_rate", "gate_win_rate_low", "gate_win_rate_high")
    reading, line = report.gate.reading, report.rules.line
    if not reading or reading.result == "skipped" or line is None:
        return dict.fromkeys(names)
    low, high = report.win_rate_interval or (0, 1)
    suggested = "pass" if low >= line else "fail" if high < line else "undecided"
    if suggested == reading.result or reading.win_rate_interval == report.win_rate_interval:
        return dict.fromkeys(names)
    return dict(zip(names, (reading.win_rate, *(reading.win_rate_interval or ())), strict=True))


def _baseline_name(report: Report) -> str:
    name = excerpt(report.baseline.name, 80)
    return (
        f"{name} ({excerpt(report.baseline.source)})"
        if report.baseline.name == report.candidate.name
        else name
    )


def _judged_rows(view: RunView, same_platform: bool) -> Iterator[RowScore]:
    policy, baseline = view.report.rules.policy, _baseline_name(view.report)
    # The plain scores follow the first criterion.
    criterion = view.criterion or next(iter(view.criteria), OVERALL)
    for entry in view.entries():
        row = RowScore(candidate=None)
        if entry.standing:
            row = row_score(entry.judged, entry.replies, policy, baseline, criterion)
        row.candidate = entry.texts.candidate_ref
        row.baseline = entry.texts.baseline_ref if same_platform else None
        yield row


def _skipped_rows(view: RunView, same_platform: bool) -> Iterator[RowScore]:
    """An unanswered case scores 0, on the candidate's failed row if it has one."""
    skipped = list(view.skipped())
    # A run stored by version 0.1.0 marks the loss on the baseline's row, even where the candidate has one.
    marked_on_baseline = Counter(
        each.case for each in skipped if each.reason == "no_counterpart" and view.is_loss(each)
    )
    comment = f"Outcome: unanswered. Baseline: {_baseline_name(view.report)}. No answer counts as a loss."
    for each in skipped:
        lost = view.is_loss(each) and each.reason != "no_counterpart"
        if each.side == "candidate" and marked_on_baseline[each.case]:
            marked_on_baseline[each.case] -= 1
            lost = True
        row = RowScore(candidate=None, win=0.0, comment=comment) if lost else RowScore(candidate=None)
        if each.side == "candidate":
            row.candidate = each.ref
        elif same_platform:
            row.baseline = each.ref
        if each.side == "candidate" or same_platform or lost:
            yield row
