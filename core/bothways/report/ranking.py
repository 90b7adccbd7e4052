"""The ranking: what `ranking.json` holds and `rank` returns."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from bothways.gate.checks import Gate
from bothways.judges.base import JudgeIdentity
from bothways.measure.estimate import MaybeEstimated, Measured
from bothways.report.model import Report, VariantInfo
from bothways.store.records import Usage


class RankedVariant(VariantInfo, Measured):
    rating: MaybeEstimated = Field(
        description="Bradley-Terry on the Elo scale, with a mean of 1000. Null for a dropped variant."
    )
    dropped: bool = Field(description="A race stopped judging it, since the leader had beaten it.")
    unanswered: int = Field(description="Cases that it failed and another variant answered. It loses them.")
    cost: float | None = Field(description="Mean US dollars for one of its outputs, if the platform says.")
    latency: float | None = Field(description="Median seconds for one of its outputs, if the platform says.")


class HeadToHead(Measured):
    """One cell of the table. Each match-up has two, one from each side."""

    variant: str
    opponent: str
    run: str | None = Field(description="The run that holds the pairs. Null if a race judged none of them.")
    cases: int
    win_rate: MaybeEstimated = Field(description="Of `variant`, with each case weighing the same.")


class Standings(BaseModel):
    """The ranking on one criterion."""

    variants: list[RankedVariant] = Field(description="Best first. Dropped variants come last, by name.")
    best: list[str] = Field(
        description="The variants that cannot be told from the top one. Empty if the judge is unreliable."
    )
    head_to_head: list[HeadToHead]
    circle: list[str] = Field(description="Variants that each clearly beat the next, and the last the first.")
    gate: Gate = Field(description="The judge's checks, on the pairs of all match-ups.")
    cases: int
    pairs: int = Field(description="Pairs with a verdict in both orders.")
    flip_rate: float | None
    slot_a_share: float | None


class Ranking(Standings):
    """With criteria, the top level has the standings on the first, and a gate that covers them all."""

    schema_version: Literal[1] = 1
    created: datetime
    judge: JudgeIdentity
    judge_calls: int = Field(description="Calls that this invocation made and the judge answered.")
    cost: float | None = Field(
        description="What those calls cost in US dollars; null if the price is unknown."
    )
    usage: Usage
    early_stop: bool
    criteria: dict[str, Standings] = {}
    against_baseline: Report | None = Field(
        None, description="With a baseline and a sound judge: the best of the other variants against it."
    )
    notes: list[str] = []

    @property
    def passed(self) -> bool:
        return self.gate.decision == "pass" and (
            self.against_baseline is None or self.against_baseline.passed
        )
