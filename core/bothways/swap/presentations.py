"""The two presentations of a pair."""

from bothways.judges.base import Presentation
from bothways.model import Order
from bothways.pairs.pair import Pair


def present(pair: Pair, order: Order) -> Presentation:
    """A variant's own context moves with its output."""
    baseline, candidate = (pair.baseline, pair.baseline_context), (pair.candidate, pair.candidate_context)
    (a, a_context), (b, b_context) = (
        (baseline, candidate) if order == "baseline_first" else (candidate, baseline)
    )
    return Presentation(pair.task, a, b, pair.reference, pair.context, a_context, b_context)
