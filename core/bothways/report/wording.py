"""Small pieces of text that every format shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bothways.gate.checks import percent
from bothways.measure.intervals import Interval
from bothways.printable import printable
from bothways.terms import Decision, Policy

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
POLICIES: dict[Policy, str] = {
    "tie": "count as ties",
    "unresolved": "are unresolved",
    "review": "are unresolved until a person labels them",
    "consistent-only": "are excluded from the win rate",
}


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Section:
    """Plain text, which each format escapes in its own way."""

    title: str
    sentences: Sequence[str] = ()
    tables: Sequence[Table] = field(default=())


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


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
