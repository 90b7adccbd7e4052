"""The sections below the summary, for Markdown and HTML."""

from collections.abc import Sequence

from bothways.gate.checks import percent
from bothways.report.findings import findings
from bothways.report.model import Report
from bothways.report.summary import Summary
from bothways.report.wording import KINDS, Section, Table, estimate, excerpt
from bothways.resolve.outcomes import resolve
from bothways.terms import VERDICTS


def details(report: Report, most_rows: int) -> list[Section]:
    """`most_rows` limits the tables whose length depends on the user's data."""
    sections = [
        _grid(report),
        _outcomes(report),
        _categories(report, most_rows),
        *findings(report),
        _rules(report),
        _run(report),
    ]
    return [section for section in sections if section]


def _grid(report: Report) -> Section:
    grid = report.verdict_grid
    used = [v for v in VERDICTS if v in ("A", "B", "TIE") or any(grid[v][o] + grid[o][v] for o in VERDICTS)]
    rows = [
        [
            f"Baseline first: {first}",
            *(f"{n:,} {resolve(first, second)}" if (n := grid[first][second]) else "0" for second in used),
        ]
        for first in used
    ]
    return Section(
        "Verdicts in the two orders",
        [
            "A is the output shown first and B the one shown second. A judge that follows the content says A in "
            "one order and B in the other. One that follows the position gives the same letter twice."
        ],
        [Table(["Pairs", *(f"Candidate first: {verdict}" for verdict in used)], rows)],
    )


def _outcomes(report: Report) -> Section:
    counts = [*report.outcomes.items(), ("identical", report.identical)]
    return Section(
        "Outcomes",
        [
            "The win rate counts a tie as half a win. With ties left out, it is "
            f"{percent(report.decided_win_rate)}."
        ],
        [Table(["Outcome", "Pairs", "Meaning"], [[kind, f"{n:,}", KINDS[kind]] for kind, n in counts])],
    )


def _categories(report: Report, most_rows: int) -> Section | None:
    if not report.categories:
        return None
    largest = sorted(report.categories.items(), key=lambda item: -item[1].cases)[:most_rows]
    rows = [
        [
            excerpt(name, 80),
            *(f"{n:,}" for n in (each.cases, each.pairs, each.identical, each.wins, each.losses, each.ties)),
            estimate(each.win_rate, each.win_rate_interval),
            estimate(each.flip_rate, each.flip_rate_interval),
        ]
        for name, each in largest
    ]
    sentences = ["The gate does not look at categories. Among many, a few will stand out by chance."]
    if len(rows) < len(report.categories):
        sentences.append(
            f"These are the largest {len(rows):,}; bias_report.json has all {len(report.categories):,}."
        )
    header = ["Category", "Cases", "Pairs", "Identical", "Wins", "Losses", "Ties", "Win rate", "Flip rate"]
    return Section("Categories", sentences, [Table(header, rows)])


def _rules(report: Report) -> Section:
    rows = [[name, str(value)] for name, value in report.rules]
    return Section("Policy and limits", tables=[Table(["Setting", "Value"], rows)])


def _run(report: Report) -> Section:
    judge, usage = report.judge, report.usage
    facts: Sequence[tuple[str, object]] = [
        ("Run", report.run),
        ("Started", f"{report.created:%Y-%m-%d %H:%M %Z}"),
        ("Baseline", f"{report.baseline.name} ({report.baseline.source})"),
        ("Candidate", f"{report.candidate.name} ({report.candidate.source})"),
        ("Judge", judge.name),
        ("Fingerprint", report.judge_fingerprint),
        ("Endpoint", judge.endpoint),
        ("Judge settings", ", ".join(f"{name} = {value}" for name, value in judge.settings.items())),
        ("Served models", ", ".join(judge.served_models)),
        ("Calls and tokens", Summary(report).spending),
        ("Cached input tokens", usage.cached_tokens and f"{usage.cached_tokens:,}"),
        ("Failed attempts", usage.failed_attempts and f"{usage.failed_attempts:,}"),
        ("Time judging", usage.calls and f"{usage.seconds:,.1f} s"),
    ]
    rows = [[name, excerpt(str(value), 400)] for name, value in facts if value]
    return Section("The judge and the run", tables=[Table(["Item", "Value"], rows)])
