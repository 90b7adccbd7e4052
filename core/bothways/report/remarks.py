"""The notes of a report: what changes how its figures are to be read."""

from collections.abc import Iterator

from bothways.report.model import Report
from bothways.report.wording import Linked, count, estimate, excerpt, skip_reason, some


def remarks(report: Report) -> list[str]:
    return [*_on_rules(report), *_on_pairs(report), *report.notes]


def _on_rules(report: Report) -> Iterator[str]:
    if report.passed and report.refused_before:
        runs = count(len(report.refused_before), "earlier run")
        yield f"The same pairs and judge were refused before, in {runs}: {some(report.refused_before, 3)}."
    if report.changed_after_judging:
        yield f"Rules were changed after judging: {'; '.join(report.changed_after_judging)}."
    if stop := report.early_stop:
        yield (
            f"Stopped early, after {stop.cases_judged:,} of {stop.cases_total:,} cases (seed {stop.seed}). "
            "The figures are about those cases, and their intervals allow for the stop."
        )
    if single := report.single_order:
        yield Linked(
            f"Judged in one order only, and counted apart: {single.candidate:,} for the candidate, "
            f"{single.baseline:,} for the baseline, {single.tie:,} tied, {single.identical:,} identical, "
            f"{single.invalid:,} invalid; win rate {estimate(single.win_rate, single.win_rate_interval)}.",
            outcome="uncounted",
        )


def _on_pairs(report: Report) -> Iterator[str]:
    if report.skipped:
        reasons = ", ".join(f"{number:,} {skip_reason(code)}" for code, number in report.skipped.items())
        yield Linked(
            f"Skipped {count(sum(report.skipped.values()), 'output')}: {reasons}.", outcome="skipped"
        )
    if report.unanswered:
        lost = count(report.unanswered, "missing candidate output")
        yield Linked(f"The gate counts {lost} as lost.", outcome="unanswered")
    if report.left_out:
        yield f"Left out {count(report.left_out, 'case')} that the candidate was never asked."
    if report.unseen_columns:
        yield f"The judge did not see these columns: {some(report.unseen_columns, 12)}."
    if report.too_long:
        names = some([name or "(no id)" for name in report.too_long])
        yield f"{count(len(report.too_long), 'pair')} too long for the judge's context, so invalid: {names}."
    for side, outputs in report.thinking.items():
        if outputs:
            yield f"Left out the thinking at the start of {count(outputs, f'{side} output')}."
    if report.masked:
        yield f"Masked {count(report.masked, 'model or provider name')} in the outputs."
    if report.invalid_reply:
        yield Linked(f'One invalid reply: "{excerpt(report.invalid_reply, 120)}"', outcome="invalid")
