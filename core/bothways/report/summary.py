"""The report in plain sentences, each written once for the terminal, Markdown and HTML."""

from collections.abc import Iterator
from dataclasses import dataclass

from bothways.gate.checks import Check, percent
from bothways.report.model import Report
from bothways.report.wording import HEADLINES, POLICIES, count, estimate, excerpt, some, span
from bothways.terms import INCONSISTENT

RESULTS = {"pass": "ok", "fail": "FAIL", "undecided": "OPEN", "skipped": "unused"}
ONE_ORDER = "What one order alone would have claimed"
METHOD = (
    "A judge often favours an output for being shown first or second. So each pair was shown twice, once in "
    "each order. Only a winner in both orders counts as a winner."
)


@dataclass(frozen=True)
class Summary:
    report: Report

    @property
    def title(self) -> str:
        names = {"candidate": self.report.candidate.name, "baseline": self.report.baseline.name}
        return " against ".join(
            f"the {side}" if name == side else f"the {side} '{excerpt(name, 80)}'"
            for side, name in names.items()
        ).replace("the", "The", 1)

    @property
    def sample(self) -> str:
        report = self.report
        counts = [
            count(report.cases, "case"),
            count(report.pairs, "pair"),
            count(report.presentations, "presentation"),
        ]
        if report.identical:
            counts.append(f"{report.identical:,} more identical")
        return ", ".join(counts) + "."

    @property
    def judge(self) -> str:
        return f"Judge: {excerpt(self.report.judge.name)}"

    @property
    def judge_checks(self) -> list[Check]:
        return [check for check in self.report.gate.checks if check.about == "judge"]

    @property
    def trust(self) -> str:
        return f"Can this judge be trusted? {self._trusted()}"

    @property
    def limits(self) -> str | None:
        return {
            "none": "These limits are placeholders until you run 'bothways calibrate'.",
            "stale": "These limits are placeholders until you run 'bothways calibrate' again.",
            "current": None,
        }[self.report.calibration]

    @property
    def tally(self) -> str:
        report = self.report
        counts = [
            count(report.wins, "win"),
            count(report.losses, "loss", "losses"),
            count(report.ties, "tie"),
        ]
        apart = {"unresolved": report.unresolved, "excluded": report.excluded}
        counts += [f"{number:,} {name}" for name, number in apart.items() if number]
        return f"Candidate: {', '.join(counts)}."

    @property
    def win_rate(self) -> str:
        report = self.report
        if report.win_rate_interval is None:
            return "No pair counts towards a win rate."
        line = "" if report.rules.line is None else f"; release line {percent(report.rules.line)}"
        return f"Win rate {percent(report.win_rate)} (95% interval {span(report.win_rate_interval)}){line}."

    @property
    def policy(self) -> str | None:
        inconsistent = sum(self.report.outcomes[outcome] for outcome in INCONSISTENT)
        if not inconsistent:
            return None
        return f"Flipped and unstable pairs ({inconsistent:,}) {POLICIES[self.report.rules.policy]}."

    @property
    def one_order(self) -> str:
        report = self.report
        return (
            f"{percent(report.win_rate_candidate_first)} with the candidate shown first, "
            f"{percent(report.win_rate_baseline_first)} with the baseline shown first."
        )

    @property
    def headline(self) -> str:
        report = self.report
        if report.passed and report.rules.line is None:
            return "The judge is sound; who won was not gated."
        return HEADLINES[report.gate.decision]

    @property
    def decision(self) -> str:
        return f"Decision: {self.report.gate.decision}. {self.headline}"

    @property
    def next_step(self) -> str:
        return f"Next: {self.report.gate.next_step}"

    @property
    def spending(self) -> str:
        usage = self.report.usage
        parts = [count(self.report.judge_calls, "judge call")]
        if usage.calls != self.report.judge_calls:
            parts[0] += f" now, {usage.calls:,} in the run"
        if usage.reused:
            parts.append(f"{count(usage.reused, 'verdict')} reused")
        if usage.input_tokens is not None:
            parts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens or 0:,} out")
            parts.append("price unknown" if usage.cost is None else f"${usage.cost:,.4f}")
        return "; ".join(parts) + "."

    @property
    def remarks(self) -> list[str]:
        """What changes how the figures are to be read."""
        return [*self._on_rules(), *self._on_pairs(), *self.report.notes]

    def _trusted(self) -> str:
        gate, results = self.report.gate, {check.result for check in self.judge_checks}
        if gate.decision == "judge_unreliable":
            return "No."
        if gate.decision == "too_few":
            return "Too few cases to say."
        if "pass" in results and results <= {"pass", "skipped"}:
            return "Yes."
        return "It does not matter here." if self.report.passed else "Not shown yet."

    def _on_rules(self) -> Iterator[str]:
        report = self.report
        if report.changed_after_judging:
            yield f"Rules were changed after judging: {'; '.join(report.changed_after_judging)}."
        if stop := report.early_stop:
            yield (
                f"Stopped early, after {stop.cases_judged:,} of {stop.cases_total:,} cases (seed {stop.seed}). "
                "The figures are about those cases, and their intervals allow for the stop."
            )
        if single := report.single_order:
            yield (
                f"Judged in one order only, and counted apart: {single.candidate:,} for the candidate, "
                f"{single.baseline:,} for the baseline, {single.tie:,} tied, {single.identical:,} identical, "
                f"{single.invalid:,} invalid; win rate {estimate(single.win_rate, single.win_rate_interval)}."
            )

    def _on_pairs(self) -> Iterator[str]:
        report = self.report
        if report.skipped:
            reasons = ", ".join(f"{number:,} {reason}" for reason, number in report.skipped.items())
            yield f"Skipped {count(sum(report.skipped.values()), 'output')}: {reasons}."
        if report.unanswered:
            yield f"The gate counts {count(report.unanswered, 'missing candidate output')} as lost."
        if report.too_long:
            names = some([name or "(no id)" for name in report.too_long])
            yield f"{count(len(report.too_long), 'pair')} too long for the judge's context, so invalid: {names}."
        if report.masked:
            yield f"Masked {count(report.masked, 'model or provider name')} in the outputs."

        if report.invalid_reply:
            yield f'One invalid reply: "{excerpt(report.invalid_reply, 120)}"'
