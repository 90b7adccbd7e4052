"""A pair as the judge will read it, and an output that made none."""

from dataclasses import dataclass
from typing import Any

from bothways.terms import Label, Side


@dataclass(slots=True, kw_only=True)
class Pair:
    # A digest of the four texts, so the same in every run.
    key: str
    id: str
    case: str
    category: str | None = None
    label: Label | None = None
    task: str
    reference: str | None = None
    baseline: str
    candidate: str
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
    # The baseline answered and the candidate did not, which the gate counts as a loss.
    unanswered: bool = False
    ref: Any = None
    url: str | None = None
