"""Does the candidate clear the release line?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import ceil
from typing import Literal

from bothways.gate.checks import Check, percent
from bothways.gate.rules import Rules
from bothways.measure.intervals import ALPHA, Rate, rate, t_interval
from bothways.measure.single_order import SingleOrder
from bothways.resolve.outcomes import JudgedPair


@dataclass(frozen=True)
class ReleaseTest:
    pairs: Sequence[JudgedPair]
    # The case of each output that the baseline gave and the candidate did not.
    unanswered: Sequence[str]
    rules: Rules
    # Candidates compared in one command. Each gets its share of the error (Bonferroni).
    candidates: int = 1

    @property
    def alpha(self) -> float:
        return ALPHA / self.candidates

    @cached_property
    def plain(self) -> Rate:
        return self._rate((pair.case, pair.score(self.rules.policy)) for pair in self.pairs)

    @cached_property
    def cautious(self) -> Rate:
        """With every unresolved pair and unanswered case as a loss."""
        return self._with_unanswered(
            (pair.case, pair.cautious_score(self.rules.policy)) for pair in self.pairs
        )

    def without_judge(self) -> Check | None:
        """The check, if it passes even with every differing pair as a loss."""
        line = self.rules.line
        worst = self._with_unanswered((pair.case, 0.5 if pair.identical else 0.0) for pair in self.pairs)
        if line is None or worst.interval is None or worst.interval[0] < line:
            return None
        low = worst.interval[0]
        detail = (
            f"Even with every differing pair as a loss the win rate is at least {percent(low)}, "
            f"which meets the release line of {percent(line)}, so the judge does not matter."
        )
        return Check(name="release", about="release", value=low, limit=line, result="pass", detail=detail)

    def check(self) -> Check:
        line = self.rules.line
        low = self.cautious.interval[0] if self.cautious.interval else None
        high = self.plain.interval[1] if self.plain.interval else None
        result: Literal["pass", "fail", "undecided", "skipped"]
        if line is None:
            result, detail = "skipped", "No release rule: only the judge is audited."
        elif low is not None and low >= line:
            result, detail = (
                "pass",
                f"The win rate is at least {percent(low)}, which meets the release line of {percent(line)}.",
            )
        elif high is not None and high < line:
            result, detail = (
                "fail",
                f"The win rate is at most {percent(high)}, under the release line of {percent(line)}.",
            )
        else:
            result = "undecided"
            detail = f"The win rate may be {percent(low)} to {percent(high)}, around the release line of {percent(line)}."
        if result in ("pass", "undecided") and self.cautious != self.plain:
            detail += " The lower end counts unresolved pairs and unanswered cases as losses."
        if line is not None and self.candidates > 1:
            detail += f" The interval is widened for {self.candidates} candidates."
        value = high if result == "fail" else low
        return Check(name="release", about="release", value=value, limit=line, result=result, detail=detail)

    def more_cases(self) -> int | None:
        """At the present rates. None if no number would do: the rate sits on the line, or losses pin it there."""
        line = self.rules.line or 0.0
        for (value, interval), end in ((self.cautious, 0), (self.plain, 1)):
            if value is not None and interval and (value > line if end == 0 else value < line):
                growth = ((interval[end] - value) / (line - value)) ** 2
                return max(1, ceil(len({pair.case for pair in self.pairs}) * (growth - 1)))
        return None

    def _with_unanswered(self, scores: Iterable[tuple[str, float | None]]) -> Rate:
        return self._rate(chain(scores, ((case, 0.0) for case in self.unanswered)))

    def _rate(self, scores: Iterable[tuple[str, float | None]]) -> Rate:
        return rate(scores, lambda cases: t_interval(cases, self.alpha))


def single_order_check(single: SingleOrder, line: float) -> Check:
    """Single-order verdicts can withhold a pass that the swap sample gives, and never grant one."""
    agrees = single.win_rate is not None and single.win_rate >= line
    return Check(
        name="single_order",
        about="release",
        value=single.win_rate,
        limit=line,
        result="pass" if agrees else "undecided",
        detail=f"The pairs judged in one random order give {percent(single.win_rate)}.",
    )
