"""The two optional checks on length. One that cannot be measured is undecided."""

from typing import Literal

from bothways.gate.checks import Check, percent
from bothways.gate.release import ReleaseTest
from bothways.measure.intervals import t_interval
from bothways.measure.length_control import LengthControl
from bothways.measure.verbosity import MIN_CASES, LengthBias

_TOO_FEW = (
    f"check_verbosity needs labels on {MIN_CASES} cases whose better output is the shorter one, "
    f"and on {MIN_CASES} where it is the longer."
)


def verbosity_check(bias: LengthBias | None) -> Check:
    if bias is None or bias.favours is None:
        return Check(
            name="verbosity", about="judge", value=None, limit=0, result="undecided", detail=_TOO_FEW
        )
    return Check(
        name="verbosity",
        about="judge",
        value=bias.gap,
        limit=0,
        result="pass" if bias.favours == "neither" else "fail",
        detail=bias_finding(bias),
    )


def bias_finding(bias: LengthBias) -> str:
    meaning = "a gap within chance" if bias.favours == "neither" else f"so it favours {bias.favours} outputs"
    return (
        f"The judge finds {percent(bias.right_is_longer.accuracy)} of the winners that are longer and "
        f"{percent(bias.right_is_shorter.accuracy)} of those that are shorter, {meaning}."
    )


def length_controlled_check(release: ReleaseTest, line: float) -> Check:
    """The release rule again, with length balanced."""
    policy = release.rules.policy
    plain = LengthControl(release.pairs, lambda pair: pair.score(policy))
    cautious = LengthControl(release.pairs, lambda pair: pair.cautious_score(policy))
    lower = cautious.win_rate(lambda cases: t_interval(cases, release.alpha), release.unanswered).interval
    upper = plain.win_rate(lambda cases: t_interval(cases, release.alpha)).interval
    result: Literal["pass", "fail", "undecided"] = "undecided"
    value, detail = None, f"There is no length-controlled win rate. {plain.withheld or cautious.withheld}"
    if lower and upper:
        low, high = lower[0], upper[1]
        result = "pass" if low >= line else "fail" if high < line else "undecided"
        value = high if result == "fail" else low
        detail = (
            f"With length controlled the win rate is {percent(low)} to {percent(high)}, "
            f"against the release line of {percent(line)}."
        )
    return Check(
        name="length_controlled", about="release", value=value, limit=line, result=result, detail=detail
    )
