"""The two optional checks on length. One that cannot be measured is undecided."""

from functools import partial

from bothways.gate.checks import Check, percent, span
from bothways.gate.evidence import Evidence
from bothways.measure.intervals import ALPHA, t_interval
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
        interval=bias.gap_interval,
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


def length_controlled_check(evidence: Evidence, line: float) -> Check:
    """The release rule again, with length balanced."""
    pairs, policy = evidence.scope.gated, evidence.rules.policy
    method = partial(t_interval, alpha=ALPHA / evidence.candidates)
    plain = LengthControl(pairs, lambda pair: pair.score(policy), per_case=True)
    cautious = LengthControl(pairs, lambda pair: pair.cautious_score(policy), per_case=True)
    lower, upper = cautious.win_rate(method).interval, plain.win_rate(method).interval
    check = Check(
        name="length_controlled",
        about="release",
        value=None,
        limit=line,
        result="undecided",
        detail=f"There is no length-controlled win rate. {plain.withheld or cautious.withheld}",
    )
    if lower and upper:
        check.interval = low, high = lower[0], upper[1]
        reaches = low >= line or evidence.rules.release == "no-regression"
        check.result = "fail" if high < line else "pass" if reaches else "undecided"
        check.value = high if high < line else low
        check.detail = (
            f"With length controlled the win rate is {span(check.interval)}, "
            f"against the release line of {percent(line)}."
        )
    return check
