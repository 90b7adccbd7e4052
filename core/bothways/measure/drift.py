"""Whether a judge's verdicts on the same pairs differ by more than its own noise."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from pydantic import Field

from bothways.measure.estimate import Estimated, Measured
from bothways.measure.intervals import ALPHA, rate
from bothways.measure.paired import Match, PairOutcomes, Shift, outcomes_of, shift, shift_of
from bothways.model import FLIPS, Verdict
from bothways.resolve.outcomes import JudgedPair, winner

MIN_CASES = 20


class VerdictDrift(Measured):
    decision: Literal["steady", "drifted", "too_few"]
    pairs: int = Field(description="Pairs that both runs judged in both orders.")
    cases: int
    changed_rate: Estimated = Field(description="The share of those pairs whose outcome changed.")
    shifts: dict[str, Shift]
    p_limit: float = Field(description="5%, shared among the shifts.")
    moved: list[str] = Field(description="The shifts whose p-value is under `p_limit`.")
    changed: list[PairOutcomes]


def _share(verdict: Verdict) -> Callable[[JudgedPair], float]:
    return lambda pair: ((pair.baseline_first == verdict) + (pair.candidate_first == verdict)) / 2


_FIGURES: dict[str, Callable[[JudgedPair], float | None]] = {
    "win_rate": lambda pair: pair.score("tie"),
    "flip_rate": lambda pair: pair.outcome in FLIPS,
    "invalid_rate": lambda pair: pair.outcome == "invalid",
    "a_verdicts": _share("A"),
    "tie_verdicts": _share("TIE"),
}


def measure_drift(
    matches: Sequence[Match], on_criteria: Mapping[str, Sequence[Match]] | None = None
) -> VerdictDrift:
    """`on_criteria` are the same pairs on each criterion after the first."""
    shifts = _shifts(matches)
    for criterion, more in (on_criteria or {}).items():
        shifts |= {f"{criterion}.{name}": each for name, each in _shifts(more).items()}
    p_limit = ALPHA / len(shifts)
    moved = [name for name, each in shifts.items() if each.p_value < p_limit]
    changed = rate((after.case, before.outcome != after.outcome) for before, after in matches)
    cases = len({after.case for _, after in matches})
    return VerdictDrift(
        decision="drifted" if moved else "steady" if cases >= MIN_CASES else "too_few",
        pairs=len(matches),
        cases=cases,
        changed_rate=changed,
        shifts=shifts,
        p_limit=p_limit,
        moved=moved,
        changed=outcomes_of(match for match in matches if match.before.outcome != match.after.outcome),
    )


def _shifts(matches: Sequence[Match]) -> dict[str, Shift]:
    found = {name: shift_of(matches, value) for name, value in _FIGURES.items()}
    found["order_agreement"] = shift(map(_within_and_across, matches))
    return {name: each for name, each in found.items() if each}


def _within_and_across(match: Match) -> tuple[str, float, float]:
    """How often the two orders favour the same variant within a run, and when each comes from another run.

    An unchanged judge gives both alike, however noisy. This finds changes of mind that cancel in every average.
    """
    before, after = match
    within = _agree(before, before) + _agree(after, after)
    return after.case, within / 2, (_agree(before, after) + _agree(after, before)) / 2


def _agree(one: JudgedPair, other: JudgedPair) -> bool:
    return winner(one.baseline_first, "baseline_first") == winner(other.candidate_first, "candidate_first")
