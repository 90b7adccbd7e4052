"""Tells when a random part of the cases has settled the decision that all of them would give.

Each gate check asks whether a sum over all cases is above a limit, which `TotalExceeds` tests. A wrong stop
has a chance of 5% at most:
- If the full run finds the judge unreliable, a `pass` or `fail` needs that very check cleared, at 5%.
- Otherwise the possible errors are a false `judge_unreliable` (4%), `pass` (0.5%) and `fail` (0.5%).
`inconclusive` is never settled early.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import inf, sqrt
from typing import TypeAlias

from bothways.gate.release import ReleaseTest
from bothways.measure.figures import slot_a_picks
from bothways.measure.intervals import t_quantile
from bothways.model import FLIPS, Decision
from bothways.resolve.outcomes import JudgedPair

Case: TypeAlias = Sequence[JudgedPair]
Values: TypeAlias = Callable[[Case], Iterable[float | None]]

_CLEARED = 1 / 0.05
_UNRELIABLE = 1 / 0.04
_RELEASE = 1 / 0.005
# Shares of the evidence against the judge, by how often each check is the one that fails.
_FLIPS, _SLOT_HIGH, _SLOT_LOW, _INVALID = 0.65, 0.15, 0.1, 0.1
# The release bounds assume that at least this share of pairs is counted, which is tested too.
_COUNTED = 0.5


class _RateTest:
    """Evidence that (value - limit), times `sign`, adds up over all cases to more than `excess`."""

    def __init__(
        self, values: Values, limit: float, sign: int, cases: int, size: int, excess: float = 0
    ) -> None:
        from bothways.measure.betting import TotalExceeds

        self._values, self._limit, self._sign = values, limit, sign
        self.test = TotalExceeds(cases, -size * (limit if sign > 0 else 1 - limit), excess)

    def see(self, case: Case) -> None:
        self.test.see(
            self._sign * sum(value - self._limit for value in self._values(case) if value is not None)
        )


class EarlyStop:
    """`release` holds all of the run's pairs; only their cases and identity are read from it."""

    def __init__(self, release: ReleaseTest, *, may_clear: bool) -> None:
        """`may_clear` is false where the gate has checks that a part of the cases cannot settle."""
        rules = self._rules = release.rules
        sizes = Counter(pair.case for pair in release.pairs)
        cases, size = len(sizes), max(sizes.values())
        enough = (
            len({pair.case for pair in release.pairs if rules.line or not pair.identical}) >= rules.min_cases
        )
        self.cases = cases
        # Where the judge does not matter, few pairs differ, and its faults are no decision.
        self._open = enough and release.without_judge() is None
        self._may_clear = may_clear
        self._picks = 0

        limits: list[tuple[Values, float, int, int]] = [
            (_flips, rules.max_flip_rate, 1, size),
            (_slots, rules.max_slot_a_share, 1, 2 * size),
            (_slots, rules.min_slot_a_share, -1, 2 * size),
            (_invalid, rules.max_invalid_rate, 1, size),
        ]
        self._over = [_RateTest(values, limit, sign, cases, most) for values, limit, sign, most in limits]
        self._under = [_RateTest(values, limit, -sign, cases, most) for values, limit, sign, most in limits]
        self._release: dict[Decision, _RateTest] = {}
        if line := rules.line:
            policy = rules.policy
            margin = _margin(sizes + Counter(release.unanswered), len(release.pairs), line, release.alpha)
            lost = line * len(release.unanswered)
            self._under.append(
                _RateTest(
                    lambda case: (pair.score(policy) is not None for pair in case), _COUNTED, 1, cases, size
                )
            )
            self._release = {
                "pass": _RateTest(
                    lambda case: (p.cautious_score(policy) for p in case), line, 1, cases, size, margin + lost
                ),
                "fail": _RateTest(
                    lambda case: (p.score(policy) for p in case), line, -1, cases, size, margin
                ),
            }
        # Several candidates share the chance of a false pass.
        self._release_bar = _RELEASE * release.candidates

    def see(self, case: Case) -> Decision | None:
        """The decision, once this and the earlier cases settle it."""
        if not self._open:
            return None
        self._picks += len(_slots(case))
        for test in (*self._over, *self._under, *self._release.values()):
            test.see(case)
        return self._against_judge() or self._on_release()

    def _against_judge(self) -> Decision | None:
        # With few picks, controls may yet excuse the slot share.
        slots = 1 if self._picks >= self._rules.min_picks else 0
        weights = (_FLIPS, _SLOT_HIGH * slots, _SLOT_LOW * slots, _INVALID)
        evidence = sum(
            weight * over.test.evidence for weight, over in zip(weights, self._over, strict=True) if weight
        )
        return "judge_unreliable" if evidence >= _UNRELIABLE else None

    def _on_release(self) -> Decision | None:
        cleared = self._picks >= self._rules.min_picks and all(
            under.test.peak >= _CLEARED for under in self._under
        )
        if not (cleared and self._may_clear):
            return None
        if not self._release:
            return "pass"
        return next(
            (name for name, rule in self._release.items() if rule.test.peak >= self._release_bar), None
        )


def _flips(case: Case) -> list[float]:
    return [pair.outcome in FLIPS for pair in case if not pair.identical]


def _invalid(case: Case) -> list[float]:
    return [pair.outcome == "invalid" for pair in case if not pair.identical]


def _slots(case: Case) -> list[float]:
    return [picked_a for _, picked_a in slot_a_picks(case)]


def _margin(sizes: Counter[str], pairs: int, line: float, alpha: float) -> float:
    """A sum of (score - line) past which `t_interval` clears the line, whatever the scores are.

    No case's residual exceeds its size times max(centre, 1 - centre), and the centre lies sum / weight from
    the line. Solving "sum >= t * norm of residuals" with those bounds gives the margin.
    """
    added = max(sizes.values())
    norm = sqrt(sum(size**2 for size in sizes.values()) + 2 * added**2)
    weight = _COUNTED * pairs
    effective = (weight / norm) ** 2
    if effective <= 2:
        return inf
    reach = t_quantile(effective - 1, alpha) * sqrt(effective / (effective - 1)) * norm
    if reach >= weight:
        return inf
    return reach * max(line, 1 - line) / (1 - reach / weight) + added * abs(1 - 2 * line)
