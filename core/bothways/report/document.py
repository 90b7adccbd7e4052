"""The report as a reader meets it. It is composed once, and every format only lays it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bothways.gate.checks import Check, percent, percent_against
from bothways.model import INCONSISTENT, Decision
from bothways.report import why
from bothways.report.details import details, spending
from bothways.report.findings import on_judge, on_win_rate, panel
from bothways.report.model import Report
from bothways.report.remarks import remarks
from bothways.report.wording import (
    HEADLINES,
    POLICIES,
    Linked,
    Section,
    Table,
    count,
    estimate,
    excerpt,
    span,
)

RESULTS = {"pass": "ok", "fail": "FAIL", "undecided": "OPEN", "skipped": "unused"}
ONE_ORDER = "What one order alone would have claimed"
# The judge's three rates, with the pairs behind each.
_RATES = {
    "flip_rate": Linked("Flip rate", outcome="flipped"),
    "slot_a_share": Linked("Slot-A share", outcome="flipped"),
    "invalid_rate": Linked("Invalid pairs", outcome="invalid"),
}
# The results of the judge's other checks that a short summary leaves out.
_ROUTINE = dict.fromkeys(("picks", "agreement"), ("pass", "skipped"))
_LIMITS = {
    "none": "These limits are placeholders until you run 'bothways calibrate'.",
    "stale": "These limits are placeholders until you run 'bothways calibrate' again.",
}


@dataclass(frozen=True)
class CheckLine:
    """One of the gate's checks, in words."""

    # These three are as in `bias_report.json`.
    name: str
    about: str
    result: str
    # The result and the name, for people.
    mark: str
    label: str
    detail: str
    # Whether it stands in the way of a pass.
    blocks: bool
    # Whether a short summary shows it.
    notable: bool
    # The value with its interval, and the limit, where the check is one of the judge's rates.
    figures: tuple[str, str] | None


@dataclass(frozen=True)
class Document:
    """Plain text throughout, in reading order. Each format escapes it in its own way."""

    report: Report
    title: str
    sample: str
    judge: str

    trust: str
    method: str
    checks: Sequence[CheckLine]
    limits: str | None
    on_judge: Sequence[str]

    tally: str
    win_rate: str
    policy: str | None
    on_win_rate: Sequence[str]
    one_order: str
    # What changes how the figures are to be read.
    remarks: Sequence[str]

    decision: Decision
    # The decision with the variants' names, or with the headline where they have none.
    decision_line: str
    headline: str
    reason: str
    next_step: str
    # Sections that belong on the first screen, such as the criteria and why the candidate lost.
    leading: Sequence[Section]
    spending: str

    @property
    def conclusion(self) -> list[str]:
        """The sentences that follow the decision line."""
        headline = "" if self.decision_line.endswith(self.headline) else self.headline
        return [sentence for sentence in (headline, self.reason) if sentence]

    @property
    def on_result(self) -> list[str]:
        """The sentences that follow the tally."""
        return [sentence for sentence in (self.win_rate, self.policy, *self.on_win_rate) if sentence]

    def details(self, most_rows: int) -> list[Section]:
        """`most_rows` limits the tables whose length depends on the user's data."""
        return details(self.report, most_rows)

    @property
    def other_criteria(self) -> dict[str, "Document"]:
        """The document of each criterion but the first, whose figures are this document's."""
        return {name: compose(each) for name, each in list(self.report.criteria.items())[1:]}

    @property
    def check_table(self) -> Table:
        return Table(
            ["Result", "Check", "Finding"], [[each.mark, each.label, each.detail] for each in self.checks]
        )


def compose(report: Report) -> Document:
    checks = [_check_line(check, report) for check in report.gate.checks]
    judge_was_used = any(check.about == "judge" and check.result != "skipped" for check in checks)
    candidate, baseline = variant_names(report)
    headline = _headline(report)
    named = f"Candidate{candidate} against baseline{baseline}." if candidate or baseline else headline
    return Document(
        report=report,
        title=f"The candidate{candidate} against the baseline{baseline}",
        sample=_sample(report),
        judge=f"Judge: {excerpt(report.judge.name)}",
        trust=f"Can this judge be trusted? {_trusted(report)}",
        method=_method(report),
        checks=checks,
        limits=_LIMITS.get(report.calibration) if judge_was_used else None,
        on_judge=on_judge(report),
        tally=_tally(report),
        win_rate=_win_rate(report),
        policy=_policy(report),
        on_win_rate=[*_deciding_rate(report), *on_win_rate(report)],
        one_order=f"{percent(report.win_rate_candidate_first)} with the candidate shown first, "
        f"{percent(report.win_rate_baseline_first)} with the baseline shown first.",
        remarks=remarks(report),
        decision=report.gate.decision,
        decision_line=f"Decision: {report.gate.decision}. {named}",
        headline=headline,
        reason=report.gate.reason,
        next_step=f"Next: {report.gate.next_step}",
        leading=_leading(report),
        spending=spending(report.usage, report.judge_calls),
    )


def _leading(report: Report) -> list[Section]:
    sections = [
        why.why_it_lost(report),
        why.criteria(report),
        why.themes(report.themes) if report.themes else None,
        panel(report.panel) if report.panel else None,
    ]
    return [section for section in sections if section]


def variant_names(report: Report) -> tuple[str, str]:
    """What follows the words "candidate" and "baseline". Equal names are told apart by their sources."""
    same = report.candidate.name == report.baseline.name
    candidate, baseline = (
        f" '{excerpt(variant.name, 80)}'" * (same or variant.name != side)
        + f" ({excerpt(variant.source, 300)})" * same
        for side, variant in (("candidate", report.candidate), ("baseline", report.baseline))
    )
    return candidate, baseline


def _check_line(check: Check, report: Report) -> CheckLine:
    blocks = check.is_blocking and not report.passed
    is_rate = check.name in _RATES
    return CheckLine(
        name=check.name,
        about=check.about,
        result=check.result,
        mark=RESULTS[check.result],
        label=_RATES.get(check.name) or check.name.replace("_", " ").replace(":", " ").capitalize(),
        detail=check.detail,
        blocks=blocks,
        notable=check.about == "judge"
        and (is_rate or check.result not in _ROUTINE.get(check.name, ["skipped"])),
        figures=_rate_figures(check, report) if is_rate else None,
    )


def _rate_figures(check: Check, report: Report) -> tuple[str, str]:
    limits = check.limit if isinstance(check.limit, tuple) else (check.limit,)
    allowed = span(check.limit) if isinstance(check.limit, tuple) else f"up to {percent(check.limit)}"
    value = estimate(check.value, check.interval or getattr(report, f"{check.name}_interval"))
    if check.result == "fail" and check.value is not None:
        exact = max((percent_against(check.value, limit or 0) for limit in limits), key=len)
        value = value.replace(percent(check.value), exact, 1)
    return value, f"allowed {allowed}"


def _headline(report: Report) -> str:
    if report.passed and report.rules.line is None:
        return "The judge is sound; who won was not gated."
    if report.passed and report.rules.release == "no-regression":
        return "No regression was found."
    return HEADLINES[report.gate.decision]


def _sample(report: Report) -> str:
    counts = [
        count(report.cases, "case"),
        count(report.pairs, "pair"),
        count(report.presentations, "presentation"),
    ]
    if report.identical:
        counts.append(f"{report.identical:,} more identical")
    return ", ".join(counts) + "."


def _method(report: Report) -> str:
    which = "each pair of a random sample" if report.single_order or report.early_stop else "each pair"
    return (
        f"A judge often favours an output for being shown first or second. So {which} was shown twice, once in "
        "each order. Only a winner in both orders counts as a winner."
    )


def _trusted(report: Report) -> str:
    gate = report.gate
    if len(report.criteria) > 1:
        answers = {name: _trusted(report.criteria[name]) for name in report.rules.gated}
        if len(set(answers.values())) > 1:
            return " ".join(f"On {name}: {answer[0].lower()}{answer[1:]}" for name, answer in answers.items())
        return answers.popitem()[1]
    results = {check.result for check in gate.checks if check.about == "judge"}
    if gate.decision == "judge_unreliable":
        return "No."
    if gate.decided_by == "people":
        return "It does not matter here: people decided."
    if gate.decision == "too_few":
        return "Too few cases to say."
    if report.rules.policy == "worst-case" and "skipped" in results and gate.decision in ("pass", "fail"):
        return "Its order bias cannot have decided."
    if "pass" in results and results <= {"pass", "skipped"}:
        return "Yes."
    return "It does not matter here." if report.passed else "Not shown yet."


def _tally(report: Report) -> str:
    counts = [
        count(report.wins, "win"),
        count(report.losses, "loss", "losses"),
        count(report.ties, "tie"),
    ]
    apart = {"unresolved": report.unresolved, "excluded": report.excluded}
    counts += [f"{number:,} {name}" for name, number in apart.items() if number]
    criterion = f" on {next(iter(report.criteria))}" if len(report.criteria) > 1 else ""
    return f"Candidate{criterion}: {', '.join(counts)}."


def _win_rate(report: Report) -> str:
    if report.win_rate_interval is None:
        return "No pair counts towards a win rate."
    line = "" if report.rules.line is None else f"; release line {percent(report.rules.line)}"
    return f"Win rate {percent(report.win_rate)} (95% interval {span(report.win_rate_interval)}){line}."


def _deciding_rate(report: Report) -> Iterator[str]:
    """The gate weighs cases alike and counts in several ways, so its figure may differ from the win rate."""
    reading = report.gate.reading
    # The reason for the decision already gives a category's figure.
    if reading and reading.result != "skipped" and not reading.category:
        figure = estimate(reading.win_rate, reading.win_rate_interval)
        criterion = report.gate.criterion if len(report.criteria) > 1 else None
        if percent(reading.win_rate) != percent(report.win_rate):
            rows = report.pairs + report.identical + report.unanswered
            how = [
                criterion and f"on {criterion}",
                reading.title[:1].lower() + reading.title[1:],
                "each case weighing the same" if report.cases != rows else None,
            ]
            yield f"The decision rests on {figure}: {', '.join(filter(None, how))}."


def _policy(report: Report) -> str | None:
    inconsistent = sum(report.outcomes[outcome] for outcome in INCONSISTENT)
    if not inconsistent:
        return None
    said = f"Flipped and unstable pairs ({inconsistent:,}) {POLICIES[report.rules.policy]}"
    if report.rules.policy == "review" and report.unresolved < inconsistent + report.outcomes["invalid"]:
        left = report.unresolved - report.outcomes["invalid"]
        said = f"Labels settled {inconsistent - left:,} of the {inconsistent:,} flipped and unstable pairs"
    return Linked(f"{said}.", outcome="inconsistent")
