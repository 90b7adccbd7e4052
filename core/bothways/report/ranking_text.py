"""The ranking as a reader meets it. The terminal and the page only lay these sections out."""

from collections.abc import Iterator

from bothways.gate.checks import percent
from bothways.report.document import RESULTS
from bothways.report.names import short_names
from bothways.report.ranking import HeadToHead, RankedVariant, Ranking, Standings
from bothways.report.wording import Section, Table, count, excerpt

_NAME_CHARACTERS = 50
_TRUSTED = {"pass": "Yes.", "judge_unreliable": "No."}


def ranking_sections(ranking: Ranking) -> list[Section]:
    """Their keys are judge, ranking, head_to_head, notes and result. A criterion adds ":NAME" to its own."""
    sections = [_judge(ranking)]
    for name, each in (ranking.criteria or {"": ranking}).items():
        on, key = (f" on {name}", f":{name}") if name else ("", "")
        sections += [
            Section(f"Ranking{on}", list(_findings(each)), [_ratings(each)], f"ranking{key}"),
            Section(f"Head to head{on}", [_about_cells(each)], [_head_to_head(each)], f"head_to_head{key}"),
        ]
    if ranking.notes:
        sections.append(Section("Notes", ranking.notes, key="notes"))
    return [*sections, Section(headline(ranking), list(_conclusion(ranking)), key="result")]


def headline(ranking: Ranking) -> str:
    if ranking.gate.decision != "pass":
        return f"Decision: {ranking.gate.decision}. No variant is named best."
    shown = _shown_names(ranking)
    return " ".join(
        f"Best{f' on {name}' if name else ''}: {', '.join(shown[best] for best in each.best) or 'none'}."
        for name, each in (ranking.criteria or {"": ranking}).items()
    )


def _judge(ranking: Ranking) -> Section:
    sample = f"{count(len(ranking.variants), 'variant')}, {count(ranking.cases, 'case')}"
    checks = [check for check in ranking.gate.checks if (check.name, check.result) != ("picks", "pass")]
    return Section(
        f"Can this judge be trusted? {_TRUSTED.get(ranking.gate.decision, 'Not shown yet.')}",
        [
            f"{excerpt(ranking.judge.name)} judged {count(ranking.pairs, 'pair')} in both orders: {sample}.",
            *(f"{RESULTS[check.result]}  {check.detail}" for check in checks),
        ],
        key="judge",
    )


def _findings(standings: Standings) -> Iterator[str]:
    yield "A lead of 100 points means winning about 64% of pairs. Intervals are 95%."
    if len(standings.best) > 1:
        yield "The variants marked best cannot be told from the top one."
    if any(variant.dropped for variant in standings.variants):
        yield "The race dropped each variant that the leader beat. Those are listed by name, in no order of merit."
    if standings.circle:
        shown = _shown_names(standings)
        chain = " beats ".join(shown[name] for name in [*standings.circle, standings.circle[0]])
        yield f"Preferences run in a circle: {chain}. One rating for each variant cannot show that."


def _ratings(standings: Standings) -> Table:
    shown = _shown_names(standings)
    header = ["", "Variant", "Rating", "", "Failed", "Cost each", "Latency"]
    rows = [
        [
            str(number),
            shown[variant.name],
            _rating(variant),
            "best" * (variant.name in standings.best and standings.gate.decision == "pass"),
            count(variant.unanswered, "case") if variant.unanswered else "",
            "" if variant.cost is None else f"${variant.cost:,.{4 if variant.cost >= 0.01 else 6}f}",
            "" if variant.latency is None else f"{variant.latency:,.2f} s",
        ]
        for number, variant in zip(_marks(standings), standings.variants, strict=True)
    ]
    filled = [at for at in range(len(header)) if any(row[at] for row in rows)]
    return Table([header[at] for at in filled], [[row[at] for at in filled] for row in rows])


def _marks(standings: Standings) -> list[str]:
    """A number for each rated variant. A dropped one has no place, so it gets a letter."""
    rated = sum(not variant.dropped for variant in standings.variants)
    letters = (chr(ord("a") + at % 26) * (at // 26 + 1) for at in range(len(standings.variants) - rated))
    return [*map(str, range(1, rated + 1)), *letters]


def _rating(variant: RankedVariant) -> str:
    if variant.rating is None or variant.rating_interval is None:
        return "dropped"
    low, high = variant.rating_interval
    return f"{variant.rating:.0f} ({low:.0f} to {high:.0f})"


def _about_cells(standings: Standings) -> str:
    raced = any(variant.dropped for variant in standings.variants)
    return "Each row's win rate against each column" + (
        ", with the number of cases judged." if raced else "."
    )


def _head_to_head(standings: Standings) -> Table:
    dropped = {variant.name for variant in standings.variants if variant.dropped}
    cells = {
        (cell.variant, cell.opponent): percent(cell.win_rate) + f" ({cell.cases:,})" * bool(dropped)
        for cell in standings.head_to_head
        if cell.cases and not ({cell.variant, cell.opponent} <= dropped and _is_open(cell))
    }
    marks, names = _marks(standings), [variant.name for variant in standings.variants]
    rows = [
        [mark, *(cells.get((name, other), "-") for other in names)]
        for mark, name in zip(marks, names, strict=True)
    ]
    return Table(["", *marks], rows)


def _is_open(cell: HeadToHead) -> bool:
    low, high = cell.win_rate_interval or (0, 1)
    return low <= 0.5 <= high


def _conclusion(ranking: Ranking) -> Iterator[str]:
    if ranking.gate.decision != "pass":
        yield ranking.gate.reason
        yield f"Next: {ranking.gate.next_step}"
    if report := ranking.against_baseline:
        shown = _shown_names(ranking)
        yield (
            f"Decision: {report.gate.decision}. Candidate {shown[report.candidate.name]} against baseline "
            f"{shown[report.baseline.name]}, allowing for its being picked from {report.candidates}."
        )
        yield report.gate.reason
        yield f"Next: {report.gate.next_step}"
    cost = "" if ranking.cost is None else f", about ${ranking.cost:,.4f}"
    yield f"{count(ranking.judge_calls, 'judge call')}{cost}; {ranking.usage.reused:,} verdicts from the store."


def _shown_names(standings: Standings) -> dict[str, str]:
    names = sorted(variant.name for variant in standings.variants)
    return dict(zip(names, short_names(names, _NAME_CHARACTERS), strict=True))
