"""The filters of the pair list, and the words for their values. A page's address holds the values."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from bothways.model import FLIPS, INCONSISTENT
from bothways.report.wording import KINDS
from bothways.resolve.outcomes import JudgedPair

NO_CATEGORY = "(no category)"
# In the order of the list: the most telling first.
BADGES = {
    "flip_first": "Flipped",
    "flip_second": "Flipped",
    "unstable": "Unstable",
    "invalid": "No verdict",
    "baseline": "Lost",
    "unanswered": "Unanswered",
    "candidate": "Won",
    "tie": "Tied",
    "identical": "Identical",
    "uncounted": "Not counted",
    "skipped": "Skipped",
}
MEANINGS = {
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


def address(filters: Mapping[str, str]) -> str:
    """The link, within a page, to the pairs that pass these filters."""
    return f"#{urlencode(filters or {'outcome': ''})}"


def control(
    name: str, label: str, words: Mapping[str, str] | None = None, *, shown: bool = True
) -> dict[str, Any]:
    """Without `words`, the values speak for themselves. One that is not `shown` appears once a link sets it."""
    return {"name": name, "label": label, "options": words and list(words.items()), "onlyWhenSet": not shown}


def report_controls(*, categories: bool, labels: bool, themes: bool) -> list[dict[str, Any]]:
    return [
        control("outcome", "Outcome", MEANINGS),
        control("standing", "Counts as", STANDINGS),
        control("category", "Category", shown=categories),
        control("theme", "Theme", shown=themes),
        control("label", "Labels", _LABELS, shown=labels),
        control("verdicts", "Verdicts, baseline first and candidate first", shown=False),
    ]


def outcome_values(kind: str) -> list[str]:
    """The kind of pair, then the wider groups that it belongs to."""
    groups = {"flipped": kind in FLIPS, "inconsistent": kind in INCONSISTENT, "skipped": kind == "unanswered"}
    return [kind, *(group for group, holds in groups.items() if holds)]


def label_values(pair: JudgedPair) -> list[str]:
    holds = {
        "any": pair.best_label is not None,
        "disagrees": pair.best_label is not None and pair.outcome not in (None, pair.best_label),
    }
    return [value for value in holds if holds[value]]
