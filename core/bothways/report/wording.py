"""Small pieces of text that every format shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from bothways.gate.checks import percent
from bothways.measure.intervals import Interval
from bothways.model import Decision, Policy
from bothways.report.printable import printable

HEADLINES: dict[Decision, str] = {
    "pass": "The candidate may be released.",
    "fail": "The candidate misses the release line.",
    "inconclusive": "The evidence does not settle it yet.",
    "judge_unreliable": "The judge cannot be trusted, so there is no winner.",
    "too_few": "There are too few cases to decide.",
}
# The seven outcomes, then the pairs that have none.
KINDS = {
    "candidate": "The candidate won in both orders",
    "baseline": "The baseline won in both orders",
    "tie": "A tie in both orders",
    "flip_first": "The output shown first won both times",
    "flip_second": "The output shown second won both times",
    "unstable": "A tie in one order, a winner in the other",
    "invalid": "No clear verdict in at least one order",
    "identical": "Equal outputs, tied without a call",
    "uncounted": "Outside the sample that the figures count",
}
# The same, in a word or two.
KIND_NAMES = {
    "candidate": "Win",
    "baseline": "Loss",
    "tie": "Tie",
    "flip_first": "Flipped, first shown won",
    "flip_second": "Flipped, second shown won",
    "unstable": "Unstable",
    "invalid": "Invalid",
    "identical": "Identical",
    "uncounted": "Not counted",
    "unanswered": "Unanswered",
}
# Each completes "3 outputs ...". SIDE is the variant that starts the reason's code.
_SKIPPED = {
    "baseline_only": "with no row from the candidate",
    "candidate_only": "with no row from the baseline",
    "error": "where the SIDE failed",
    "no_output": "where the SIDE gave no output",
    "attachment": "where the SIDE has an attachment",
    "not_asked": "never put to the SIDE",
    "pending": "that the SIDE has not finished",
    "superseded": "replaced by a rerun of the SIDE",
    "no_counterpart": "with no usable counterpart",
    "missing_trial": "whose trial the candidate lacks",
    "extra_trial": "from a spare trial",
    "both_empty": "empty on both sides",
    "no_key": "with no key to pair by",
    "no_verdict": "with no recorded verdict",
    "failed_judge_call": "whose recorded call failed",
    "mismatched_games": "whose two games differ",
}
POLICIES: dict[Policy, str] = {
    "tie": "count as ties",
    "unresolved": "are unresolved",
    "review": "are unresolved until a person labels them",
    "consistent-only": "are excluded from the win rate",
    "worst-case": "count as losses for a pass and as wins for a fail",
}


class Linked(str):
    """Text about certain pairs. A format that can link leads to them, and any other shows the text."""

    # Filters of the pair browser, such as {"outcome": "flip_first"}.
    pairs: Mapping[str, str]

    def __new__(cls, text: str, **pairs: str) -> Self:
        linked = super().__new__(cls, text)
        linked.pairs = pairs
        return linked


def linked_count(number: int, **pairs: str) -> str:
    return Linked(f"{number:,}", **pairs) if number else "0"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Section:
    """Plain text, which each format escapes in its own way."""

    title: str
    sentences: Sequence[str] = ()
    tables: Sequence[Table] = ()
    # Stays the same when the title is reworded, for a format that lays a section out in its own way.
    key: str = ""


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.4f}"


def skip_reason(code: str) -> str:
    side, _, problem = code.partition("_")
    if code not in _SKIPPED and side in ("baseline", "candidate") and problem in _SKIPPED:
        return _SKIPPED[problem].replace("SIDE", side)
    return _SKIPPED.get(code) or f"marked {code.replace('_', ' ')}"


def span(interval: Interval) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"


def estimate(value: float | None, interval: Interval | None) -> str:
    return f"{percent(value)} ({span(interval)})" if interval and value is not None else percent(value)


def excerpt(text: str, most: int = 200) -> str:
    """Users' text on one line, with a mark where it was cut."""
    line = " ".join(text.split())
    return printable(line if len(line) <= most else f"{line[: most - 3]}...")


def some(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(excerpt(name, 60) for name in names[:most]) + rest


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows of cells as lines of columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
