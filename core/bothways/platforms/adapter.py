"""An adapter pulls a platform's outputs and pushes neutral scores back. Nothing else is its job."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bothways.errors import InputError
from bothways.pairs.outputs import Rows, Variant
from bothways.terms import Outcome, Verdict

if TYPE_CHECKING:
    from bothways.report.model import Report
    from bothways.settings import Settings


@dataclass(slots=True, kw_only=True)
class RowScore:
    """The scores of one row. Where one is None, the row must be left with no score of that name."""

    # `Output.ref` of each side. None for a side that has no row, or whose rows are on another platform.
    candidate: Any
    baseline: Any = None
    win: float | None = None
    flip: int | None = None
    # None for an output that made no pair.
    outcome: Outcome | None = None
    # The outcome and the judge's reasons, as plain text.
    comment: str = ""


@dataclass(slots=True, kw_only=True)
class Push:
    """Everything to write for one run. `rows` covers every pulled output, scored or not."""

    report: "Report"
    # `Variant.ref` of each side; the baseline's is None if it is on another platform.
    candidate: Any
    baseline: Any
    rows: Sequence[RowScore]
    # Starts each score's name: f"{prefix}_win".
    prefix: str = "bothways"
    dry_run: bool = False
    # For any file that the push writes.
    out: Path = Path("out")

    @property
    def figures(self) -> dict[str, float | None]:
        """The experiment's figures, named without the prefix."""
        report = self.report
        low, high = report.win_rate_interval or (None, None)
        return {
            "win_rate": report.win_rate,
            "win_rate_low": low,
            "win_rate_high": high,
            "flip_rate": report.flip_rate,
            "slot_a_share": report.slot_a_share,
        }


@dataclass(slots=True, kw_only=True)
class Receipt:
    """What a platform confirmed. Anything pending makes the command exit 3."""

    confirmed: int = 0
    pending: int = 0
    # Lines for the user: what was written, or on a dry run what would be.
    lines: list[str] = field(default_factory=list)
    url: str | None = None


@dataclass(slots=True, kw_only=True)
class ReviewItem:
    """A pair for a person to label, blind: only the core knows which variant sits in slot A."""

    # The same for the same texts, in every run and on every machine.
    key: str
    task: str
    reference: str | None
    a: str
    b: str
    # `Output.ref` of the candidate.
    candidate: Any


@dataclass(slots=True, kw_only=True)
class Review:
    # `Variant.ref` of the candidate.
    candidate: Any
    items: Sequence[ReviewItem]
    prefix: str = "bothways"


class Adapter(ABC):
    """Registered in the `bothways.adapters` entry-point group, under its prefix in a SOURCE.

    Methods are synchronous. They raise `InputError` or `ServiceError`, with no key in the message.
    """

    def __init__(self, settings: "Settings") -> None:
        self.settings = settings

    @abstractmethod
    def pull(self, locator: str, *, alone: bool) -> Sequence[Variant] | Rows:
        """The variants at `locator`, the part of a SOURCE after its prefix, in the platform's order.

        `alone` is true if this is the only source, so that it must hold the baseline too.
        """

    def push(self, push: Push) -> Receipt:
        """Make the platform hold exactly these scores, and read them back."""
        raise InputError("This source takes no scores. Leave out --push; the reports hold every figure.")

    def send_review(self, review: Review) -> Receipt:
        """Put the items before the platform's reviewers. Sending an item twice adds nothing."""
        raise InputError("This source has no review queue. Use `bothways review` with no platform option.")

    def fetch_review(self, review: Review) -> Mapping[str, Verdict]:
        """A, B or TIE by `ReviewItem.key`, for the items that people have answered."""
        raise InputError("This source has no review queue. Use `bothways review` with no platform option.")
