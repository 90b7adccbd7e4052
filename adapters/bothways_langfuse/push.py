"""Writes a run's scores, and reads them back until Langfuse holds exactly those."""

import asyncio
from collections.abc import Mapping, Sequence
from urllib.parse import quote
from uuid import uuid4

from bothways.errors import InputError, TransientError
from bothways.platforms.adapter import Push, Receipt, RowScore
from bothways_langfuse.api import Api, batches
from bothways_langfuse.plan import Plan, Wanted, Write, plan
from bothways_langfuse.scores import Target, scores_in, scores_where
from bothways_langfuse.shapes import RowRef, Score, Shape, VariantRef, parsed


class _Refusal(Shape):
    id: str
    status: int
    message: str | None = None


class _Ingested(Shape):
    errors: list[_Refusal]


async def push_scores(api: Api, push: Push) -> Receipt:
    candidate = VariantRef.model_validate(push.candidate)
    if candidate.project != api.project:
        raise InputError(
            f"This run was pulled from the Langfuse project {candidate.project}, but the keys are those of "
            f"{api.project}. Set the keys of the first, and push again."
        )
    writer = _Writer(api, push, _wanted(push, candidate))
    receipt = await (writer.preview() if push.dry_run else writer.settle())
    if not candidate.experiment:
        receipt.lines.append(
            "Traces belong to no experiment, so the aggregate figures are in the report only."
        )
    receipt.url = _comparison_link(api, candidate, push.baseline and VariantRef.model_validate(push.baseline))
    return receipt


def row_values(row: RowScore, prefix: str) -> dict[str, float]:
    values = {"win": row.win, "flip": row.flip}
    return {f"{prefix}_{name}": float(value) for name, value in values.items() if value is not None}


def experiment_values(push: Push) -> dict[str, float | str]:
    values = {**push.figures, "decision": push.report.gate.decision}
    return {f"{push.prefix}_{name}": value for name, value in values.items() if value is not None}


def _wanted(push: Push, candidate: VariantRef) -> dict[Target, Wanted]:
    rows = [(RowRef.model_validate(row.candidate), row) for row in push.rows if row.candidate]
    wanted = {
        Target(ref.trace, ref.observation): Wanted(
            values=row_values(row, push.prefix),
            comment=row.comment,
            time=ref.time,
            environment=ref.environment,
        )
        for ref, row in rows
    }
    if candidate.experiment and candidate.time:
        wanted[Target(experiment=candidate.experiment)] = Wanted(
            values=experiment_values(push),
            comment=f"Against {push.report.baseline.name}, on {push.report.cases} cases.",
            time=candidate.time,
            environment=next((ref.environment for ref, _ in rows if ref.environment), None),
        )
    return wanted


def _comparison_link(api: Api, candidate: VariantRef, baseline: VariantRef | None) -> str:
    if not candidate.experiment:
        return api.link("traces")
    ids = [side.experiment for side in (baseline, candidate) if side and side.experiment]
    if candidate.dataset:
        return api.link("datasets", candidate.dataset, "compare", query=[("runs", each) for each in ids])
    return api.link("experiments", "results", query=list(zip(("baseline", "c"), ids, strict=False)))


class _Writer:
    def __init__(self, api: Api, push: Push, wanted: Mapping[Target, Wanted]) -> None:
        self._api = api
        self._wanted = wanted
        names = [f"{push.prefix}_{name}" for name in ("win", "flip", "decision", *push.figures)]
        self._ours = {"name": ",".join(names), "source": "API"}
        self._sent: set[tuple[str, int | None]] = set()
        # A new score's id, by target and name: one that is slow to appear must not be created twice.
        self._created: dict[tuple[Target, str], str] = {}
        self._deleted: set[str] = set()
        self._refusals: dict[str, str] = {}
        self._deletion_refused = False

    async def preview(self) -> Receipt:
        todo = await self._compare()
        replaced = sum(write.over is not None for write in todo.writes)
        line = (
            f"Would write {len(todo.writes) - replaced} new scores to Langfuse, replace {replaced} and "
            f"delete {todo.stale}; {todo.confirmed} are already right."
        )
        return Receipt(lines=[line])

    async def settle(self) -> Receipt:
        """Looks twice even if all seems right, since a push that died may have left writes in the queue."""
        todo = await self._compare()
        await self._advance(todo)
        for pause in self._api.options.pauses():
            await asyncio.sleep(pause)
            todo = await self._compare()
            if not todo.pending:
                break
            await self._advance(todo)
        return Receipt(confirmed=todo.confirmed, pending=todo.pending, lines=self._account(todo))

    async def _compare(self) -> Plan:
        return plan(self._wanted, await self._stored())

    async def _stored(self) -> list[Score]:
        traces = (target.trace for target in self._wanted if target.trace)
        scores = await scores_in(self._api, traces, self._ours)
        for experiment in filter(None, (target.experiment for target in self._wanted)):
            scores += await scores_where(self._api, {**self._ours, "experimentId": experiment})
        return scores

    async def _advance(self, todo: Plan) -> None:
        stale = set(todo.deletions)
        # A deleted score's leftover events can bring it back, marked stale, over a new one with its id.
        self._created = {slot: each for slot, each in self._created.items() if each not in stale}
        await self._ingest([write for write in (*todo.writes, *todo.marks) if self._is_due(write)])
        await self._delete([each for each in todo.deletions if each not in self._deleted])

    def _is_due(self, write: Write) -> bool:
        score_id = write.body["id"]
        if write.over is None:
            first_id = self._created.setdefault((write.target, write.body["name"]), score_id)
            if first_id != score_id:
                return False
        return (score_id, write.over) not in self._sent

    async def _ingest(self, writes: Sequence[Write]) -> None:
        # The server may skip an event id that it has seen, so each is new.
        by_event = {str(uuid4()): write for write in writes}
        events = (
            {"id": event_id, "type": "score-create", "timestamp": write.timestamp, "body": write.body}
            for event_id, write in by_event.items()
        )
        self._sent.update((write.body["id"], write.over) for write in writes)
        for batch in batches(events):
            reply = await self._api.send("POST", "ingestion", {"batch": batch})
            for refusal in parsed(_Ingested, reply, "ingestion").errors:
                if refusal.id in by_event:
                    self._note(by_event[refusal.id], refusal)

    def _note(self, write: Write, refusal: _Refusal) -> None:
        self._refusals[write.body["id"]] = f"{refusal.status} {refusal.message}"
        if refusal.status >= 500 or refusal.status == 429:
            self._sent.discard((write.body["id"], write.over))
            self._created.pop((write.target, write.body["name"]), None)

    async def _delete(self, score_ids: Sequence[str]) -> None:
        for score_id in score_ids:
            if self._deletion_refused:
                return
            try:
                await self._api.send("DELETE", f"scores/{quote(score_id, safe='')}")
                self._deleted.add(score_id)
            except TransientError as error:
                if not error.rate_limited:
                    raise
                self._deletion_refused = True

    def _account(self, todo: Plan) -> list[str]:
        lines = [f"Langfuse confirmed {todo.confirmed} of {todo.confirmed + len(todo.writes)} scores."]
        refused = [self._refusals[w.body["id"]] for w in todo.writes if w.body["id"] in self._refusals]
        if refused:
            lines.append(f"It refused {len(refused)}, the first with: {refused[0]}.")
        if unseen := len(todo.writes) - len(refused):
            lines.append(f"It accepted {unseen} that it does not show after {self._api.options.wait:g} s.")
        if todo.stale:
            queued = len(self._deleted.intersection(todo.deletions))
            lines.append(f"{todo.stale} stale scores remain; Langfuse has queued the deletion of {queued}.")
        if self._deletion_refused:
            lines.append("The limit on score deletions is used up; on Cloud it resets after a day.")
        return lines
