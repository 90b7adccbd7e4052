"""The few types that every step shares."""

from typing import Literal, NamedTuple, TypeAlias, get_args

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
SIDES: tuple[Side, ...] = get_args(Side)
FLIPS: tuple[Outcome, ...] = ("flip_first", "flip_second")
INCONSISTENT: tuple[Outcome, ...] = (*FLIPS, "unstable")

# Where a setting came from: bothways.toml, a BOTHWAYS_* variable, or a flag or keyword.
Origin: TypeAlias = Literal["file", "variable", "argument"]
# The criterion of a run that names none.
OVERALL = ""


class Judgment(NamedTuple):
    """One judge's verdict on one criterion, for one presentation of a pair."""

    # The pair's position in its run.
    pair: int
    criterion: str
    # The name of a panel's member, or "" for the run's judge as a whole.
    judge: str
    order: Order
    repeat: int
    verdict: Verdict
    # The whole reply, which may answer other criteria too.
    reply: str


class ReviewLabel(NamedTuple):
    """One reviewer's choice on a pair. It belongs to the pair's texts, and so carries over to later runs."""

    # `Pair.key`
    key: str
    criterion: str
    reviewer: str
    # None if the reviewer skipped the pair.
    choice: Label | None
