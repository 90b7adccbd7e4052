"""Lets people's labels decide the release rule, whatever the judge did.

Review shows the cases in the run's seeded order. After each label, a betting test asks whether the candidate's
share of the wins and losses so far lies over or under the line. Ties are left out, so they help neither side. Labels on
the whole suite also get the gate's usual test, at a stricter level. The two together pass a candidate that sits on
the line at most 2.5% of the time. A pair without a label counts against whichever decision is claimed.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, log
from typing import NamedTuple

from msgspec import structs

from bothways.gate.checks import Check, Reading, Result, percent, span
from bothways.gate.conditions import mean_of_orders
from bothways.gate.evidence import Evidence
from bothways.gate.release import Finding, label_findings, release_findings, worst
from bothways.measure.cases import Cases, Metric
from bothways.measure.estimate import Estimate
from bothways.measure.intervals import mean
from bothways.measure.randomness import skews
from bothways.measure.sampling import shuffled_cases
from bothways.model import LABELS, Decision, Label, Verdict
from bothways.resolve.outcomes import JudgedPair, label_score

# Of the 2.5% chance of error on each side, the test after each label takes 2%, and the final test the other fifth.
RUNNING_ERROR = 0.02
_FINAL_SHARE = 0.2
# With this many labelled cases, the labels predict the further labels better than the judge does.
_CASES_TO_PREDICT_FROM = 10
_VERDICTS: dict[Label | None, tuple[Verdict, Verdict]] = {
    "candidate": ("B", "A"),
    "baseline": ("A", "B"),
    "tie": ("TIE", "TIE"),
    # Under `worst-case`, a flip is a loss for a pass and a win for a fail.
    None: ("A", "A"),
}


class _Shares(NamedTuple):
    """The shares of one case's rows."""

    won: float
    lost: float
    unlabelled: float

    @property
    def not_tied(self) -> float:
        return self.won + self.lost + self.unlabelled


@dataclass(frozen=True)
class Settlement:
    """What people's labels say of the release rule."""

    # `pass`, `fail`, or None while the labels leave it open.
    decision: Decision | None = None
    # Cases, as far as the sample has got. A skipped one has a pair without a label.
    labelled: int = 0
    skipped: int = 0
    win_rate: Estimate = field(default_factory=Estimate)
    ties_left_out: bool = True
    # What stands against a pass that the labels as a whole would give.
    objection: Finding | None = None

    def check(self, line: float | None) -> Check:
        if self.objection:
            more = "" if self.decision else " People's labels do not cover that category yet."
            return self.objection.check(more).model_copy(update={"name": "people", "result": self._result})
        value, interval = self.win_rate
        side = "is under" if self.decision == "fail" else "is neither clearly under nor clearly over"
        if interval and line is not None and interval[0] >= line:
            side = "meets"
        skips = f" {self.skipped:,} skipped cases count against that." if self.skipped else ""
        return Check(
            name="people",
            about="release",
            value=value,
            interval=interval,
            limit=line,
            result=self._result,
            detail=f"People's labels on {self.labelled:,} cases give a win rate of {percent(value)} "
            f"({span(interval)}){' with ties left out' if self.ties_left_out else ''}, "
            f"which {side} the release line of {percent(line)}.{skips}",
        )

    def reading(self, line: float | None) -> Reading:
        if self.objection:
            return self.objection.reading()
        return Reading(
            title=f"By people's labels{', with ties left out' if self.ties_left_out else ''}",
            win_rate=self.win_rate,
            line=line,
            role="must_reach" if self.decision == "pass" else "may_block",
            result=self._result,
        )

    @property
    def _result(self) -> Result:
        return "pass" if self.decision == "pass" else "fail" if self.decision else "undecided"


def settle(evidence: Evidence) -> Settlement:
    scope, line = evidence.scope.whole, evidence.rules.line
    differing = [pair for pair in scope.every if pair.differs]
    has_sample = any(pair.drawn and pair.review_label for pair in differing)
    if line is None or not (has_sample or (differing and all(pair.review_label for pair in differing))):
        return Settlement()
    cases = shuffled_cases(scope.gated, scope.seed)
    reached = max((n for n, case in enumerate(cases, 1) if any(pair.drawn for pair in case)), default=0)
    running = _running_test(cases[:reached], line, RUNNING_ERROR / evidence.candidates, evidence.criteria)
    if running.decision == "pass" and not _looks_random(evidence, cases[:reached]):
        running = replace(running, decision=None)
    # Labels on the whole suite outrank what its first cases seemed to show.
    final = _final_test(evidence, cases)
    complete = final.decision or not final.skipped
    found = final if final.decision == "fail" or (complete and not running.decision) else running
    return _with_objection(found, evidence) if found.decision == "pass" else found


def _as_labelled(pair: JudgedPair) -> JudgedPair:
    """The pair with the verdicts that its reviewers' label stands for."""
    if not pair.differs:
        return pair
    first, second = _VERDICTS[pair.review_label]
    return structs.replace(pair, baseline_first=first, candidate_first=second)


def final_findings(evidence: Evidence) -> list[Finding]:
    """The gate's usual conditions on the whole suite, by the labels alone."""
    findings = _under_worst_case(evidence, _as_labelled)
    return [_stricter(each) for each in findings if each.condition.category is None]


def cases_without_label(evidence: Evidence) -> int:
    return evidence.scope.whole.cases.count_with(lambda pair: pair.differs and not pair.review_label)


def cases_to_label(evidence: Evidence) -> int | None:
    """About how many more labelled cases would settle the release rule; None if no case is left."""
    left, line = cases_without_label(evidence), evidence.rules.line
    if line is None or not left:
        return None
    sample = Cases(evidence.labelling.random)
    if len(sample) >= _CASES_TO_PREDICT_FROM:
        expected = sample.by_case(Metric(lambda pair: label_score(pair.best_label or "tie")))
    else:
        valid = Metric(
            lambda pair: None if pair.identical or pair.outcome == "invalid" else mean_of_orders(pair)
        )
        expected = evidence.scope.cases.by_case(valid)
    # No sample of people's labels is expected to be unanimous.
    share = min(0.9, max(0.1, mean(expected) or 0.0)) if expected else 0.5
    evidence_per_case = share * log(share / line) + (1 - share) * log((1 - share) / (1 - line))
    # Averaging over stakes costs about 1 in log wealth.
    needed = (log(evidence.candidates / RUNNING_ERROR) + 1) / max(evidence_per_case, 1e-9)
    done = len({pair.case for pair in evidence.labelling.random if pair.review_label})
    return min(left, max(_CASES_TO_PREDICT_FROM // 2, ceil(needed) - done))


def _looks_random(evidence: Evidence, sample: Sequence[Sequence[JudgedPair]]) -> bool:
    """Labels from an earlier run remain only on the pairs that did not change, which are not a random sample."""
    reached = {case[0].case for case in sample}
    judged = [pair for pair in evidence.scope.counted if pair.outcome]
    return not skews(
        [pair for pair in judged if pair.case in reached],
        [pair for pair in judged if pair.case not in reached],
    )


def _with_objection(passed: Settlement, evidence: Evidence) -> Settlement:
    """A short sample cannot clear a small category, so it goes on while the judge finds one lost in both orders."""
    proven = [*label_findings(evidence), *_in_categories(evidence, _as_labelled)]
    if failed := [each for each in proven if each.result == "fail"]:
        return replace(passed, decision="fail", objection=worst(failed))
    # People have overruled a judge that fails the whole suite.
    overruled = any(
        each.result == "fail" for each in release_findings(evidence) if each.condition.check == "release"
    )

    def best_known(pair: JudgedPair) -> JudgedPair:
        return pair if pair.outcome in LABELS and not (pair.review_label or overruled) else _as_labelled(pair)

    doubts = [each for each in _in_categories(evidence, best_known) if each.result != "pass"]
    return replace(passed, decision=None, objection=worst(doubts)) if doubts else passed


def _in_categories(evidence: Evidence, change: Callable[[JudgedPair], JudgedPair]) -> list[Finding]:
    return [
        each
        for each in _under_worst_case(evidence, change)
        if each.condition.category is not None and each.condition.proves_worse
    ]


def _under_worst_case(evidence: Evidence, change: Callable[[JudgedPair], JudgedPair]) -> list[Finding]:
    whole = evidence.on_whole_suite().under_worst_case()
    return release_findings(whole, lambda metric: metric.after(change))


def _running_test(
    cases: Sequence[Sequence[JudgedPair]], line: float, error: float, criteria: int
) -> Settlement:
    from bothways.measure.betting import running_lower_bound

    shares = [_shares(case) for case in cases]
    low = running_lower_bound([(case.won, case.not_tied) for case in shares], error)
    high = 1 - running_lower_bound([(case.lost, case.not_tied) for case in shares], error / criteria)
    wins, losses = sum(case.won for case in shares), sum(case.lost for case in shares)
    decision: Decision | None = "fail" if high < line else "pass" if low >= line else None
    if not wins + losses:
        return Settlement(None, *_labelled_and_skipped(cases))
    value = wins / (wins + losses)
    return Settlement(
        decision, *_labelled_and_skipped(cases), Estimate(value, (min(low, value), max(high, value)))
    )


def _final_test(evidence: Evidence, cases: Sequence[Sequence[JudgedPair]]) -> Settlement:
    finding = worst(final_findings(evidence))
    labelled, skipped = _labelled_and_skipped(cases)
    decision: Decision | None = None
    if finding.result == "fail":
        decision = "fail"
    # Under `no-regression` a few labels would otherwise pass, merely for showing nothing.
    elif finding.result == "pass" and not (skipped and evidence.rules.release == "no-regression"):
        decision = "pass"
    return Settlement(decision, labelled, skipped, finding.win_rate, finding.condition.check == "decided")


def _stricter(finding: Finding) -> Finding:
    condition = finding.condition
    if condition.role == "may_block":
        return finding
    return replace(finding, condition=replace(condition, alpha=condition.alpha * _FINAL_SHARE))


def _shares(case: Sequence[JudgedPair]) -> _Shares:
    won = sum(pair.differs and pair.review_label == "candidate" for pair in case)
    lost = sum(pair.unanswered or (pair.differs and pair.review_label == "baseline") for pair in case)
    unlabelled = sum(pair.differs and not pair.review_label for pair in case)
    return _Shares(won / len(case), lost / len(case), unlabelled / len(case))


def _labelled_and_skipped(cases: Iterable[Sequence[JudgedPair]]) -> tuple[int, int]:
    asked = [case for case in cases if any(pair.differs for pair in case)]
    skipped = sum(_shares(case).unlabelled > 0 for case in asked)
    return len(asked) - skipped, skipped
