"""The filters of the pair list, and the words for their values. A page's address holds the values."""

from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import urlencode

from bothways.model import FLIPS, INCONSISTENT, LABELS, OUTCOMES
from bothways.report.printable import printable
from bothways.report.view import RunView
from bothways.report.wording import KIND_NAMES, KINDS
from bothways.resolve.outcomes import JudgedPair

NO_CATEGORY = "(no category)"
NO_THEME = "none"
# In the order of the list: the most telling first.
_ORDER = (*INCONSISTENT, "invalid", "baseline", "unanswered", "candidate", "tie", "identical", "uncounted")
BADGES = {kind: KIND_NAMES[kind].partition(",")[0] for kind in _ORDER} | {"skipped": "Skipped"}
RANKS = {kind: rank for rank, kind in enumerate(BADGES)}
MEANINGS = {
    "judged": "Judged in both orders",
    "inconsistent": "Inconsistent: flipped or unstable",
    "flipped": "Flipped: the winner changed with the order",
    **KINDS,
    "unanswered": "Only the baseline gave an output",
    "skipped": "An output that made no pair",
}
TONES = {"candidate": "good", "baseline": "bad", "unanswered": "bad"} | dict.fromkeys(
    (*INCONSISTENT, "invalid"), "open"
)
STANDINGS = {
    "win": "A win",
    "loss": "A loss",
    "tie": "A tie",
    "unresolved": "Unresolved",
    "excluded": "Excluded",
}
VERDICTS = {"TIE": "A tie", "ABSTAIN": "The judge declined to choose", "INVALID": "No verdict could be read"}
_LABELS = {
    "any": "Labelled",
    "disagrees": "The label and the judge differ",
    "disputed": "Reviewers disagree",
}
_SAID = {"baseline": "the baseline", "candidate": "the candidate", "tie": "a tie", "invalid": "no verdict"}
# The cells of the table of the judge against labels.
_AGREEMENT = {"all": "Every pair that it counts"} | {
    f"{label},{said}": f"Label: {_SAID[label]}. Judge: {_SAID[said]}" for label in LABELS for said in _SAID
}


def address(filters: Mapping[str, str]) -> str:
    """The link, within a page, to the pairs that pass these filters."""
    values = {name: printable(value) for name, value in filters.items()}
    return f"#{urlencode(values or {'outcome': ''})}"


def control(
    name: str, label: str, words: Mapping[str, str] | None = None, *, shown: bool = True
) -> dict[str, Any]:
    """Without `words`, the values speak for themselves. One that is not `shown` appears once a link sets it."""
    return {"name": name, "label": label, "options": words and list(words.items()), "onlyWhenSet": not shown}


def report_controls(view: RunView) -> list[dict[str, Any]]:
    themes = view.report.themes
    titles = {printable(title): printable(title) for title in (themes.by_pair().values() if themes else ())}
    labelled = any(label_values(pair) for each in (view, *view.criteria.values()) for pair in each.every_pair)
    return [
        control("outcome", "Outcome", MEANINGS),
        control("standing", "Counts as", STANDINGS),
        control("category", "Category", shown=bool(view.report.categories)),
        control(
            "theme", "Theme, written by a model", titles | {NO_THEME: "Fits no theme"}, shown=bool(titles)
        ),
        control("label", "Labels", _LABELS, shown=labelled),
        control("reviewer", "Reviewer", shown=False),
        control("agreement", "The judge against labels", _AGREEMENT, shown=False),
        control("length", "Candidate's length / baseline's", shown=False),
        control("verdicts", "Verdicts in the two orders", shown=False),
    ]


@cache
def outcome_values(kind: str) -> list[str]:
    """The kind of pair, then the wider groups that it belongs to."""
    groups = {
        "judged": kind in OUTCOMES,
        "flipped": kind in FLIPS,
        "inconsistent": kind in INCONSISTENT,
        "skipped": kind == "unanswered",
    }
    return [kind, *(group for group, holds in groups.items() if holds)]


def label_values(pair: JudgedPair) -> list[str]:
    if not (pair.label or pair.votes):
        return []
    holds = {
        "any": pair.best_label is not None,
        "disagrees": pair.best_label is not None and pair.outcome not in (None, pair.best_label),
        "disputed": len({choice for _, choice in pair.votes}) > 1,
    }
    return [value for value in holds if holds[value]]
