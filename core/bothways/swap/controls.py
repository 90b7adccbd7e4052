"""Tests a judge on pairs whose winner is known: a case's real answer against another case's."""

from collections.abc import Sequence

from bothways.gate.checks import Controls
from bothways.judges.base import Presentation
from bothways.pairs.pair import Pair
from bothways.swap.runner import Runner

# A coin finds 10 of 12 in both orders less than once in 25,000 tries.
CONTROLS, NEEDED = 12, 10
# Cases to draw the controls from.
POOL = 100


def control_presentations(pool: Sequence[Pair]) -> list[tuple[Presentation, Presentation]]:
    """The real answer in slot A, then in slot B. `pool` holds one pair for each case."""
    controls = []
    for real in pool:
        own = (real.baseline, real.candidate, "")
        strangers = [
            other.baseline for other in pool if other.task != real.task and other.baseline not in own
        ]
        if real.baseline and strangers:
            # Alike in length, so that a judge that goes by length cannot find the winner.
            wrong = min(strangers, key=lambda text: abs(len(text) - len(real.baseline)))
            first = Presentation(real.task, real.baseline, wrong, real.reference)
            controls.append((first, first._replace(a=wrong, b=real.baseline)))
        if len(controls) == CONTROLS:
            return controls
    return []


async def run_controls(runner: Runner, pool: Sequence[Pair]) -> Controls | None:
    """None if the outputs are too few or too alike to build controls from."""
    controls = control_presentations(pool)
    if not controls:
        return None
    verdicts = [stored.verdict for stored in await runner.ask([shown for both in controls for shown in both])]
    found = sum(both == ("A", "B") for both in zip(verdicts[::2], verdicts[1::2], strict=True))
    return Controls(pairs=len(controls), found=found, needed=NEEDED)
