"""Whether a revision of the judge may be kept, by the held-out cases."""

from typing import Literal

from bothways.gate.calibration import MIN_FOUND
from bothways.measure.drift import MIN_CASES
from bothways.measure.held_out import HeldOut
from bothways.measure.intervals import ALPHA
from bothways.measure.paired import Shift

Direction = Literal["fell", "rose", "no clear change"]


def direction(shift: Shift) -> Direction:
    if shift.p_value >= ALPHA or not shift.change:
        return "no clear change"
    return "rose" if shift.change > 0 else "fell"


def objections(held_out: HeldOut) -> list[str]:
    found = []
    if held_out.cases < MIN_CASES:
        found.append(f"Only {held_out.cases} cases are held out (needed: {MIN_CASES}).")
    if "rose" in map(direction, (held_out.flip_rate, held_out.inconsistent_rate)):
        found.append("The judge is less consistent than before.")
    wins = held_out.clear_wins_found
    if wins is None:
        found.append(
            "No held-out pair has a known winner, so a judge that always says TIE would look perfect."
        )
    elif wins.after < MIN_FOUND:
        found.append(f"The judge finds under {MIN_FOUND:.1%} of the clear wins.")
    # Against its own winners, the earlier run is right by definition.
    elif held_out.clear_wins_from == "labels" and direction(wins) == "fell":
        found.append("The judge finds fewer clear wins than before.")
    return found
