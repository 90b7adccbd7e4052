"""A pair as the judge will read it, and an output that made none."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from bothways.model import Label, Side

_WITHOUT_VERDICT = ("no_verdict", "failed_judge_call", "mismatched_games")


class Pair(Struct, kw_only=True):
    # A digest of the texts, so the same in every run.
    key: str
    id: str
    case: str
    category: str | None = None
    label: Label | None = None
    # By criterion. `label` stands for the first criterion where that has none of its own.
    labels: Mapping[str, Label] | None = None
    task: str
    reference: str | None = None
    baseline: str
    candidate: str
    # What was retrieved: for both outputs alike, or else for each.
    context: str | None = None
    baseline_context: str | None = None
    candidate_context: str | None = None
    # The user's own columns, as JSON values. The judge never sees them.
    extra: Mapping[str, Any] | None = None
    # Before masking: outputs that differ in a name alone still go to the judge.
    identical: bool = False
    masked: int = 0
    baseline_ref: Any = None
    candidate_ref: Any = None
    url: str | None = None


@dataclass(slots=True, kw_only=True)
class Skipped:
    reason: str
    side: Side
    id: str
    case: str
    # The start of the task.
    task: str
    # True once for each case or trial that the baseline answered and the candidate failed: on the candidate's
    # failed row or, where it has no row, on the baseline's.
    unanswered: bool = False
    category: str | None = None
    ref: Any = None
    url: str | None = None

    @property
    def not_asked(self) -> bool:
        """The platform says that the case was never put to the candidate, so it is left out."""
        return self.reason.endswith("not_asked")

    @property
    def pending(self) -> bool:
        """A variant has not finished its suite, so the run cannot pass."""
        return self.reason.endswith("pending")

    @property
    def unjudged(self) -> bool:
        """True once for each pair that lacks a recorded verdict. No pass may rest on leaving it out."""
        return self.side == "candidate" and self.reason.endswith(_WITHOUT_VERDICT)
