"""Turns a run into neutral scores, and hands them to the candidate's adapter."""

from collections.abc import Iterator, Mapping

from bothways.errors import InputError, ServiceError
from bothways.judges.base import Reply
from bothways.judges.parse import reasons
from bothways.platforms.adapter import Push, Receipt, RowScore
from bothways.report.view import RunView
from bothways.resolve.outcomes import JudgedPair
from bothways.runs.scope import finished
from bothways.runs.sources import adapter_for
from bothways.settings import Settings
from bothways.store.records import StoredVariant
from bothways.terms import FLIPS, ORDERS, Order, Policy

_REASON_CHARACTERS = 1500
_SHOWN = {"baseline_first": "Baseline in slot A", "candidate_first": "Candidate in slot A"}


def refuse_unpushable(candidate: StoredVariant) -> None:
    if candidate.unpushable:
        raise InputError(
            f"Scores cannot be pushed to {candidate.source}: {candidate.unpushable.rstrip('.')}. Leave out --push."
        )


def push(view: RunView, settings: Settings, *, dry_run: bool = False) -> Receipt:
    plan, _ = finished(view.run)
    refuse_unpushable(plan.candidate)
    same_platform = plan.baseline.platform == plan.candidate.platform
    request = Push(
        report=view.report,
        candidate=plan.candidate.ref,
        baseline=plan.baseline.ref if same_platform else None,
        rows=list(_rows(view, same_platform)),
        prefix=settings.score_prefix if settings.name else plan.prefix,
        dry_run=dry_run,
        out=settings.out,
    )
    again = f"`bothways push {view.run.id}` finishes it, with no judge call."
    try:
        receipt = adapter_for(plan.candidate.platform, settings).push(request)
    except ServiceError as error:
        raise ServiceError(f"The push failed: {str(error).rstrip('.')}. {again}") from None
    if receipt.pending and not dry_run:
        state = f"The push is incomplete: {receipt.confirmed:,} confirmed, {receipt.pending:,} pending."
        raise ServiceError(" ".join([state, *receipt.lines, again]))
    return receipt


def row_score(pair: JudgedPair, replies: Mapping[Order, Reply], policy: Policy) -> RowScore:
    if pair.identical:
        return RowScore(
            candidate=None,
            win=pair.score(policy),
            outcome="tie",
            comment="Outcome: tie. The outputs are identical.",
        )
    parts = [f"Outcome: {pair.outcome}."]
    for order in ORDERS:
        why = reasons(replies[order].text).strip()
        if why == replies[order].verdict:
            why = ""
        if len(why) > _REASON_CHARACTERS:
            why = f"{why[:_REASON_CHARACTERS]} [cut; the report has the rest]"
        parts.append(f"{_SHOWN[order]}: verdict {replies[order].verdict}. {why}".strip())
    flip = int(pair.outcome in FLIPS)
    return RowScore(
        candidate=None, win=pair.score(policy), flip=flip, outcome=pair.outcome, comment="\n\n".join(parts)
    )


def _rows(view: RunView, same_platform: bool) -> Iterator[RowScore]:
    counted = {pair.position for pair in view.pairs}
    for pair in view.every_pair:
        if pair.position in counted:
            row = row_score(pair, view.replies(pair), view.report.rules.policy)
        else:
            row = RowScore(candidate=None)
        texts = view.texts(pair)
        row.candidate, row.baseline = texts.candidate_ref, texts.baseline_ref if same_platform else None
        yield row
    for skipped in view.skipped():
        if skipped.side == "candidate":
            yield RowScore(candidate=skipped.ref)
        elif same_platform:
            yield RowScore(candidate=None, baseline=skipped.ref)
