"""Several judges whose votes on a presentation make one verdict."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from hashlib import sha256
from typing import Self

from bothways.errors import InputError
from bothways.judges.base import Judge, JudgeIdentity, Messages, Presentation, Reply
from bothways.judges.settings import JudgeSettings
from bothways.model import Verdict


def vote(votes: Sequence[Verdict], members: int) -> Verdict:
    """The verdict of a panel of this size. Members that were not asked play no part."""
    if 2 * (votes.count("INVALID") + votes.count("ABSTAIN")) > members:
        # A judge by itself keeps its own verdict.
        return votes[0] if members == 1 else "INVALID"
    lead = votes.count("A") - votes.count("B")
    return "A" if lead > 0 else "B" if lead < 0 else "TIE"


def settled(votes: Sequence[Verdict], members: int) -> bool:
    """Whether the verdict is the same whatever the remaining members would say."""
    extremes: tuple[Verdict, ...] = ("A", "B", "INVALID")
    remaining = members - len(votes)
    return len({vote([*votes, *[extreme] * remaining], members) for extreme in extremes}) == 1


def panel_identity(members: Sequence[JudgeIdentity]) -> JudgeIdentity:
    """The order of the members changes the cost and never the verdict, so the fingerprint ignores it."""
    fingerprints = " ".join(sorted(member.fingerprint for member in members))
    return JudgeIdentity(
        provider="panel",
        model="",
        prompt=sha256(fingerprints.encode()).hexdigest()[:16],
        members=list(members),
    )


class Panel(Judge):
    """The runner asks its `members` in order, each through its own cache, until their votes are `settled`."""

    def __init__(self, members: Sequence[Judge], settings: JudgeSettings) -> None:
        super().__init__("", settings)
        self._members = list(members)
        self.identity = panel_identity([member.identity for member in members])
        self.criteria = members[0].criteria
        self.cacheable = all(member.cacheable for member in members)
        self._opened = AsyncExitStack()
        keys = [(member.identity.fingerprint, member.reuse_scope) for member in members]
        for member, key in zip(members, keys, strict=True):
            if keys.count(key) > 1:
                raise InputError(
                    f"The panel has {member.identity.name} twice, and both would give the same stored vote. "
                    "Name each judge once, and give each Python judge a function name of its own."
                )

    @property
    def members(self) -> list[Judge]:
        return self._members

    def writer(self) -> Judge | None:
        return next(filter(None, (member.writer() for member in self._members)), None)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            for member in self._members:
                await stack.enter_async_context(member)
            self._opened = stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._opened.aclose()

    def render(self, presentation: Presentation) -> Messages:
        raise TypeError("Each member of a panel has its own prompt.")

    async def ask(self, presentation: Presentation, messages: Messages) -> Reply:
        raise TypeError("Each member of a panel is asked by itself.")
