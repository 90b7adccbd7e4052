"""The few types that every step shares."""

from typing import Literal, NamedTuple, TypeAlias

from bothways.terms import Label as Choice
from bothways.terms import Order, Verdict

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
    choice: Choice | None
