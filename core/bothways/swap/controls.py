"""Tests a judge on pairs whose winner is known: a case's real answer against another case's."""

from collections.abc import Sequence

from bothways.gate.checks import Controls
from bothways.judges.base import Presentation, Reply
from bothways.judges.votes import verdict_on
from bothways.pairs.pair import Pair

# A coin finds 10 of 12 in both orders less than once in 25,000 tries.
CONTROLS, NEEDED = 12, 10
# Cases to draw the controls from.
POOL = 100


def control_presentations(pool: Sequence[Pair]) -> list[Presentation]:
    """Each real answer in slot A, then in slot B. `pool` holds one pair for each case.

    There are none if the outputs are too few or too alike.
    """
    controls = []
    for real in pool:
        own = (real.baseline, real.candidate, "")
        strangers = [
            other.baseline for other in pool if other.task != real.task and other.baseline not in own
        ]
        if real.baseline and strangers:
            # Alike in length, so that a judge that goes by length cannot find the winner.
            wrong = min(strangers, key=lambda text: abs(len(text) - len(real.baseline)))
            first = Presentation(
                real.task, real.baseline, wrong, real.reference, real.context or real.baseline_context
            )
            controls += [first, first._replace(a=wrong, b=real.baseline)]
        if len(controls) == 2 * CONTROLS:
            return controls
    return []


def controls_found(replies: Sequence[Reply], criterion: str) -> Controls:
    """`replies` are to the presentations of `control_presentations`, in their order."""
    verdicts = [verdict_on(reply, criterion) for reply in replies]
    found = sum(both == ("A", "B") for both in zip(verdicts[::2], verdicts[1::2], strict=True))
    return Controls(pairs=len(replies) // 2, found=found, needed=NEEDED)
