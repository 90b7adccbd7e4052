"""The verdict and reply of a whole judge, on one criterion, from those of its members."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from bothways.judges.base import Reply
from bothways.judges.panel import settled, vote
from bothways.model import OVERALL, Verdict


def verdict_on(reply: Reply, criterion: str) -> Verdict:
    return reply.verdicts.get(criterion, "INVALID") if criterion else reply.verdict


@cache
def settled_verdict(votes: tuple[Verdict, ...], members: int) -> Verdict | None:
    """None while a member that has not been asked could change it."""
    return vote(votes, members) if settled(votes, members) else None


def are_enough(replies: Sequence[Reply], members: int) -> bool:
    """Whether these replies settle every criterion."""
    if len(replies) in (0, members):
        return bool(replies)
    return all(
        settled_verdict(tuple(verdict_on(reply, criterion) for reply in replies), members)
        for criterion in replies[0].verdicts or [OVERALL]
    )


def on_criterion(reply: Reply, criterion: str) -> Reply:
    return replace(reply, verdict=verdict_on(reply, criterion)) if criterion else reply


def joint_reply(replies: Sequence[Reply], members: int, criterion: str = OVERALL) -> Reply:
    """The joint verdicts, with the text of the first member that voted for the one on `criterion`."""
    if members == 1:
        return on_criterion(replies[0], criterion)

    def joint(name: str) -> Verdict:
        # A newer parser may read stored replies differently, so that they no longer settle the verdict.
        return settled_verdict(tuple(verdict_on(reply, name) for reply in replies), members) or "INVALID"

    verdict = joint(criterion)
    speaker = next((reply for reply in replies if verdict_on(reply, criterion) == verdict), replies[0])
    return replace(speaker, verdict=verdict, verdicts={name: joint(name) for name in replies[0].verdicts})
