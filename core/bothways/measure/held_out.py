"""Whether a revised judge is better on the cases that its revision was not tuned on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from bothways.measure.estimate import Estimated, Measured
from bothways.measure.intervals import rate
from bothways.measure.paired import Match, PairOutcomes, Shift, outcomes_of, shift, shift_of
from bothways.model import FLIPS, INCONSISTENT, SIDES
from bothways.pairs.render import digest
from bothways.resolve.outcomes import JudgedPair

# With fewer labelled winners, the earlier run's own winners say more.
_MIN_LABELLED = 10


class Remaining(Measured):
    pairs: int
    inconsistent: int
    rate: Estimated


class HeldOut(BaseModel):
    pairs: int
    cases: int
    flip_rate: Shift
    inconsistent_rate: Shift = Field(description="Flipped and unstable pairs together.")
    clear_wins_found: Shift | None = Field(description="Null where no winner is known.")
    clear_wins_from: Literal["labels", "earlier_run"]
    inconsistent: list[PairOutcomes] = Field(
        description="The pairs that are inconsistent after the revision."
    )
    categories: dict[str, Remaining] = Field(description="Those that hold such pairs, worst first.")


def is_held_out(case: str) -> bool:
    """Half of the cases. No seed and no other case has a say, so the split stays as a suite grows."""
    return int(digest("held out", case), 16) % 2 == 0


def measure_held_out(matches: Sequence[Match], labelled: Sequence[JudgedPair]) -> HeldOut:
    """`matches` are one or more held-out pairs; `labelled` are pairs of the later run."""
    labels = {pair.position: pair.best_label for pair in labelled if pair.best_label in SIDES}
    by_labels = sum(after.position in labels for _, after in matches) >= _MIN_LABELLED
    winners = [labels.get(after.position) if by_labels else before.outcome for before, after in matches]
    return HeldOut(
        pairs=len(matches),
        cases=len({after.case for _, after in matches}),
        flip_rate=shift_of(matches, lambda pair: pair.outcome in FLIPS),
        inconsistent_rate=shift_of(matches, lambda pair: pair.outcome in INCONSISTENT),
        clear_wins_found=shift(
            (after.case, before.outcome == side, after.outcome == side)
            for (before, after), side in zip(matches, winners, strict=True)
            if side in SIDES
        ),
        clear_wins_from="labels" if by_labels else "earlier_run",
        inconsistent=outcomes_of(match for match in matches if match.after.outcome in INCONSISTENT),
        categories=_categories([after for _, after in matches]),
    )


def _categories(pairs: Sequence[JudgedPair]) -> dict[str, Remaining]:
    groups = defaultdict(list)
    for pair in pairs:
        if pair.category is not None:
            groups[pair.category].append((pair.case, pair.outcome in INCONSISTENT))
    found = {}
    for name, rows in groups.items():
        if count := sum(inconsistent for _, inconsistent in rows):
            found[name] = Remaining(pairs=len(rows), inconsistent=count, rate=rate(rows))
    return dict(sorted(found.items(), key=lambda item: (-item[1].rate, item[0])))
