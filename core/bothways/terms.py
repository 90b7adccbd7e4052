"""The words that every step shares."""

from typing import Literal, TypeAlias, get_args

Verdict: TypeAlias = Literal["A", "B", "TIE", "ABSTAIN", "INVALID"]
Order: TypeAlias = Literal["baseline_first", "candidate_first"]
Outcome: TypeAlias = Literal[
    "candidate", "baseline", "tie", "flip_first", "flip_second", "unstable", "invalid"
]
Label: TypeAlias = Literal["baseline", "candidate", "tie"]
Side: TypeAlias = Literal["baseline", "candidate"]
Policy: TypeAlias = Literal["tie", "unresolved", "review", "consistent-only", "worst-case"]
# How a pair counts for the candidate under a policy.
Standing: TypeAlias = Literal["win", "loss", "tie", "unresolved", "excluded"]
Release: TypeAlias = Literal["not-worse", "better", "no-regression", "none"]
Decision: TypeAlias = Literal["pass", "fail", "inconclusive", "judge_unreliable", "too_few"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
ORDERS: tuple[Order, ...] = get_args(Order)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
LABELS: tuple[Label, ...] = get_args(Label)
FLIPS: tuple[Outcome, ...] = ("flip_first", "flip_second")
INCONSISTENT: tuple[Outcome, ...] = (*FLIPS, "unstable")
