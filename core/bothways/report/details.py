"""The sections below the summary, for Markdown and HTML."""

from collections.abc import Sequence

from bothways.gate.checks import percent
from bothways.measure.figures import Figures
from bothways.model import VERDICTS, Verdict
from bothways.report.filters import NO_CATEGORY
from bothways.report.findings import findings
from bothways.report.model import Report
from bothways.report.wording import (
    KIND_NAMES,
    KINDS,
    Linked,
    Section,
    Table,
    count,
    dollars,
    estimate,
    excerpt,
    linked_count,
)
from bothways.resolve.outcomes import resolve
from bothways.store.records import Usage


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
            *(_grid_cell(grid[first][second], first, second) for second in used),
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
        key="grid",
    )


def _grid_cell(pairs: int, first: Verdict, second: Verdict) -> str:
    kind = KIND_NAMES[resolve(first, second)].partition(",")[0].lower()
    return Linked(f"{pairs:,} ({kind})", verdicts=f"{first},{second}") if pairs else "0"


def _outcomes(report: Report) -> Section:
    counts = [*report.outcomes.items(), ("identical", report.identical)]
    rows = [[KIND_NAMES[kind], linked_count(n, outcome=kind), KINDS[kind]] for kind, n in counts]
    if report.unanswered:
        lost = linked_count(report.unanswered, outcome="unanswered")
        rows.append([KIND_NAMES["unanswered"], lost, "The candidate gave no answer, which is a loss"])
    return Section(
        "Outcomes",
        [
            "The win rate counts a tie as half a win. With ties left out, it is "
            f"{percent(report.decided_win_rate)}."
        ],
        [Table(["Outcome", "Pairs", "Meaning"], rows)],
        key="outcomes",
    )


def _categories(report: Report, most_rows: int) -> Section | None:
    if not report.categories:
        return None
    rows = [
        [
            Linked(excerpt(name, 80), category=name),
            f"{each.cases:,}",
            linked_count(each.pairs, category=name, outcome="judged"),
            linked_count(each.identical, category=name, outcome="identical"),
            *(
                linked_count(n, category=name, standing=standing)
                for standing, n in (("win", each.wins), ("loss", each.losses), ("tie", each.ties))
            ),
            estimate(each.win_rate, each.win_rate_interval),
            estimate(each.flip_rate, each.flip_rate_interval),
        ]
        for name, each in worst_categories(report)[:most_rows]
    ]
    sentences = [
        "The worst come first. A category that is clearly worse blocks the release, unless accept_categories "
        "lists it."
    ]
    if len(rows) < len(report.categories):
        sentences.append(
            f"These are the worst {len(rows):,}; bias_report.json has all {len(report.categories):,}."
        )
    header = ["Category", "Cases", "Pairs", "Identical", "Wins", "Losses", "Ties", "Win rate", "Flip rate"]
    return Section("Categories", sentences, [Table(header, rows)], key="categories")


def worst_categories(report: Report) -> list[tuple[str, Figures]]:
    """By the upper end of the interval, so that a small category does not come first by chance."""
    rest = {NO_CATEGORY: report.uncategorised} if report.uncategorised else {}
    return sorted(
        (rest | report.categories).items(), key=lambda item: (item[1].win_rate_interval or (1, 1))[1]
    )


def _rules(report: Report) -> Section:
    rows = [[name, _in_words(value)] for name, value in report.rules if name != "criteria"]
    return Section("Policy and limits", tables=[Table(["Setting", "Value"], rows)], key="rules")


def _in_words(value: object) -> str:
    if isinstance(value, list):
        return excerpt(", ".join(value), 400) or "none"
    return "on" if value is True else "off" if value is False else str(value)


def spending(usage: Usage, calls_now: int) -> str:
    parts = [count(calls_now, "judge call")]
    if usage.calls != calls_now:
        parts[0] += f" now, {usage.calls:,} in the run"
    if usage.reused:
        parts.append(f"{count(usage.reused, 'verdict')} reused")
    if usage.input_tokens is not None:
        parts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens or 0:,} out")
        parts.append("price unknown" if usage.cost is None else dollars(usage.cost))
    return "; ".join(parts) + "."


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
        ("Calls and tokens", spending(usage, report.judge_calls)),
        ("Cached input tokens", usage.cached_tokens and f"{usage.cached_tokens:,}"),
        ("Failed attempts", usage.failed_attempts and f"{usage.failed_attempts:,}"),
        ("Time judging", usage.calls and f"{usage.seconds:,.1f} s"),
    ]
    rows = [[name, excerpt(str(value), 400)] for name, value in facts if value]
    return Section("The judge and the run", tables=[Table(["Item", "Value"], rows)], key="run")
