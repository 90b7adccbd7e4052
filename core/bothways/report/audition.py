"""An audition in words."""

import json

from bothways.gate.checks import percent
from bothways.report.wording import Section, Table, count, excerpt
from bothways.swap.audition import FEWEST_CASES, Audition, Entrant

_PANELS_SHOWN = 6
_HEADER = ("Judge", "Flips", "Slot A", "Invalid", "Agrees", "Calls", "Cost", "Time", "Checks")
_CHECKS = {
    "flip_rate": "flips",
    "slot_a_share": "slot A",
    "invalid_rate": "invalid",
    "picks": "ties",
    "agreement": "labels",
    "verbosity": "length",
}


def audition_sections(audition: Audition) -> list[Section]:
    numbers = {judge.judges[0]: str(number) for number, judge in enumerate(audition.judges, 1)}

    def numbered(entrant: Entrant) -> str:
        return "+".join(numbers[name] for name in entrant.judges)

    panels = [
        panel
        for place, panel in enumerate(audition.panels)
        if place < _PANELS_SHOWN or len(panel.judges) == len(numbers) or panel.judges == audition.recommended
    ]
    rows = [_row(f"{numbered(judge)} {excerpt(judge.judges[0], 60)}", judge) for judge in audition.judges]
    rows += [_row(f"Panel {numbered(panel)}", panel) for panel in panels]
    by_name = {judge.judges[0]: judge for judge in audition.judges}
    worse = [
        _worse(f"Panel {numbered(panel)}", panel, by_name[panel.worse_than])
        for panel in panels
        if panel.worse_than
    ]
    sections = [Section("Audition", _introduction(audition), [Table(_HEADER, rows)])]
    if worse:
        sections.append(Section("Panels that are worse than their best member", worse))
    return [*sections, _recommendation(audition)]


def settings_line(judges: list[str]) -> str:
    """A JSON string or list of strings is also TOML."""
    return f"judge = {json.dumps(judges if len(judges) > 1 else judges[0], ensure_ascii=False)}"


def _introduction(audition: Audition) -> list[str]:
    on = f" The figures are for {audition.criterion}." if audition.criterion else ""
    return [
        f"Each judge saw {count(audition.pairs, 'pair')} from {count(audition.cases, 'case')} in both orders, "
        f"{audition.labelled:,} of them labelled.{on}",
        "A flip is the same slot picked in both orders. Calls and time are for one presentation, and the cost is "
        "for the whole sample.",
    ]


def _row(title: str, entrant: Entrant) -> list[str]:
    rates = (entrant.flip_rate, entrant.slot_a_share, entrant.invalid_rate, entrant.agreement)
    failed = (
        _CHECKS.get(check, check) + on + name
        for check, on, name in (each.partition(" on ") for each in entrant.failed)
    )
    return [
        title,
        *map(percent, rates),
        f"{entrant.calls:.1f}",
        "n/a" if entrant.cost is None else f"${entrant.cost:,.{2 if entrant.cost >= 0.1 else 4}f}",
        f"{entrant.seconds:.1f} s",
        f"fails: {', '.join(failed)}" if entrant.failed else "ok",
    ]


def _worse(title: str, panel: Entrant, member: Entrant) -> str:
    measure = (
        "gives the same result in both orders on" if panel.agreement is None else "agrees with the labels on"
    )
    return f"{title} {measure} {percent(panel.score)} of pairs, and {member.judges[0]} alone on {percent(member.score)}."


def _recommendation(audition: Audition) -> Section:
    if audition.recommended is None:
        return Section("Recommended: none.", _why_none(audition))
    by = "agrees with the labels" if audition.labelled else "gives the same result in both orders"
    sentences = [
        f"Of those that pass the checks, it is the simplest and cheapest that {by} about as often as the best."
    ]
    if not audition.labelled:
        sentences.append(
            "With no labels, nothing shows that it is right. `bothways review` collects some after a run."
        )
    return Section(f"Recommended: {' + '.join(audition.recommended)}", sentences)


def _why_none(audition: Audition) -> list[str]:
    if audition.cases < FEWEST_CASES:
        return [
            f"It takes {FEWEST_CASES} cases whose outputs differ to try a judge. Add cases, or raise --sample."
        ]
    return [
        *(f"{judge.judges[0]}: {' '.join(judge.failed.values())}" for judge in audition.judges),
        "Try a stronger judge. Or run with --policy worst-case, which no bias for a slot can sway, or let people "
        "decide with `bothways review --settle`.",
    ]
