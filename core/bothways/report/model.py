"""The report: what `bias_report.json` holds and `compare` returns."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from bothways.errors import GateError
from bothways.gate.checks import Controls, Gate
from bothways.gate.rules import Rules
from bothways.judges.base import JudgeIdentity
from bothways.measure.agreement import Agreement
from bothways.measure.corrected import Corrected
from bothways.measure.figures import Figures
from bothways.measure.noise import Noise
from bothways.measure.panel import Member
from bothways.measure.reviewers import Reviewers
from bothways.measure.single_order import SingleOrder
from bothways.measure.verbosity import Verbosity
from bothways.model import Verdict
from bothways.report.explanations import LossCauses, Themes
from bothways.store.records import Usage


class VariantInfo(BaseModel):
    name: str
    platform: str
    source: str


class JudgeInfo(JudgeIdentity):
    served_models: dict[str, int] = Field(
        {}, description="Verdicts by the model that the provider says gave them."
    )


class EarlyStopInfo(BaseModel):
    """Every figure of the report is then about the judged cases, with intervals valid under stopping."""

    cases_judged: int
    cases_total: int
    seed: int


class Report(Figures):
    schema_version: Literal[1] = 1
    run: str
    name: str | None = Field(None, description="The run's `--name`.")
    created: datetime
    baseline: VariantInfo
    candidate: VariantInfo
    judge: JudgeInfo
    judge_fingerprint: str
    pairs_digest: str = Field(description="Equal for two runs exactly if they hold the same pairs.")
    suite: str | None = Field(
        None, description="Equal for two runs of the same cases, whatever their outputs."
    )
    rules: Rules
    calibration: Literal["none", "current", "stale"] = Field(
        "none", description="With `none` or `stale`, the judge's limits are placeholders."
    )
    changed_after_judging: list[str] = Field(
        [], description="Rules that differ from those saved with the run."
    )
    candidates: int = Field(
        1, description="Candidates compared at once; the release check is corrected for them."
    )
    gate: Gate

    judge_calls: int = Field(description="Calls that this invocation made and the judge answered.")
    usage: Usage = Field(description="What the run spent.")
    verdict_grid: dict[Verdict, dict[Verdict, int]] = Field(
        description="Pairs by their verdict with the baseline first, then with the candidate first."
    )
    categories: dict[str, Figures]
    uncategorised: Figures | None = Field(None, description="Null unless only some pairs have a category.")
    skipped: dict[str, int] = Field(description="Outputs that made no pair, by reason.")
    masked: int = Field(description="Model and provider names hidden from the judge.")
    left_out: int = Field(0, description="Cases that the platform says were never put to the candidate.")
    unseen_columns: list[str] = Field([], description="The source's columns that the judge was not shown.")
    refused_before: list[str] = Field(
        [], description="Earlier runs of the same pairs and judge that did not pass, newest first."
    )
    too_long: list[str] = Field([], description="Ids of the pairs that did not fit the judge's context.")
    invalid_reply: str | None = Field(None, description="One reply that held no clear verdict.")
    agreement: Agreement | None = Field(None, description="Null without labels.")
    reviewers: Reviewers | None = Field(None, description="Null without labels from review.")
    verbosity: Verbosity | None = Field(None, description="Null if every pair is identical.")
    noise: Noise | None = Field(None, description="Null without `repeats`.")
    corrected: Corrected | None = Field(None, description="Null without labels.")
    panel: list[Member] = Field(
        [], description="Each member of a panel, in the order in which they are asked."
    )
    controls: Controls | None = None
    early_stop: EarlyStopInfo | None = None
    single_order: SingleOrder | None = None
    criteria: dict[str, "Report"] = Field(
        {}, description="Each criterion's own report. The top-level figures are those of the first."
    )
    loss_causes: LossCauses | None = Field(None, description="Null unless the decision is `fail`.")
    themes: Themes | None = Field(None, description="Null until `bothways explain` has run.")
    thinking: dict[str, int] = Field({}, description="Outputs whose thinking was left out, for each side.")
    notes: list[str] = Field([], description="What else a reader should know, as sentences.")

    @property
    def passed(self) -> bool:
        return self.gate.decision == "pass"

    def raise_unless_passed(self) -> None:
        if not self.passed:
            raise GateError(f"{self.gate.decision}: {self.gate.reason} {self.gate.next_step}")
