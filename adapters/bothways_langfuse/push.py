"""Writes a command's scores, and reads them back until Langfuse holds exactly those."""

import asyncio
from collections.abc import Sequence
from typing import Any

from bothways.errors import InputError
from bothways.platforms.adapter import PlannedPush, Push, Receipt
from bothways_langfuse.api import Api
from bothways_langfuse.plan import Plan, Value, Wanted, is_retired, note_in, plan
from bothways_langfuse.scores import Target, target_of
from bothways_langfuse.shapes import RowRef, VariantRef
from bothways_langfuse.stored import Comparison, score_names
from bothways_langfuse.writes import Sender


async def push_scores(api: Api, groups: Sequence[Sequence[Push]]) -> list[Receipt]:
    """Each group is one candidate's pushes. All share one wait, and one limit on deletions."""
    writers = [_Writer(api, group) for group in groups]
    for writer in writers:
        await writer.look()
    _refuse_deletions(api, sum(writer.plan.deletions for writer in writers))
    if not groups[0][0].dry_run:
        await _settle(api, writers)
    return [writer.receipt() for writer in writers]


async def _settle(api: Api, writers: list["_Writer"]) -> None:
    """Looks twice even if all seems right, since a push that died may have left writes in the queue."""
    for writer in writers:
        await writer.advance()
    for pause in api.options.pauses():
        await asyncio.sleep(pause)
        for writer in writers:
            await writer.look()
        if not (writers := [writer for writer in writers if writer.has_work]):
            return
        for writer in writers:
            await writer.advance()


async def check_push(api: Api, planned: PlannedPush) -> None:
    """Refuses, before any judging, a push that would delete too many scores whatever the verdicts are."""
    candidate = _of_this_project(api, planned.candidate)
    whole = Target(experiment=candidate.experiment)
    comparison = Comparison(api, planned.base_prefix, planned.criteria, [whole])
    if candidate.experiment and not await comparison.stored():
        # Nothing was pushed before, and reading the rows would take a request for each hundred.
        return
    wanted = {}
    for row in (row for row in planned.rows if row.candidate):
        target, want = _row(row.candidate)
        endings = [ending for ending, expected in (("win", row.win), ("flip", row.flip)) if expected]
        want.scores = dict.fromkeys(score_names(planned.base_prefix, planned.criteria, endings), Value(0, ""))
        wanted[target] = want
    # The experiment's scores list the deletions that are already queued.
    comparison.targets = [whole, *wanted]
    stored = await comparison.stored()
    _refuse_deletions(api, plan(wanted, stored).deletions)
    judged = {target for target, want in wanted.items() if want.scores}
    in_full = [score for score in stored if target_of(score) in judged and note_in(score, "rows") != "some"]
    if planned.partial and judged <= set(map(target_of, in_full)):
        _refuse_deletions(api, len(in_full), "after an early stop would have to delete up to")


def _refuse_deletions(api: Api, count: int, claim: str = "would have to delete") -> None:
    if count > api.options.max_deletions:
        raise InputError(
            f"A push {claim} {count:,} scores that an earlier comparison left in Langfuse, where a default "
            "server deletes one score every two minutes. Nothing was written. Give this comparison score "
            "names of its own with --name NAME, or raise max_deletions under [platforms.langfuse]."
        )


def _of_this_project(api: Api, ref: Any) -> VariantRef:
    candidate = VariantRef.model_validate(ref)
    if candidate.project != api.project:
        raise InputError(
            f"This run was pulled from the Langfuse project {candidate.project}, but the keys are those of "
            f"{api.project}. Set the keys of the first, and push again."
        )
    return candidate


def _row(ref: Any) -> tuple[Target, Wanted]:
    row = RowRef.model_validate(ref)
    # The server strips this prefix from a score's environment, which would add an environment to the project.
    environment = None if (row.environment or "").startswith("langfuse") else row.environment
    want = Wanted(time=row.time, environment=environment, superseded=row.superseded)
    return Target(row.trace, row.observation), want


def _wanted(pushes: Sequence[Push], candidate: VariantRef) -> dict[Target, Wanted]:
    wanted: dict[Target, Wanted] = {}
    for push in pushes:
        for row in (row for row in push.rows if row.candidate):
            values = {name: Value(value, row.comment) for name, value in row.values(push.prefix).items()}
            wanted.setdefault(*_row(row.candidate)).scores.update(values)
    if not (candidate.experiment and candidate.time):
        return wanted
    environment = next((want.environment for want in wanted.values() if want.environment), None)
    figures = {
        name: Value(value, f"Against {push.baseline_name}, on {push.report.cases} cases.")
        for push in pushes
        for name, value in push.experiment_values.items()
    }
    whole = Wanted(scores=figures, time=candidate.time, environment=environment)
    # The experiment comes first, since the first confirmed score is the one that lists the deletions.
    return {Target(experiment=candidate.experiment): whole} | wanted


class _Writer:
    """One candidate's scores."""

    plan: Plan

    def __init__(self, api: Api, pushes: Sequence[Push]) -> None:
        self._first = first = pushes[0]
        self._api = api
        self._candidate = _of_this_project(api, first.candidate)
        self._wanted = _wanted(pushes, self._candidate)
        criteria = [push.criterion for push in pushes if push.criterion]
        self._comparison = Comparison(
            api, first.base_prefix, criteria, list(self._wanted), list(first.figures)
        )
        self._sender = Sender(api)
        self._other_baselines: set[str] = set()

    async def look(self) -> None:
        stored = await self._comparison.stored()
        baseline = self._first.baseline_name
        # A run that might have stopped early, and did not, must not keep its own repeat from starting.
        may_stop = getattr(self._api.settings, "early_stop", False)
        notes = {**self._comparison.notes(stored, baseline), "rows": "some" if may_stop else "all"}
        self.plan = plan(self._wanted, stored, notes, self._sender.deletions)
        earlier = (score for score in stored if not is_retired(score))
        self._other_baselines |= {note_in(score, "baseline") for score in earlier} - {"", baseline}

    @property
    def has_work(self) -> bool:
        can_delete = bool(self.plan.deletable) and not self._sender.out_of_deletions
        return bool(self.plan.writes or self.plan.marks) or can_delete

    async def advance(self) -> None:
        await self._sender.write([*self.plan.writes, *self.plan.marks])
        await self._sender.delete(self.plan.deletable)

    def receipt(self) -> Receipt:
        todo, dry_run = self.plan, self._first.dry_run
        lines = [self._preview()] if dry_run else self._outcome()
        if self._other_baselines:
            lines.append(
                f"The scores {'would replace' if dry_run else 'replace'} those against "
                f"{', '.join(map(repr, sorted(self._other_baselines)))}. To keep both, use --name."
            )
        if not self._candidate.experiment:
            lines.append("Traces belong to no experiment, so the aggregate figures are in the report only.")
        pending = 0 if dry_run else len(todo.writes) + len(todo.marks) + todo.misleading
        return Receipt(
            confirmed=0 if dry_run else todo.confirmed, pending=pending, lines=lines, url=self._link()
        )

    def _preview(self) -> str:
        todo = self.plan
        replaced = sum(write.over is not None for write in todo.writes)
        return (
            f"Would write {len(todo.writes) - replaced} new scores to Langfuse, replace {replaced} and "
            f"delete {todo.deletions}; {todo.confirmed} are already right."
        )

    def _outcome(self) -> list[str]:
        todo, sender = self.plan, self._sender
        lines = [f"Langfuse confirmed {todo.confirmed} of {todo.confirmed + len(todo.writes)} scores."]
        named = [sender.refusals[w.body["id"]] for w in todo.writes if w.body["id"] in sender.refusals]
        if refused := [*named, *sender.unnamed_refusals][: len(todo.writes)]:
            lines.append(f"It refused {len(refused)}, the first with: {refused[0]}.")
        if unseen := len(todo.writes) - len(refused):
            lines.append(f"It accepted {unseen} that it does not show after {self._api.options.wait:g} s.")
        if stale := todo.deletions + len(todo.queued):
            harmless = "" if todo.misleading or todo.marks else " They change no average."
            lines.append(
                f"{stale} stale scores remain; Langfuse has queued the deletion of {len(todo.queued)}.{harmless}"
            )
        if sender.out_of_deletions:
            lines.append("The limit on score deletions is used up; on Cloud it resets after a day.")
        return lines

    def _link(self) -> str:
        api, candidate = self._api, self._candidate
        if not candidate.experiment:
            return api.link("traces")
        baseline = VariantRef.model_validate(self._first.baseline) if self._first.baseline else None
        ids = [side.experiment for side in (baseline, candidate) if side and side.experiment]
        if candidate.dataset:
            return api.link("datasets", candidate.dataset, "compare", query=[("runs", each) for each in ids])
        return api.link("experiments", "results", query=list(zip(("baseline", "c"), ids, strict=False)))
