"""The sections that say where and why the candidate lost: criteria, plain causes and themes."""

from collections.abc import Iterator

from bothways.gate.checks import percent
from bothways.report.details import worst_categories
from bothways.report.explanations import LossCauses, ThemeGroup, Themes
from bothways.report.model import Report
from bothways.report.wording import Linked, Section, Table, count, estimate, excerpt, linked_count

_MOST_NAMED = 3
# A cause is named if it accounts for this share of the losses.
_NOTABLE_SHARE = 0.1
# Length is named if it marks half of the losses, and this much more of them than of the other pairs.
_LENGTH_GAP = 0.25
_PLURALS = {"loss": "losses", "win": "wins"}


def why_it_lost(report: Report) -> Section | None:
    """Only a `fail` has this section."""
    if report.gate.decision != "fail":
        return None
    failed = {name: each for name, each in report.criteria.items() if _blocks(report, name, "fail")}
    worst = sorted(failed, key=lambda name: failed[name].win_rate or 0)
    sentences = [
        Linked(f"It lost on {name}: win rate {_rate(failed[name])}.", criterion=name, standing="loss")
        for name in worst
    ]
    # Categories and causes are those of the criterion on which it did worst.
    criterion = {"criterion": worst[0]} if worst else {}
    lost = failed[worst[0]] if worst else report
    said = [*sentences, *_categories(lost, criterion), *_causes(lost, criterion)]
    return Section("Why it lost", said, key="losses") if said else None


def criteria(report: Report) -> Section | None:
    if not report.criteria:
        return None
    rows = [
        [
            Linked(name, criterion=name),
            each.gate.decision if report.rules.criteria[name].gated else "not gated",
            _rate(each),
            percent(each.flip_rate),
        ]
        for name, each in report.criteria.items()
    ]
    first, *others = report.criteria
    sentences = [f"The other figures are those of the first criterion, {first}."] if others else []
    table = Table(["Criterion", "Result", "Win rate", "Flip rate"], rows)
    return Section("Criteria", sentences, [table], key="criteria")


def themes(found: Themes) -> Section:
    criterion = {"criterion": found.criterion} if found.criterion else {}
    about = f" on {found.criterion}" if found.criterion else ""
    sentences = [group.problem for group in found.groups if group.problem]
    tables = [_theme_table(group, criterion) for group in found.groups if group.themes]
    sentences.insert(
        0,
        f"The model {excerpt(found.model, 80)} wrote these themes and assigned the pairs. bothways counted them. "
        "They enter no decision."
        if tables
        else f"No themes were found by {excerpt(found.model, 80)}.",
    )
    return Section(f"Themes in the judge's reasons{about} (model-written)", sentences, tables, key="themes")


def _theme_table(group: ThemeGroup, criterion: dict[str, str]) -> Table:
    which = {"standing": group.standing, **criterion}
    rows = [[theme.title, linked_count(theme.count, theme=theme.title, **which)] for theme in group.themes]
    rows.append(["No theme", linked_count(group.unmatched, theme="none", **which)])
    return Table(
        [f"Why it {'lost' if group.standing == 'loss' else 'won'}", _PLURALS[group.standing].title()], rows
    )


def _blocks(report: Report, name: str, decision: str) -> bool:
    return report.rules.criteria[name].gated and report.criteria[name].gate.decision == decision


def _rate(report: Report) -> str:
    return estimate(report.win_rate, report.win_rate_interval)


def _categories(report: Report, criterion: dict[str, str]) -> Iterator[str]:
    if len(report.categories) == 1 and next(iter(report.categories.values())).cases == report.cases:
        return
    losing = [(name, each) for name, each in worst_categories(report) if each.losses > each.wins]
    for name, each in losing[:_MOST_NAMED]:
        tally = f"{count(each.losses, 'loss', 'losses')} and {count(each.wins, 'win')}"
        where = f"In the category '{excerpt(name, 80)}'" if name in report.categories else "In no category"
        yield Linked(f"{where}: {tally}.", category=name, standing="loss", **criterion)


def _causes(report: Report, criterion: dict[str, str]) -> Iterator[str]:
    causes = report.loss_causes
    of_losses = f"of the {count(report.losses, 'loss', 'losses')}"
    if report.unanswered and report.unanswered >= _NOTABLE_SHARE * report.losses:
        said = f"In {report.unanswered:,} {of_losses} the candidate failed or gave no output."
        yield Linked(said, outcome="unanswered")
    if causes is None:
        return
    outputs = {
        "is empty": causes.empty,
        "reads as an error": causes.errors,
        "reads as a refusal": causes.refusals,
    }
    for what, number in outputs.items():
        if number and number >= _NOTABLE_SHARE * report.losses:
            yield Linked(f"In {number:,} {of_losses} its output {what}.", outcome="baseline", **criterion)
    # Errors and refusals are short, so length is named only for what they leave unexplained.
    if sum(outputs.values()) < causes.losses / 2:
        yield from _length(causes, of_losses, report.losses)


def _length(causes: LossCauses, of_losses: str, losses: int) -> Iterator[str]:
    lengths = {
        "shorter": (causes.shorter, causes.others_shorter),
        "longer": (causes.longer, causes.others_longer),
    }
    for word, (lost, others) in lengths.items():
        elsewhere = others / causes.others if causes.others else 0
        if lost and lost >= losses / 2 and lost / causes.losses - elsewhere >= _LENGTH_GAP:
            against = (
                f", against {others:,} of the {count(causes.others, 'other pair')}" if causes.others else ""
            )
            yield f"Length may explain it: its output is much {word} in {lost:,} {of_losses}{against}."
