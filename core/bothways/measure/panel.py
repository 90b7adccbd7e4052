"""What each member of a panel said."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from bothways.measure.estimate import Estimate, MaybeEstimated, Measured
from bothways.measure.figures import measure
from bothways.measure.intervals import IntervalMethod
from bothways.model import ORDERS, VERDICTS, Verdict
from bothways.resolve.outcomes import JudgedPair

_BIAS_FIGURES = ("flip_rate", "slot_a_share", "invalid_rate")


class Member(Measured):
    """The bias figures are null unless it saw every presentation: the disputed ones alone are the hardest."""

    name: str
    calls: int = Field(description="Calls that it answered in the run.")
    cost: float | None = Field(description="US dollars at list prices; null if the price is unknown.")
    presentations: int = Field(description="Those that it voted on, further repeats left out.")
    saw_all: bool
    votes: dict[Verdict, int]
    with_panel: int = Field(description="Its votes that equal the panel's verdict.")
    flip_rate: MaybeEstimated
    slot_a_share: MaybeEstimated
    invalid_rate: MaybeEstimated


def measure_member(
    name: str,
    by_panel: Sequence[JudgedPair],
    by_member: Sequence[JudgedPair],
    method: IntervalMethod,
    *,
    calls: int,
    cost: float | None,
) -> Member:
    """`by_panel` are the counted pairs, and `by_member` all of the run's, by position, with the member's votes."""
    judged = [(pair, by_member[pair.position]) for pair in by_panel if pair.outcome]
    said = [
        (vote, joint.verdict(order))
        for joint, own in judged
        for order in ORDERS
        if (vote := own.verdict(order))
    ]
    votes = Counter(vote for vote, _ in said)
    saw_all = len(said) == 2 * len(judged)
    figures = measure([own for _, own in judged], "tie", method) if saw_all else None
    return Member(
        name=name,
        calls=calls,
        cost=cost,
        presentations=len(said),
        saw_all=saw_all,
        votes={verdict: votes[verdict] for verdict in VERDICTS},
        with_panel=sum(vote == verdict for vote, verdict in said),
        **{key: figures.estimate(key) if figures else Estimate() for key in _BIAS_FIGURES},
    )
