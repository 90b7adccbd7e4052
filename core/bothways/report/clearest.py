"""The candidate's clearest losses, with their texts. They are shown only on request."""

from heapq import nsmallest

from bothways.judges.parse import reasons
from bothways.model import ORDERS
from bothways.report.view import RunView
from bothways.report.wording import Section, Table, excerpt
from bothways.resolve.outcomes import JudgedPair, resolve

_MOST_PAIRS = 3
_CHARACTERS = 600


def clearest_losses(view: RunView) -> list[Section]:
    """Losses that no label or repeat disputes, from a failing category first, and short enough to read."""
    view = view.of(view.blocking_criterion)
    failing = {each.category for each in view.report.gate.readings if each.category and each.result == "fail"}

    def doubts(pair: JudgedPair) -> tuple[bool, bool, bool, int]:
        repeated = all(resolve(*verdicts) == "baseline" for verdicts in pair.repeats)
        length = pair.baseline_length + pair.candidate_length
        return pair.best_label not in (None, "baseline"), not repeated, pair.category not in failing, length

    losses = nsmallest(_MOST_PAIRS, (pair for pair in view.pairs if pair.outcome == "baseline"), key=doubts)
    sections = []
    for number, entry in enumerate(view.entries(losses), 1):
        texts = {
            "Task": entry.texts.task,
            "Baseline": entry.texts.baseline,
            "Candidate": entry.texts.candidate,
        }
        for order, slot in zip(ORDERS, "BA", strict=True):
            texts[f"Reasons (the candidate is {slot})"] = reasons(entry.replies[order].text, view.criterion)
        rows = [[name, excerpt(text, _CHARACTERS)] for name, text in texts.items()]
        about = excerpt(", ".join(filter(None, [entry.judged.id, entry.judged.category, view.criterion])))
        sections.append(Section(f"Clear loss {number}", tables=[Table(["Pair", about], rows)]))
    return sections
