"""What the store keeps about a run besides its pairs. A field added here needs a default."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from bothways.errors import InputError, ServiceError
from bothways.gate.checks import Controls
from bothways.gate.rules import Rules
from bothways.judges.base import JudgeIdentity
from bothways.model import OVERALL, Origin


class StoredVariant(BaseModel):
    name: str
    platform: str
    source: str
    ref: Any = None
    unpushable: str | None = None


class Plan(BaseModel):
    """Saved before the first call."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    baseline: StoredVariant
    candidate: StoredVariant
    judge: JudgeIdentity
    rules: Rules
    # The rules, and the calibration file, that each place set.
    set_by: dict[Origin, dict[str, Any]] = {}
    # Made by a command such as `calibrate`, and so not what `latest` means while there is another run.
    not_latest: bool = Field(False, validation_alias="aside", serialization_alias="aside")
    # Without the cache, only verdicts past this number count.
    fresh_after: int | None = None
    # Whether the fingerprint captures the judge.
    cacheable: bool = True
    # For each member of the judge, the token under which its verdicts are cached besides the fingerprint.
    reuse_scopes: list[str] = []
    # The calibration file's content, if there was one.
    calibration: dict[str, Any] | None = None
    pairs_digest: str
    masked: int = 0
    # Outputs whose thinking was left out, for each side.
    thinking: dict[str, int] = {}
    candidates: int = 1
    repeats: int = 1
    seed: int = 0
    prefix: str = "bothways"
    # The source's columns that the judge was not shown.
    unseen_columns: list[str] = []
    # Its pairs went to reviewers in a sheet or a queue, so pruning waits for their answers.
    handed_out: bool = False
    notes: list[str] = []


class Usage(BaseModel):
    calls: int = Field(0, description="Calls that the judge answered.")
    failed_attempts: int = 0
    reused: int = Field(0, description="Verdicts taken from the store.")
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = Field(None, description="US dollars at list prices; null if the price is unknown.")
    seconds: float = 0


class Result(BaseModel):
    """Saved once judging has finished."""

    usage: Usage = Usage()
    # With a panel, each member's share of it.
    member_usage: list[Usage] = []
    controls: Controls | None = None
    # With criteria, the controls on each. `controls` then holds those on the first.
    criteria_controls: dict[str, Controls] = {}
    # Only this many cases count, from the start of the seeded order.
    stopped_after: int | None = None
    swap_sample: int | None = None
    # (I, N) if only that part of the cases was judged.
    shard: tuple[int, int] | None = None
    # The rules of an earlier run that had already shown these verdicts.
    judged_under: Rules | None = None
    notes: list[str] = []


@dataclass(slots=True)
class Run:
    number: int
    id: str
    created: datetime
    # None if the run stopped before its pairs were stored.
    plan: Plan | None = None
    # None if it is incomplete.
    result: Result | None = None
    # `bias_report.json` as the run wrote it.
    report: str | None = None
    # The version of the reply parser that read all of its verdicts.
    parser: int = 0
    # What `explain` found, as JSON.
    themes: str | None = None

    @property
    def members(self) -> int:
        """How many judges vote."""
        return (self.plan and len(self.plan.judge.members)) or 1

    @property
    def criteria(self) -> list[str]:
        """In their order. A run that names none has `OVERALL`."""
        return list((self.plan and self.plan.rules.criteria) or [OVERALL])


def finished(run: Run) -> tuple[Plan, Result]:
    """Refuses a run that has no decision to give."""
    if run.plan is None:
        raise ServiceError(
            f"Run {run.id} is incomplete: its command ended without a comparison. Correct what that command "
            "reported and repeat it, or name another run; `bothways runs` lists them."
        )
    if run.result is None:
        raise ServiceError(
            f"Run {run.id} is incomplete. Repeat the command that started it, or name another run."
        )
    if run.result.shard:
        raise InputError(f"Run {run.id} is one shard. `bothways merge` joins the shards into a report.")
    return run.plan, run.result
