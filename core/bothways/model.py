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
# Why a person was shown the pair: its case was drawn at random, or the judge could not settle it.
LabelOrigin: TypeAlias = Literal["sample", "inconsistent"]

# The judge that stands for verdicts which are already in the source.
RECORDED = "recorded"
# The criterion of a run that names none.
OVERALL = ""


class Judgment(NamedTuple):
    """The place in a run of one judge's reply to one presentation. The reply has a verdict for each criterion."""

    # The pair's position in its run.
    position: int
    order: Order
    repeat: int = 0
    # The judge's place in the panel.
    member: int = 0


class ReviewLabel(NamedTuple):
    """One reviewer's choice on a pair. It belongs to the pair's texts, and so carries over to later runs."""

    # `Pair.key`
    key: str
    criterion: str
    reviewer: str
    # None once it is withdrawn. The row stays, so that an older label file cannot bring the label back.
    choice: Label | None
    origin: LabelOrigin
    # In UTC and ISO form, so that the texts sort by time.
    created: str


def is_recorded(judge: object) -> bool:
    """Whether a JUDGE, as a user may spell it, is `recorded` or `recorded:NAME`."""
    return isinstance(judge, str) and judge.partition(":")[0].strip().lower() == RECORDED
