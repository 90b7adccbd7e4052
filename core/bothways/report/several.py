"""The summary of a command that compared several candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

from bothways.model import Decision
from bothways.report.model import Report
from bothways.report.names import short_names
from bothways.report.wording import Section, Table, count, dollars, estimate

# The first of these that any candidate got is the command's decision.
_WORST_FIRST: tuple[Decision, ...] = ("fail", "judge_unreliable", "too_few", "inconclusive", "pass")


@dataclass(frozen=True)
class Several:
    decision: Decision
    decision_line: str
    section: Section


def compose_several(reports: Sequence[Report]) -> Several:
    decision = min((report.gate.decision for report in reports), key=_WORST_FIRST.index)
    passed = sum(report.passed for report in reports)
    names = [report.candidate.name for report in reports]
    if len(set(names)) < len(names):
        names = [f"{report.candidate.name} ({report.candidate.source})" for report in reports]
    rows = [
        [
            f"{number}. {name}",
            *_result(report),
            _cost([report]),
        ]
        for number, (name, report) in enumerate(zip(short_names(names), reports, strict=True), 1)
    ]
    baselines = [report.baseline.name for report in reports]
    if len(set(baselines)) > 1:
        for row, baseline, report in zip(rows, short_names(baselines), reports, strict=True):
            row[0] += "" if report.baseline.name == report.candidate.name else f" against {baseline}"
    calls = count(sum(report.judge_calls for report in reports), "judge call")
    return Several(
        decision,
        f"Decision: {decision}. {passed} of the {len(reports)} candidates passed, and each must.",
        Section(
            "All candidates",
            [f"Total: {calls}; cost {_cost(reports)}."],
            [Table(["Candidate", "Win rate", "Decision", "Cost"], rows)],
        ),
    )


def _result(report: Report) -> tuple[str, str]:
    """The win rate and the decision, on the criterion that decided."""
    name = None if report.passed else report.gate.criterion
    figures = report.criteria[name] if name else report
    return estimate(figures.win_rate, figures.win_rate_interval), report.gate.decision + (
        f" on {name}" if name else ""
    )


def _cost(reports: Sequence[Report]) -> str:
    costs = [report.usage.cost for report in reports if report.usage.calls]
    return dollars(None if None in costs else sum(filter(None, costs)))
