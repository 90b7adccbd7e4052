"""Reads scores by what they are attached to."""

from collections.abc import Iterable
from typing import NamedTuple

from bothways_langfuse.api import Api, Query, id_groups
from bothways_langfuse.shapes import Score


class Target(NamedTuple):
    """A trace, an observation in it, or an experiment."""

    trace: str | None = None
    observation: str | None = None
    experiment: str | None = None


def target_of(score: Score) -> Target:
    subject = score.subject
    if subject.kind == "observation":
        return Target(subject.trace_id, subject.id)
    return Target(subject.id) if subject.kind == "trace" else Target(experiment=subject.id)


async def scores_where(api: Api, query: Query) -> list[Score]:
    """Asks the scores endpoint, since an experiment item lists only the scores within a day of its row."""
    return await api.rows(Score, "v3/scores", {**query, "fields": "details,subject,annotation"})


async def scores_in(api: Api, trace_ids: Iterable[str], query: Query) -> list[Score]:
    return [
        score
        for chunk in id_groups(trace_ids)
        for score in await scores_where(api, {**query, "traceId": ",".join(chunk)})
    ]
