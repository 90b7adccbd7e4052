"""How often the people who label the same pair disagree, and where."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from bothways.measure.estimate import MaybeEstimated, Measured
from bothways.measure.intervals import rate
from bothways.resolve.outcomes import JudgedPair


class Reviewers(Measured):
    labels: dict[str, int] = Field(description="Labelled pairs, by reviewer.")
    shared: int = Field(description="Pairs that several reviewers labelled.")
    disagreed: int = Field(description="Those on which their choices differ.")
    split: int = Field(description="Those with no majority, which count as unlabelled.")
    disagreement: MaybeEstimated = Field(description="`disagreed` / `shared`.")
    disagreed_ids: list[str] = Field(description="The ids of the pairs on which they differ.")
    disagreed_by_category: dict[str, int]


def measure_reviewers(pairs: Sequence[JudgedPair]) -> Reviewers | None:
    """None if nobody has reviewed a pair."""
    voted = [pair for pair in pairs if pair.votes]
    if not voted:
        return None
    shared = [pair for pair in voted if len(pair.votes) > 1]
    disagreed = list(filter(_disagree, shared))
    categories = Counter(pair.category for pair in disagreed if pair.category is not None)
    return Reviewers(
        labels=dict(sorted(Counter(reviewer for pair in voted for reviewer, _ in pair.votes).items())),
        shared=len(shared),
        disagreed=len(disagreed),
        split=sum(pair.review_label is None for pair in disagreed),
        disagreement=rate((pair.case, _disagree(pair)) for pair in shared),
        disagreed_ids=sorted(pair.id for pair in disagreed),
        disagreed_by_category=dict(sorted(categories.items(), key=lambda item: (-item[1], item[0]))),
    )


def _disagree(pair: JudgedPair) -> bool:
    return len({choice for _, choice in pair.votes}) > 1
